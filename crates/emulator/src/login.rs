//! Cloud metadata and the token endpoint. Tokens are not signed: they show that a client asked
//! for the right audience, and guard nothing.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::http::{ApiError, Reply, Request};
use crate::json::guid;
use crate::{CLIENT_ID, CLIENT_SECRET};

/// The public cloud's value, which Microsoft's clients ask for without reading the metadata.
const BATCH_AUDIENCE: &str = "https://batch.core.windows.net";
const PUBLIC_ARM_AUDIENCES: [&str; 2] = [
    "https://management.azure.com",
    "https://management.core.windows.net",
];
const TOKEN_SECONDS: i64 = 3600;

/// Answers the requests that need no token.
pub fn answer(request: &Request, authority: &str) -> Option<Reply> {
    let base = format!("https://{authority}");
    Some(match (request.method(), request.route().as_slice()) {
        ("GET", ["metadata", "endpoints"]) => Reply::json(json!({
            "name": "PoolwrightEmulator",
            "resourceManager": base,
            "microsoftGraphResourceId": base,
            "batch": format!("{BATCH_AUDIENCE}/"),
            // azurerm takes any other tenant or provider for Azure Stack, and refuses it.
            "authentication": {
                "loginEndpoint": base,
                "audiences": [base],
                "tenant": "common",
                "identityProvider": "AAD",
            },
            "suffixes": {"keyVaultDns": format!("vault.{authority}"), "storage": authority},
        })),
        ("GET", [tenant, "v2.0", ".well-known", "openid-configuration"]) => Reply::json(json!({
            "issuer": format!("{base}/{tenant}/v2.0"),
            "authorization_endpoint": format!("{base}/{tenant}/oauth2/v2.0/authorize"),
            "token_endpoint": format!("{base}/{tenant}/oauth2/v2.0/token"),
        })),
        ("POST", [tenant, "oauth2", "v2.0", "token"]) => token(request, tenant),
        _ => return None,
    })
}

fn token(request: &Request, tenant: &str) -> Reply {
    let refuse = |status, error: &str, description: &str| {
        Reply::json(json!({"error": error, "error_description": description})).with_status(status)
    };
    if request.form("grant_type").as_deref() != Some("client_credentials") {
        let description = "AADSTS70003: The only grant type is 'client_credentials'.";
        return refuse(400, "unsupported_grant_type", description);
    }
    let (Some(client), Some(scope)) = (request.form("client_id"), request.form("scope")) else {
        let description = "AADSTS900144: The request must contain 'client_id' and 'scope'.";
        return refuse(400, "invalid_request", description);
    };
    // Other clients get in with any secret, so that a configuration may name its own.
    let accepted = match request.form("client_secret") {
        Some(secret) => client != CLIENT_ID || secret == CLIENT_SECRET,
        None => request.form("client_assertion").is_some(),
    };
    if !accepted {
        let description = "AADSTS7000215: Invalid client secret provided.";
        return refuse(401, "invalid_client", description);
    }
    let Some(audience) = scope.split(' ').find_map(|s| s.strip_suffix("/.default")) else {
        let description = "AADSTS1002012: The scope must end in '/.default'.";
        return refuse(400, "invalid_scope", description);
    };

    // Clients compare the expiry with their own clock, so this one time is real.
    let now = Timestamp::now().as_second();
    let claims = json!({
        "aud": audience, "tid": tenant, "appid": client, "oid": guid(&client),
        "iat": now, "nbf": now, "exp": now + TOKEN_SECONDS,
    });
    let parts = [json!({"typ": "JWT", "alg": "none"}), claims, json!(0)];
    let parts = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    Reply::json(json!({
        "access_token": parts.join("."),
        "token_type": "Bearer",
        "expires_in": TOKEN_SECONDS,
    }))
}

fn audience(header: &str) -> Option<String> {
    let (scheme, token) = header.split_once(' ')?;
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?);
    let claims: Value = serde_json::from_slice(&claims.ok()?).ok()?;
    let audience = claims["aud"].as_str()?.trim_end_matches('/');
    (scheme.eq_ignore_ascii_case("bearer")).then(|| audience.to_owned())
}

pub fn authorize_arm(request: &Request, authority: &str) -> Result<(), ApiError> {
    let own = format!("https://{authority}");
    let (code, message) = match request.header("authorization").map(audience) {
        Some(Some(audience)) if audience == own || PUBLIC_ARM_AUDIENCES.contains(&&*audience) => {
            return Ok(());
        }
        Some(Some(audience)) => (
            "InvalidAuthenticationTokenAudience",
            format!("The access token is for the audience '{audience}'. It must be for '{own}'."),
        ),
        Some(None) => (
            "InvalidAuthenticationToken",
            "The access token is invalid.".to_owned(),
        ),
        None => (
            "AuthenticationFailed",
            "Authentication failed. The 'Authorization' header is missing.".to_owned(),
        ),
    };
    Err(ApiError::new(401, code, message))
}

pub fn authorize_batch(request: &Request) -> Result<(), ApiError> {
    let audience = request.header("authorization").and_then(audience);
    if audience.as_deref() == Some(BATCH_AUDIENCE) {
        return Ok(());
    }
    let message = "Server failed to authenticate the request.";
    let detail = format!("A bearer token for the audience '{BATCH_AUDIENCE}/' is required.");
    Err(ApiError::new(401, "AuthenticationFailed", message)
        .detail("AuthenticationErrorDetail", detail))
}
