//! The placeholders of routes and URI templates.

/// A piece of a route or a URI template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutePart<'a> {
    /// Fixed text.
    Text(&'a str),
    /// `{name}`.
    Value(&'a str),
    /// `{*name}`, which keeps its slashes.
    Rest(&'a str),
}

/// Splits a route at its placeholders. A brace without a partner is text.
pub fn route_parts(mut route: &str) -> impl Iterator<Item = RoutePart<'_>> {
    std::iter::from_fn(move || {
        let placeholder = route.find('{').and_then(|open| Some((open, open + route[open..].find('}')?)));
        let (part, length) = match placeholder {
            _ if route.is_empty() => return None,
            Some((0, close)) => {
                let name = &route[1..close];
                (name.strip_prefix(['*', '+']).map_or(RoutePart::Value(name), RoutePart::Rest), close + 1)
            }
            Some((open, _)) => (RoutePart::Text(&route[..open]), open),
            None => (RoutePart::Text(route), route.len()),
        };
        route = &route[length..];
        Some(part)
    })
}

impl<'a> RoutePart<'a> {
    /// The name of a placeholder.
    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Text(_) => None,
            Self::Value(name) | Self::Rest(name) => Some(name),
        }
    }
}

/// Whether it has a scheme, and no character that a URI would have to escape. Letters of any script pass.
pub(crate) fn is_uri(text: &str) -> bool {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    text.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme))
        && !text.contains(|c: char| c <= ' ' || "<>\"".contains(c))
}
