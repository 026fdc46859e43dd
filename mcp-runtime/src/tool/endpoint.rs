use std::collections::BTreeMap;

use http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Null, Place, route_parts};
use crate::Error;
use crate::json::Json;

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
}

/// Its method and route: `GET /orders/{id}`.
impl std::fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.method, self.route)
    }
}

pub(crate) fn check_pointers<'a>(pointers: impl IntoIterator<Item = &'a String>) -> Result<(), Error> {
    match pointers.into_iter().find(|pointer| !pointer.is_empty() && !pointer.starts_with('/')) {
        Some(pointer) => {
            Err(Error::new(format!("`{pointer}` is no JSON pointer: write `/{}`", pointer.replace('.', "/"))))
        }
        None => Ok(()),
    }
}
