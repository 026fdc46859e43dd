//! A saved URL, which is a text or its parts.

use mcp_runtime::Json;
use percent_encoding::percent_decode_str;

use super::Scope;

/// A long run of letters and digits that are mixed is a saved token or id, and not a part of the route.
fn is_token(segment: &str) -> bool {
    let has_mixed_digits =
        |run: &str| run.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).count() >= 2;
    !segment.contains('{')
        && segment.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= 20 && has_mixed_digits(run))
}

/// The server, the path with its placeholders, and the saved query.
pub(super) fn split_url(url: &Json, scope: &Scope<'_>) -> (String, String, Vec<Json>) {
    let joined = |key: &str, separator: &str| {
        url[key].as_str().map_or_else(
            || {
                url[key]
                    .items()
                    .iter()
                    .map(|part| part["value"].as_str().map_or(part.to_plain(), Into::into))
                    .collect::<Vec<_>>()
                    .join(separator)
            },
            String::from,
        )
    };
    let assembled = || {
        let (protocol, port) = (
            url["protocol"].as_str().map(|protocol| format!("{protocol}://")),
            url.get("port").map(|port| format!(":{}", port.to_plain())),
        );
        format!(
            "{}{}{}/{}",
            protocol.unwrap_or_default(),
            joined("host", "."),
            port.unwrap_or_default(),
            joined("path", "/").trim_start_matches('/')
        )
    };
    let raw = url
        .as_str()
        .or(url["raw"].as_str())
        .filter(|raw| !raw.trim().is_empty())
        .map_or_else(assembled, |raw| raw.trim().to_owned());
    let raw = raw.split('#').next().unwrap_or_default();
    let (address, raw_query) = raw.split_once('?').unwrap_or((raw, ""));
    let host_start = address.find("://").map_or(0, |at| at + 3);
    let (host, path) = address.split_at(address[host_start..].find('/').map_or(address.len(), |at| host_start + at));

    // Variables may hold variables. A few rounds resolve them, and leave a cycle unresolved.
    let resolve = |text: String| {
        let names: Vec<String> = text.split("{{").filter_map(|rest| Some(rest.split_once("}}")?.0.into())).collect();
        names.iter().fold(text, |text, name| match scope.variables.get(name.as_str()) {
            Some(value) if text.len() < 2000 => text.replace(&format!("{{{{{name}}}}}"), value),
            _ => text,
        })
    };
    let server = (0..4).fold(host.to_owned(), |server, _| resolve(server)).replace("{{", "{").replace("}}", "}");
    let server = if server.contains("://") || server.starts_with('{') || server.is_empty() {
        server
    } else {
        format!("https://{server}")
    };
    let segments = path.split('/').enumerate().map(|(at, segment)| {
        match segment.strip_prefix(':').filter(|name| !name.is_empty()) {
            Some(name) => {
                name.split_once('.').map_or(format!("{{{name}}}"), |(name, ending)| format!("{{{name}}}.{ending}"))
            }
            None if is_token(segment) => format!("{{part{at}}}"),
            None => segment.replace("{{", "{").replace("}}", "}"),
        }
    });
    let pairs = raw_query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let decoded = |text: &str| Json::from(&*percent_decode_str(text).decode_utf8_lossy());
    let query = match url.get("query") {
        Some(listed) => listed
            .items()
            .iter()
            .map(|entry| {
                Json::object(entry.members().map(|(key, value)| {
                    (key, if key == "key" { value.as_str().map_or(Json::Null, decoded) } else { value.clone() })
                }))
            })
            .collect(),
        None => pairs.map(|(key, value)| Json::object([("key", decoded(key)), ("value", decoded(value))])).collect(),
    };
    (server, segments.collect::<Vec<_>>().join("/"), query)
}
