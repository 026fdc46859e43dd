//! Makes a path key and its parameters agree.

use mcp_runtime::Json;
use mcp_runtime::tool::{Argument, Place, RoutePart, route_parts};

/// The route for `key`, with one path argument for each placeholder. What had to be mended is added to `warnings`.
pub(super) fn reconcile(
    key: &str,
    parameters: &mut Vec<Argument>,
    keeps_slashes: &[String],
    warnings: &mut Vec<String>,
) -> String {
    let plain = plain_placeholders(key.split('#').next().unwrap_or_default().trim(), parameters, keeps_slashes);
    let (path, query) = plain.split_once('?').unwrap_or((&plain, ""));
    // A lone flag tells which operation is meant, as in `?acl`. It stays unless a parameter is sure to send it.
    let is_flag =
        !query.contains(['=', '&']) && !parameters.iter().any(|each| each.required && each.wire_name() == query);
    let fixed: Vec<&str> =
        query.split('&').filter(|pair| !pair.is_empty() && (is_flag || is_fixed(pair, parameters))).collect();
    let route = if fixed.is_empty() { path.to_owned() } else { format!("{path}?{}", fixed.join("&")) };

    let names: Vec<&str> = route_parts(&route).filter_map(RoutePart::name).collect();
    let is_path = |argument: &Argument| argument.binding.place == Some(Place::Path);
    for name in &names {
        if parameters.iter().any(|argument| is_path(argument) && argument.wire_name() == *name) {
            continue;
        }
        let simplified = |name: &str| name.to_lowercase().replace(['_', '-'], "");
        let is_misspelt = |argument: &&mut Argument| {
            is_path(argument)
                && !names.contains(&argument.wire_name())
                && simplified(argument.wire_name()) == simplified(name)
        };
        match parameters.iter_mut().find(is_misspelt) {
            Some(argument) => argument.binding.name = Some((*name).into()),
            None => {
                let mut argument = Argument::new(*name, Json::object([("type", "string".into())]));
                (argument.required, argument.binding.place, argument.binding.name) =
                    (true, Some(Place::Path), Some((*name).into()));
                warnings.push(format!("`{{{name}}}` is not declared, and is taken as a string"));
                parameters.push(argument);
            }
        }
    }
    parameters.retain(|argument| {
        let is_stray = is_path(argument) && !names.contains(&argument.wire_name());
        warnings.extend(
            is_stray.then(|| format!("the path has no `{{{}}}`, so that parameter is left out", argument.name)),
        );
        !is_stray
    });
    route
}

/// Whether a pair of the key's own query is sent as it stands. A parameter that it fixes is removed.
fn is_fixed(pair: &str, parameters: &mut Vec<Argument>) -> bool {
    let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
    let Some(declared) =
        parameters.iter().position(|each| each.binding.place == Some(Place::Query) && each.wire_name() == name)
    else {
        return true;
    };
    let is_fixed = !value.is_empty() && !value.starts_with('{');
    if is_fixed {
        parameters.remove(declared);
    }
    is_fixed
}

/// Other ways to write a placeholder: `:id`, `{id:[0-9]+}`, `{name=shelves/*}`, `{proxy+}`, `{?a,b}`.
fn plain_placeholders(key: &str, parameters: &[Argument], keeps_slashes: &[String]) -> String {
    let is_declared =
        |name: &str| parameters.iter().any(|each| each.binding.place == Some(Place::Path) && each.name == name);
    let segments = key.split('/').map(|segment| {
        segment.strip_prefix(':').filter(|name| is_declared(name)).map_or(segment.into(), |name| format!("{{{name}}}"))
    });
    // A pattern may have braces of its own, as in `{id:[0-9]{3}}`.
    let mut depth = 0_usize;
    let is_outer = |c: &char| {
        depth = match c {
            '{' => depth + 1,
            '}' => depth.saturating_sub(1),
            _ => return true,
        };
        depth == usize::from(*c == '{')
    };
    let (key, mut route) =
        (segments.collect::<Vec<String>>().join("/").chars().filter(is_outer).collect::<String>(), String::new());
    for part in route_parts(&key) {
        let inside = match part {
            RoutePart::Text(text) => {
                route.push_str(text);
                continue;
            }
            RoutePart::Value(inside) if inside.starts_with(['?', '&']) => continue,
            RoutePart::Value(inside) | RoutePart::Rest(inside) => inside,
        };
        let end = inside.find([':', '=', '*', '+', '?']).filter(|_| !is_declared(inside)).unwrap_or(inside.len());
        let (name, pattern) = inside.split_at(end);
        let spans_segments =
            matches!(pattern, "*" | "+" | ":.*" | ":.+" | ":path") || (pattern.starts_with('=') && pattern != "=*");
        let is_rest =
            matches!(part, RoutePart::Rest(_)) || spans_segments || keeps_slashes.iter().any(|known| known == name);
        route.push_str(&format!("{{{}{name}}}", if is_rest { "*" } else { "" }));
    }
    route
}
