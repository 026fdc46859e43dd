//! Where an API is, and how it is authenticated.

use indexmap::IndexMap;
use mcp_runtime::rest::Scheme;
use mcp_runtime::tool::{RoutePart, route_parts};
use mcp_runtime::{Json, Upstream};
use url::Url;

use super::text;
use crate::document::Documents;

/// The first server's URL, with the defaults of its variables. One without a default stays a placeholder.
pub(super) fn first_url(servers: &Json) -> Option<String> {
    let server = servers.items().first()?;
    let url = text(&server["url"]).or_else(|| text(server))?;
    let value_of = |name: &str| {
        let variable = &server["variables"][name];
        variable
            .get("default")
            .or(variable["enum"].items().first())
            .map_or(format!("{{{name}}}"), |value| value.to_plain().into_owned())
    };
    Some(
        route_parts(&url)
            .map(
                |part| {
                    if let RoutePart::Text(text) = part {
                        text.into()
                    } else {
                        value_of(part.name().unwrap_or_default())
                    }
                },
            )
            .collect(),
    )
}

/// The first server's path, if it has a placeholder.
pub(super) fn unfilled_path(root: &Json) -> Option<String> {
    let url = first_url(&root["servers"])?;
    let rest = url.split_once("://").map_or(url.as_str(), |(_, rest)| rest);
    Some(rest[rest.find('/')?..].to_owned()).filter(|path| path.contains('{'))
}

fn swagger_url(root: &Json, source: Option<&Url>) -> String {
    // A template that was never filled in, such as `{{AppSubUrl}}/api/v1`.
    let base_path = text(&root["basePath"]).unwrap_or_default();
    let base_path = format!("/{}", base_path.rsplit("}}").next().unwrap_or_default().trim_start_matches('/'));
    let offered: Vec<&str> = root["schemes"].items().iter().filter_map(Json::as_str).collect();
    match text(&root["host"]) {
        Some(host) if host.contains("://") => format!("{}{base_path}", host.trim_end_matches('/')),
        Some(host) => {
            let own = source.filter(|source| source.authority() == host).map(Url::scheme);
            let scheme =
                own.unwrap_or(if offered.contains(&"http") && !offered.contains(&"https") { "http" } else { "https" });
            format!("{scheme}://{}{base_path}", host.trim_end_matches('/'))
        }
        None => base_path,
    }
}

pub(super) fn upstream(documents: &Documents) -> Upstream {
    let (root, source) = (documents.root(), documents.web_url());
    let written = first_url(&root["servers"]).unwrap_or_else(|| swagger_url(root, source));
    let written = if written.starts_with("//") && source.is_none() { format!("https:{written}") } else { written };
    let is_hostless = |text: &str| {
        !text.contains("://")
            && !text.split('/').next().is_some_and(|first| first.trim_matches('.').contains(['.', ':', '{']))
    };
    let resolved = Url::options()
        .base_url(source.filter(|_| is_hostless(&written)))
        .parse(&written)
        .ok()
        .filter(|_| !written.contains('{'));
    // Credentials in a description's own URL are examples.
    let upstream = resolved
        .filter(|url| url.username().is_empty())
        .and_then(|url| Upstream::new(url.as_str()).ok())
        .unwrap_or_else(|| {
            let rest = written.split_once("://").map_or(written.as_str(), |(_, rest)| rest);
            let path = if is_hostless(&written) {
                rest.trim_start_matches('.')
            } else {
                rest.find('/').map_or("", |start| &rest[start..])
            };
            Upstream::at_path(if path.contains('{') { "" } else { path })
        });
    schemes(documents).into_iter().fold(upstream, |upstream, (name, scheme)| upstream.scheme(name, scheme))
}

pub(super) fn schemes(documents: &Documents) -> IndexMap<String, Scheme> {
    let root = documents.root_node();
    let homes = [root.get("securityDefinitions"), root.get("components").get("securitySchemes")]
        .map(|home| documents.follow(home));
    let declared = homes.iter().flatten().flat_map(|home| home.members());
    let read = |source: &Json| {
        let lower = |key: &str| text(&source[key]).unwrap_or_default().to_lowercase();
        Some(match (lower("type").as_str(), lower("scheme").as_str(), lower("in").as_str()) {
            ("basic", ..) | ("http", "basic", _) => Scheme::Basic,
            ("oauth2" | "openidconnect", ..) | ("http", "bearer", _) => Scheme::Bearer,
            ("http", ..) => Scheme::Header("Authorization".into()),
            ("apikey", _, "query") => Scheme::Query(text(&source["name"])?),
            ("apikey", _, "cookie") => Scheme::Cookie(text(&source["name"])?),
            ("apikey", ..) => Scheme::Header(text(&source["name"])?),
            _ => return None,
        })
    };
    declared.filter_map(|(name, node)| Some((name.to_owned(), read(documents.follow(node).ok()?.value)?))).collect()
}
