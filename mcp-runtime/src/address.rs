//! What is said of hosts and URLs in more than one place.

use std::net::IpAddr;

/// Whether `host` is this machine. An IPv6 address may have its brackets.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Whether `url` is on one of these hosts, each perhaps with a port.
#[cfg(feature = "rest")]
pub fn is_listed(url: &url::Url, hosts: &[String]) -> bool {
    let host = url.host_str().unwrap_or_default();
    let with_port = || format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    hosts.iter().any(|listed| listed.eq_ignore_ascii_case(host) || listed.eq_ignore_ascii_case(&with_port()))
}

/// What a message may show of a URL that perhaps does not even parse: not its user, its password or its query.
pub fn shown(url: &str) -> &str {
    url.rsplit('@').next().and_then(|rest| rest.split('?').next()).unwrap_or_default()
}
