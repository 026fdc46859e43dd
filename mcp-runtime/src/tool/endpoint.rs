use std::collections::BTreeMap;

use http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Hints, Null, Place};
use crate::json::Json;
use crate::text::words;

/// One operation of a REST API. Each argument's [`Binding`](super::Binding) says where it goes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Endpoint {
    /// The HTTP method.
    pub method: Method,
    /// The path below the base URL, with `{name}` and `{*name}` placeholders and perhaps a fixed query.
    pub route: String,
    /// The body's media type. By default multipart if there is a file, else JSON.
    pub content_type: Option<String>,
    /// Whether a body is sent even when none of its members is given.
    pub body_required: bool,
    /// The schema of a body whose members are arguments, for the names that XML needs.
    pub body_schema: Json,
    /// The `Accept` header. By default JSON is preferred.
    pub accept: Option<String>,
    /// A base URL of its own, unless the user gives one for the whole API.
    pub server: Option<String>,
    /// Alternative sets of security schemes, by name. `None` sends every configured credential.
    pub security: Option<Vec<Vec<String>>>,
    /// The dotted paths that are kept of a reply.
    pub fields: Vec<String>,
    /// Reply headers that are passed on, as `_headers`.
    pub response_headers: Vec<String>,
    /// How its replies are wrapped, instead of the API's way.
    pub envelope: Option<Envelope>,
    /// How its replies are paged.
    pub paging: Option<Paging>,
    /// How a job that it starts is followed.
    pub poll: Option<Poll>,
    /// The header that carries a fresh key for each call, which makes it safe to retry.
    pub idempotency_key: Option<String>,
    pub(crate) reply_type: Option<ReplyType>,
}

/// The Rust type that was declared for a reply.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReplyType {
    /// Reads the reply as that type and writes it again, which leaves just its own fields.
    pub retype: fn(&str) -> Result<String, serde_json::Error>,
    pub read: fn(&str) -> Result<Box<dyn std::any::Any>, serde_json::Error>,
}

/// A wrapper around every reply, such as `{"code": 0, "data": …}`. Places in it are JSON pointers.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Envelope {
    /// The values that mark a success. A list names several that do.
    #[serde(default)]
    pub ok: BTreeMap<String, Json>,
    /// Where the result is.
    pub data: Option<String>,
    /// Where the reason for a failure is.
    pub error: Option<String>,
}

impl Envelope {
    pub(crate) fn pointers(&self) -> impl Iterator<Item = &String> {
        self.ok.keys().chain(&self.data).chain(&self.error)
    }
}

/// Paging that a reply's body tells of. Places in it are JSON pointers.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Paging {
    /// The argument that takes the cursor found at `next`.
    pub cursor: Option<String>,
    /// The argument that takes the page number.
    pub page: Option<String>,
    /// The argument that takes the number of items to skip.
    pub offset: Option<String>,
    /// Where the next cursor is or, without `cursor`, the next page's URL.
    pub next: Option<String>,
    /// Where the page's list is. By default it is the result itself.
    pub items: Option<String>,
    /// Where the number of all items is.
    pub total: Option<String>,
    /// How many pages one call fetches and joins, at most. By default one.
    pub collect: Option<usize>,
}

/// How to follow a job that the upstream has only accepted. Places in a reply are JSON pointers.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Poll {
    /// Where the first reply has the status URL. By default the `Location` header has it.
    pub url: Option<String>,
    /// Where the first reply has the job's id, for `route`.
    pub id: Option<String>,
    /// The route of the status, with `{id}`.
    pub route: Option<String>,
    /// Where a status reply has the job's state. Without it, the job runs while the status is 202.
    pub status: Option<String>,
    /// The states of a job that has succeeded.
    #[serde(default)]
    pub done: Vec<Json>,
    /// The states of a job that has failed.
    #[serde(default)]
    pub failed: Vec<Json>,
    /// Where the last status reply has the URL of the result. By default that reply is the result.
    pub result: Option<String>,
    /// The pause between two looks, unless the upstream sends `Retry-After`. By default `1s`.
    pub interval: Option<String>,
}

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

