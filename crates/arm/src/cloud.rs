//! The hosts of one Azure cloud. A token goes to no other, whatever a reply's link says.

use reqwest::Url;
use serde_json::Value as Json;

use crate::Problem;

const BATCH_DOMAINS: [(&str, &str); 3] = [
    ("management.azure.com", ".batch.azure.com"),
    ("management.usgovcloudapi.net", ".batch.usgovcloudapi.net"),
    ("management.chinacloudapi.cn", ".batch.chinacloudapi.cn"),
];

#[derive(Debug)]
pub(crate) struct Cloud {
    pub resource_manager: Url,
    pub login: Url,
    pub resource_manager_scope: String,
    pub batch_scope: String,
}

impl Cloud {
    pub fn public() -> Result<Self, Problem> {
        Self::new(
            "https://management.azure.com",
            "https://login.microsoftonline.com",
            "https://batch.core.windows.net/",
        )
    }

    /// From the answer of `/metadata/endpoints`.
    pub fn from_metadata(metadata: &Json) -> Result<Self, Problem> {
        let text = |pointer: &str| {
            let text = metadata.pointer(pointer).and_then(Json::as_str);
            text.ok_or_else(|| {
                Problem::unexpected(format!("The cloud's metadata lacks {pointer}."))
            })
        };
        Self::new(
            text("/resourceManager")?,
            text("/authentication/loginEndpoint")?,
            text("/batch")?,
        )
    }

    fn new(resource_manager: &str, login: &str, batch_audience: &str) -> Result<Self, Problem> {
        Ok(Self {
            resource_manager: https_url(resource_manager)?,
            login: https_url(login)?,
            resource_manager_scope: format!("{}/.default", resource_manager.trim_end_matches('/')),
            // Batch's audience ends in a slash, and its scope really has two.
            batch_scope: format!("{batch_audience}/.default"),
        })
    }

    /// The data plane of an account, from its `accountEndpoint`.
    pub fn batch_endpoint(&self, account_endpoint: &str) -> Result<Url, Problem> {
        let url = https_url(&format!("https://{account_endpoint}"))?;
        let (host, own) = (
            url.host_str().unwrap_or_default(),
            self.resource_manager.host_str(),
        );
        let in_domain =
            |(manager, domain): &(&str, &str)| own == Some(manager) && host.ends_with(domain);
        if own == Some(host) || BATCH_DOMAINS.iter().any(in_domain) {
            Ok(url)
        } else {
            Err(Problem::unexpected(format!(
                "The account's endpoint {host} is not a host of this cloud."
            )))
        }
    }
}

pub(crate) fn https_url(text: &str) -> Result<Url, Problem> {
    let url = Url::parse(text).ok().filter(|url| url.scheme() == "https");
    url.ok_or_else(|| Problem::unexpected(format!("{text:?} is not an HTTPS address.")))
}

/// Each segment is escaped, so that users' text stays one segment.
pub(crate) fn below(base: &Url, segments: &[&str]) -> Result<Url, Problem> {
    // A URL has no way to spell these three as a name.
    if let Some(name) = segments.iter().find(|name| ["", ".", ".."].contains(name)) {
        return Err(Problem::new(
            "InvalidName",
            format!("{name:?} cannot name an Azure resource."),
            "Use a real name.",
        ));
    }
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    Ok(url)
}

/// A link from a reply, moved onto the host that gave the reply.
pub(crate) fn follow(from: &Url, link: &str) -> Result<Url, Problem> {
    let link = from
        .join(link)
        .map_err(|_| Problem::unexpected("A reply holds a link that is not a URL."))?;
    let mut url = from.clone();
    url.set_path(link.path());
    url.set_query(link.query());
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_clouds_own_batch_hosts_are_accepted() {
        let cloud = Cloud::public().unwrap();
        assert!(cloud.batch_endpoint("a.eastus.batch.azure.com").is_ok());
        for foreign in [
            "a.batch.azure.com.example.com",
            "a.batch.azure.com@example.com",
            "example.com/a.batch.azure.com",
        ] {
            assert!(cloud.batch_endpoint(foreign).is_err(), "{foreign}");
        }
    }

    #[test]
    fn a_link_cannot_change_the_host() {
        let from = https_url("https://own.example/a").unwrap();
        let next = follow(&from, "https://other.example/nodes?skip=2").unwrap();
        assert_eq!(next.as_str(), "https://own.example/nodes?skip=2");
    }

    #[test]
    fn a_name_stays_one_segment() {
        let base = https_url("https://own.example").unwrap();
        assert_eq!(
            below(&base, &["pools", "../a?b#c"]).unwrap().path(),
            "/pools/..%2Fa%3Fb%23c"
        );
        assert!(below(&base, &["pools", ".."]).is_err());
    }
}
