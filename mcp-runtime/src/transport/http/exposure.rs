//! Under which names a server is reached, by whom, and what it tells those who may not come in.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Body;
use http::Response;

use super::access::{Access, Denial};
use super::{Guard, with_header};
use crate::Error;
use crate::json::Json;
use crate::protocol::RpcError;

pub(super) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

#[derive(Clone, Default)]
pub(crate) struct Exposure {
    pub guard: Guard,
    pub access: Access,
    /// Whether it may listen beyond this machine without inbound authentication.
    pub is_open: bool,
    /// Whether some of its tools have been closed to callers without a scope.
    pub requires_scopes: bool,
    /// The first step of each group's paths, and its tags.
    pub groups: Vec<(String, Arc<[String]>)>,
    /// Without `/mcp`.
    public_url: Option<String>,
}

fn without_mcp(url: &str) -> Option<(String, String)> {
    let host = url
        .parse::<http::Uri>()
        .ok()
        .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))?
        .host()?
        .to_owned();
    Some((url.trim_end_matches('/').trim_end_matches("/mcp").into(), host))
}

impl Exposure {
    pub fn add_public_url(&mut self, url: &str) -> Result<(), Error> {
        let (base, host) = without_mcp(url)
            .ok_or_else(|| Error::new(format!("`{url}` is no URL: write it like https://mcp.example.com")))?;
        self.guard.hosts.push(host.trim_start_matches('[').trim_end_matches(']').into());
        self.public_url.get_or_insert(base);
        Ok(())
    }

    /// Reads the tokens, and settles what depends on several settings.
    pub fn prepare(&mut self) -> Result<(), Error> {
        #[cfg(feature = "jwt")]
        if let Some(issuer) = &mut self.access.issuer {
            let of_audience = || Some(without_mcp(issuer.audiences.first()?)?.0);
            self.public_url = self.public_url.take().or_else(of_audience);
            if issuer.audiences.is_empty() {
                let base = self.public_url.as_ref().ok_or_else(|| {
                    Error::new("an issuer's tokens must be meant for this server: give --public-url or --audience")
                })?;
                issuer.audiences.push(format!("{base}/mcp"));
            }
            issuer.group_audiences.extend(self.public_url.iter().flat_map(|base| {
                self.groups.iter().map(move |(name, _)| (format!("/{name}"), format!("{base}/{name}/mcp")))
            }));
        }
        self.access.check_ready()
    }

    pub fn check_address(&self, address: SocketAddr) -> Result<(), Error> {
        if self.requires_scopes && !self.access.is_on() && !self.is_open {
            return Err(Error::new(
                "scopes are required, but no caller has to show any: give --token or --issuer, or accept that with --no-auth",
            ));
        }
        match address.ip().is_loopback() || self.is_open || self.access.is_on() {
            true => Ok(()),
            false => Err(Error::new(format!(
                "anyone who reaches {address} could call every tool: listen on 127.0.0.1, \
                 set up inbound authentication (--token, --issuer), or accept that with --no-auth"
            ))),
        }
    }

    /// Checks that it may take the place of `earlier`, and takes over what is worth keeping.
    pub fn follow(&self, earlier: &Self) -> Result<(), Error> {
        // Behind a proxy, a server on loopback is as exposed as any.
        if earlier.access.is_on() && !self.access.is_on() && !self.is_open {
            return Err(Error::new("it would let anyone in: keep a token or an issuer, or say `no_auth = true`"));
        }
        #[cfg(feature = "jwt")]
        if let (Some(issuer), Some(earlier)) = (&self.access.issuer, &earlier.access.issuer) {
            issuer.take_keys_of(earlier);
        }
        Ok(())
    }

    /// The group that a path belongs to, its first step (`/name`, or nothing) and the rest.
    pub(super) fn split<'a>(&self, path: &'a str) -> (Option<Arc<[String]>>, &'a str, &'a str) {
        let within = self.groups.iter().find(|(name, _)| {
            path.get(1..).and_then(|rest| rest.strip_prefix(name)).is_some_and(|rest| rest.starts_with('/'))
        });
        let (prefix, rest) = path.split_at(within.map_or(0, |(name, _)| 1 + name.len()));
        (within.map(|(_, tags)| Arc::clone(tags)), prefix, rest)
    }

    pub(super) fn issuer_url(&self) -> Option<&str> {
        #[cfg(feature = "jwt")]
        if let Some(issuer) = &self.access.issuer {
            return Some(&issuer.url);
        }
        None
    }

    /// The URL of the MCP endpoint under `prefix`, by the configuration or else by the request's `Host`.
    fn resource(&self, prefix: &str, authority: Option<&str>) -> String {
        let own = || {
            format!(
                "http://{}",
                authority.filter(|host| host.parse::<http::uri::Authority>().is_ok()).unwrap_or("localhost")
            )
        };
        format!("{}{prefix}/mcp", self.public_url.clone().unwrap_or_else(own))
    }

    /// RFC 9728.
    pub(super) fn metadata(&self, prefix: &str, authority: Option<&str>, scopes: Json) -> Option<Json> {
        Some(Json::object([
            ("resource", self.resource(prefix, authority).into()),
            ("authorization_servers", [self.issuer_url()?].into_iter().collect()),
            ("bearer_methods_supported", ["header"].into_iter().collect()),
            ("scopes_supported", scopes),
        ]))
    }

    /// Adds the challenge of RFC 6750 to a refusal. `details` are its parameters that say why.
    pub(super) fn challenge(
        &self,
        refusal: Response<Body>,
        details: &[(&str, &str)],
        prefix: &str,
        authority: Option<&str>,
    ) -> Response<Body> {
        let metadata_url = self.issuer_url().and_then(|_| {
            let resource: http::Uri = self.resource(prefix, authority).parse().ok()?;
            Some(format!("{}://{}{METADATA_PATH}{}", resource.scheme()?, resource.authority()?, resource.path()))
        });
        let place = metadata_url.as_deref().map_or(("realm", "mcp"), |url| ("resource_metadata", url));
        let parameters: Vec<String> =
            details.iter().chain([&place]).map(|(name, value)| format!("{name}={}", Json::from(*value))).collect();
        with_header(refusal, "www-authenticate", &format!("Bearer {}", parameters.join(", ")))
    }
}

impl Denial {
    pub(super) fn error(&self) -> RpcError {
        match self {
            Self::Missing => RpcError::new(-32600, 401, "Unauthorized: send a token as `Authorization: Bearer …`"),
            Self::Invalid(why) => RpcError::new(-32600, 401, format!("Unauthorized: {why}")),
            #[cfg(feature = "jwt")]
            Self::NoKeys => RpcError::new(-32603, 503, "The issuer's keys cannot be fetched. Try again later"),
        }
    }
}