/// Verbs that say that something is destroyed or changed. Words that are as often nouns are left out.
const DESTROYS: &str = "delete remove destroy purge uninstall revoke erase wipe truncate del unlink";
const CHANGES: &str = "create add insert update edit modify save set reset restart reboot shutdown cancel enable \
    disable activate deactivate approve reject send submit logout signout unsubscribe unregister rename clear flush kill";
const READS: &str = "get list read find search query fetch show retrieve check describe view count is has can preview";

impl Endpoint {
    /// An endpoint with nothing but its method and route.
    pub fn new(method: Method, route: impl Into<String>) -> Self {
        Self { method, route: route.into(), ..Self::default() }
    }

    pub(crate) fn default_place(&self, name: &str, is_file: bool) -> Place {
        match self.method {
            _ if route_parts(&self.route).any(|part| part.name() == Some(name)) => Place::Path,
            Method::GET | Method::HEAD | Method::DELETE | Method::OPTIONS if !is_file => Place::Query,
            _ => Place::Member,
        }
    }

    pub(super) fn null_rule(&self, place: Place) -> Option<Null> {
        match self.method {
            _ if !matches!(place, Place::Member | Place::Body) => Some(Null::Ordinary),
            _ if self.content_type.as_ref().is_some_and(|kind| kind.contains("merge-patch")) => Some(Null::Merges),
            Method::PUT | Method::PATCH => Some(Null::Clears),
            _ => None,
        }
    }

    pub(super) fn hints(&self, name: &str) -> Hints {
        let (read_only, destructive, idempotent) = match self.method.as_str() {
            "GET" => match self.writing_verb(name) {
                Some(verb) => (false, is_among(&verb, DESTROYS), false),
                None => (true, false, true),
            },
            "HEAD" | "OPTIONS" | "TRACE" | "QUERY" => (true, false, true),
            "PUT" | "DELETE" => (false, true, true),
            "POST" => (false, self.writing_verb(name).is_some_and(|verb| is_among(&verb, DESTROYS)), false),
            _ => (false, true, false),
        };
        Hints {
            read_only: Some(read_only),
            destructive: Some(destructive),
            idempotent: Some(idempotent),
            open_world: None,
        }
    }

    /// The verb with which the name or the route's end plainly says that it writes: `/DeleteAll`, `apps.uninstall`.
    fn writing_verb(&self, name: &str) -> Option<String> {
        let (path, query) = self.route.split_once('?').unwrap_or((&self.route, ""));
        let fixed_end = path.rsplit('/').find(|segment| !segment.is_empty() && !segment.starts_with('{'));
        let (route_words, name_words) = (words(&format!("{} {query}", fixed_end.unwrap_or_default())), words(name));
        let first_verb = |words: &[String]| {
            let position =
                words.iter().position(|word| [READS, DESTROYS, CHANGES].iter().any(|verbs| is_among(word, verbs)))?;
            // A verb of change in the middle is mostly part of a noun, as in `stateful_set_status`.
            let is_plain = !is_among(&words[position], CHANGES)
                || position == 0
                || (position + 1 == words.len() && words[position] != "set");
            is_plain.then(|| words[position].clone())
        };
        let is_made_from_route =
            name_words.first().is_some_and(|word| word == "get") && name_words.ends_with(&route_words);
        let says_read = name_words.iter().any(|word| is_among(word, READS)) && !is_made_from_route;
        let of_route =
            first_verb(&route_words).filter(|verb| !says_read || route_words.len() == 1 && is_among(verb, DESTROYS));
        let of_name = first_verb(&name_words).filter(|verb| !says_read || name_words.first() == Some(verb));
        of_route.into_iter().chain(of_name).find(|verb| !is_among(verb, READS))
    }
}

/// Its method and route: `GET /orders/{id}`.
impl std::fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.method, self.route)
    }
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}
