//! Keeps web pages out: by DNS rebinding, which shows in `Host`, or from another site, which shows in `Origin`.

use std::net::IpAddr;

use http::Request;
use http::header::{HOST, ORIGIN};

use crate::address::is_loopback;

#[derive(Clone, Default)]
pub(crate) struct Guard {
    /// The names under which the server is reached, beside those of this machine.
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

/// The host of `host:port`, without the brackets of an IPv6 address.
fn host_of(authority: &str) -> &str {
    let host = authority
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(authority, |(host, _)| host);
    host.trim_start_matches('[').trim_end_matches(']')
}

pub(super) fn authority<B>(request: &Request<B>) -> Option<&str> {
    match request.headers().get(HOST) {
        Some(host) => Some(host.to_str().unwrap_or_default()),
        None => request.uri().authority().map(http::uri::Authority::as_str),
    }
}

impl Guard {
    pub fn lists(&self, origin: &http::HeaderValue) -> bool {
        self.origins.iter().any(|listed| listed.as_bytes().eq_ignore_ascii_case(origin.as_bytes()))
    }

    /// A server that `is_exposed` may be reached by an address, since rebinding needs a name. If it also
    /// `has_auth`, any name will do: a page that rebinds one has no token.
    pub fn check<B>(&self, request: &Request<B>, is_exposed: bool, has_auth: bool) -> Result<(), &'static str> {
        // Browsers always send a host. A request without one comes from a program, or from inside this one.
        let authority = authority(request).unwrap_or("localhost");
        let host = host_of(authority);
        let is_listed =
            self.hosts.iter().any(|listed| listed.eq_ignore_ascii_case(host) || listed.eq_ignore_ascii_case(authority));
        if !(is_loopback(host) || is_listed || (is_exposed && (has_auth || host.parse::<IpAddr>().is_ok()))) {
            return Err(
                "Forbidden: this server is not known by that host name. Its operator can add it with --public-url",
            );
        }
        let Some(origin) = request.headers().get(ORIGIN) else { return Ok(()) };
        let of_origin = origin
            .to_str()
            .ok()
            .and_then(|origin| origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://")));
        let is_own = of_origin.is_some_and(|other| {
            other.eq_ignore_ascii_case(authority) || (is_loopback(host_of(other)) && is_loopback(host))
        });
        match is_own || self.lists(origin) {
            true => Ok(()),
            false => Err(
                "Forbidden: pages of that origin may not call this server. Its operator can add it with --allow-origin",
            ),
        }
    }
}
