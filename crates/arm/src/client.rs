//! Signed-in HTTP to ARM and the Batch data plane, with bounded retries.

use std::error::Error;
use std::time::Duration;

use poolwright_core::value::Value;
use reqwest::header::{IF_NONE_MATCH, RETRY_AFTER};
use reqwest::{Certificate, Method, RequestBuilder, Url};
use secrecy::ExposeSecret;
use serde_json::Value as Json;
use tokio::sync::OnceCell;

use crate::cloud::{Cloud, https_url};
use crate::login::Tokens;
use crate::problem::UNREACHABLE;
use crate::{ClientSecret, Event, Problem, Watch};

const MOST_ATTEMPTS: u32 = 8;
/// A wrong host or an untrusted certificate does not get better, and the user is waiting.
const MOST_CONNECT_ATTEMPTS: u32 = 3;
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Settings {
    pub credential: ClientSecret,
    /// The host that describes another cloud than Azure's public one.
    pub metadata_host: Option<String>,
    /// PEM certificates to trust.
    pub certificates: Option<Vec<u8>>,
}

/// Makes no call until it is first used. One client serves any number of pools.
pub struct Client {
    http: reqwest::Client,
    metadata_url: Option<Url>,
    cloud: OnceCell<Cloud>,
    tokens: Tokens,
}

#[derive(Clone, Copy)]
pub(crate) enum Service {
    ResourceManager,
    Batch,
}

pub(crate) struct Request<'a> {
    pub service: Service,
    pub method: Method,
    pub url: Url,
    pub body: Option<&'a Value>,
}

pub(crate) struct Reply {
    status: u16,
    /// The JSON, or else the text as a JSON string.
    pub body: Json,
    pub retry_after: Option<Duration>,
    /// An earlier attempt may have taken effect unseen.
    repeated: bool,
}

impl Client {
    pub fn new(settings: Settings) -> Result<Self, Problem> {
        let invalid = |error: reqwest::Error| {
            Problem::new(
                "TlsSetupFailed",
                reasons(&error),
                "Check the file that SSL_CERT_FILE names.",
            )
        };
        let metadata_url = settings
            .metadata_host
            .map(|host| metadata_url(&host))
            .transpose()?;
        let is_local = matches!(
            metadata_url.as_ref().and_then(Url::host_str),
            Some("localhost" | "127.0.0.1")
        );
        let builder = reqwest::Client::builder()
            .user_agent(concat!("poolwright/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15))
            .timeout(Duration::from_secs(90));
        let certificates = settings
            .certificates
            .map(|pem| Certificate::from_pem_bundle(&pem));
        let builder = match certificates.transpose().map_err(invalid)? {
            Some(certificates) if is_local => builder.tls_certs_only(certificates).no_proxy(),
            Some(certificates) => builder.tls_certs_merge(certificates),
            None => builder,
        };
        Ok(Self {
            http: builder.build().map_err(invalid)?,
            metadata_url,
            cloud: OnceCell::new(),
            tokens: Tokens::new(settings.credential),
        })
    }

    pub(crate) async fn cloud(&self, watch: &Watch) -> Result<&Cloud, Problem> {
        let discover = || async {
            let Some(url) = &self.metadata_url else {
                return Cloud::public();
            };
            let reply = exchange(|| self.http.get(url.clone()), watch).await?;
            Cloud::from_metadata(&reply.accepted()?.body)
        };
        self.cloud.get_or_try_init(discover).await
    }

    /// A PUT only ever creates.
    pub(crate) async fn send(&self, request: Request<'_>, watch: &Watch) -> Result<Reply, Problem> {
        let Request {
            service,
            method,
            url,
            body,
        } = request;
        let cloud = self.cloud(watch).await?;
        let scope = match service {
            Service::ResourceManager => &cloud.resource_manager_scope,
            Service::Batch => &cloud.batch_scope,
        };
        let token = self.tokens.get(&self.http, cloud, scope, watch).await?;
        if method != Method::GET {
            watch.tell(Event::Write {
                method: method.to_string(),
                url: watch.redact_text(&format!(
                    "{}?{}",
                    url.path(),
                    url.query().unwrap_or_default()
                )),
                body: body.map(Value::to_redacted_json).unwrap_or_default(),
            });
        }
        let json = body.map(Value::to_exposed_json);
        let build = || {
            let request = self
                .http
                .request(method.clone(), url.clone())
                .bearer_auth(token.expose_secret());
            match &json {
                Some(json) if method == Method::PUT => {
                    request.header(IF_NONE_MATCH, "*").json(json)
                }
                Some(json) => request.json(json),
                // Azure's front end answers 411 to a POST without a length.
                None if method == Method::POST => {
                    request.header(reqwest::header::CONTENT_LENGTH, 0)
                }
                None => request,
            }
        };
        let reply = exchange(build, watch).await?;
        // Our own first attempt went through, and only its reply was lost.
        let met_own_write = method == Method::PUT && reply.repeated && reply.status == 412;
        if met_own_write {
            Ok(reply)
        } else {
            reply.accepted()
        }
    }
}

impl Reply {
    fn accepted(self) -> Result<Self, Problem> {
        match self.status {
            200..300 => Ok(self),
            status => Err(Problem::refusal(status, &self.body)),
        }
    }
}

fn metadata_url(host: &str) -> Result<Url, Problem> {
    let url = https_url(&format!(
        "https://{host}/metadata/endpoints?api-version=2022-09-01"
    ));
    url.ok().filter(|url| url.path() == "/metadata/endpoints").ok_or_else(|| {
        let remedy = "Set `metadata_host` or ARM_METADATA_HOSTNAME to HOST or HOST:PORT, with no scheme or path.";
        Problem::new("InvalidMetadataHost", format!("{host:?} is not a host name."), remedy)
    })
}

/// Sends until the answer is final, whatever its status.
pub(crate) async fn exchange(
    build: impl Fn() -> RequestBuilder,
    watch: &Watch,
) -> Result<Reply, Problem> {
    let (mut attempt, mut repeated) = (1, false);
    loop {
        let (retry_after, status) = match once(build(), repeated).await {
            Ok(reply)
                if attempt < MOST_ATTEMPTS
                    && matches!(reply.status, 408 | 429 | 500 | 502..=504) =>
            {
                repeated |= reply.status != 429;
                (reply.retry_after, format!("HTTP {}", reply.status))
            }
            Ok(reply) => return Ok(reply),
            Err(error)
                if attempt
                    < if error.is_connect() {
                        MOST_CONNECT_ATTEMPTS
                    } else {
                        MOST_ATTEMPTS
                    } =>
            {
                repeated |= !error.is_connect();
                (None, reasons(&error))
            }
            Err(error) => {
                let remedy = "Check the network, any proxy, and SSL_CERT_FILE if the host has a private certificate.";
                return Err(Problem::new(UNREACHABLE, reasons(&error), remedy));
            }
        };
        let backoff = (Duration::from_millis(250) * 2u32.pow(attempt)).min(LONGEST_BACKOFF);
        watch.pause(retry_after.unwrap_or(backoff), &status).await?;
        attempt += 1;
    }
}

async fn once(request: RequestBuilder, repeated: bool) -> reqwest::Result<Reply> {
    let response = request.send().await?;
    let status = response.status().as_u16();
    let retry_after = response
        .headers()
        .get(RETRY_AFTER)
        .and_then(|value| value.to_str().ok()?.parse().ok());
    let text = response.text().await?;
    Ok(Reply {
        status,
        body: serde_json::from_str(&text).unwrap_or(Json::String(text)),
        retry_after: retry_after.map(Duration::from_secs),
        repeated,
    })
}

/// reqwest's own message only names the URL; the reason is further down the chain.
fn reasons(error: &reqwest::Error) -> String {
    let chain = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio_util::sync::CancellationToken;

    use super::*;

    const HANG_UP: u16 = 0;

    /// Exchanges one request with a server that answers with these statuses in turn.
    async fn exchange_with(script: Vec<u16>) -> (u16, bool) {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async move {
            for status in script {
                let (mut stream, _) = listener.accept().await.unwrap();
                assert_ne!(stream.read(&mut [0; 1024]).await.unwrap(), 0);
                if status != HANG_UP {
                    let reply = format!(
                        "HTTP/1.1 {status} X\r\nRetry-After: 0\r\nConnection: close\r\n\r\n"
                    );
                    stream.write_all(reply.as_bytes()).await.unwrap();
                }
            }
        });
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()
            .unwrap();
        let watch = Watch::new(Duration::from_secs(60), CancellationToken::new());
        let reply = exchange(|| http.get(&url), &watch).await.unwrap();
        (reply.status, reply.repeated)
    }

    #[tokio::test]
    async fn passing_faults_are_retried_and_refusals_are_not() {
        assert_eq!(exchange_with(vec![400, 200]).await, (400, false));
        assert_eq!(exchange_with(vec![429, 200]).await, (200, false));
        assert_eq!(exchange_with(vec![503, 504, 412]).await, (412, true));
        assert_eq!(exchange_with(vec![HANG_UP, 200]).await, (200, true));
    }

    #[tokio::test]
    async fn retries_end() {
        let script = [vec![503; MOST_ATTEMPTS as usize], vec![200]].concat();
        assert_eq!(exchange_with(script).await.0, 503);
    }

    #[test]
    fn a_metadata_host_is_only_a_host() {
        assert!(metadata_url("localhost:8443").is_ok());
        assert!(metadata_url("https://localhost:8443").is_err());
        assert!(metadata_url("localhost/path").is_err());
    }
}
