//! The words in which a tool is declared. The macros and the manifest both end here, so they cannot drift apart.

use std::str::FromStr;
use std::time::Duration;

use http::Method;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Argument, Endpoint, Envelope, Kind, Paging, Place, Poll, Style, Tool};
use crate::Error;
use crate::json::Json;
use crate::limits::parse_duration;

/// What can be said about a tool. What is not said stays as it is.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The name that the model uses.
    name: Option<String>,
    /// A name for people.
    title: Option<String>,
    /// What it does, for the model.
    description: Option<String>,
    /// The version of this tool alone.
    version: Option<String>,
    /// Groups that it belongs to.
    tags: Option<Vec<String>>,
    /// It changes nothing.
    read_only: Option<bool>,
    /// It may delete or overwrite.
    destructive: Option<bool>,
    /// It is safe to repeat, and so is retried.
    idempotent: Option<bool>,
    /// It reaches things outside a closed domain.
    open_world: Option<bool>,
    /// Its deadline, such as `30s`.
    timeout: Option<String>,
    /// A person must approve each call.
    confirm: Option<bool>,
    /// It runs long: as a task where the client can, else with keep-alives. `"required"` refuses other clients.
    #[schemars(extend("enum" = [true, false, "required"]))]
    task: Option<Json>,
    /// The scopes that a caller needs.
    scopes: Option<Vec<String>>,
    /// How many of its calls may run at once.
    concurrency: Option<usize>,
    /// How often it may be called, such as `10/s`.
    rate: Option<String>,
    /// Whether its `outputSchema` is advertised.
    output_schema: Option<bool>,
    /// The URI or URI template of a resource.
    uri: Option<String>,
    /// The media type of a resource.
    mime_type: Option<String>,
    /// How long a client may keep a resource's content, such as `5m`.
    cache: Option<String>,
    /// The route of a GET request, such as `/orders/{id}`.
    get: Option<String>,
    /// The route of a POST request.
    post: Option<String>,
    /// The route of a PUT request.
    put: Option<String>,
    /// The route of a PATCH request.
    patch: Option<String>,
    /// The route of a DELETE request.
    delete: Option<String>,
    /// The route of a HEAD request.
    head: Option<String>,
    /// The route of an OPTIONS request.
    options: Option<String>,
    /// The route of a QUERY request.
    query: Option<String>,
    /// The body's media type.
    content_type: Option<String>,
    /// Whether a body is sent even when none of its members is given.
    body_required: Option<bool>,
    /// The name of an XML body's root element.
    xml_root: Option<String>,
    /// The `Accept` header.
    accept: Option<String>,
    /// The dotted paths to keep of a reply.
    fields: Option<Vec<String>>,
    /// Reply headers to pass on.
    response_headers: Option<Vec<String>>,
    /// How replies are wrapped.
    envelope: Option<Envelope>,
    /// How replies are paged.
    paging: Option<Paging>,
    /// How to follow a job that was only accepted.
    poll: Option<Poll>,
    /// The header for a fresh idempotency key. `true` means `Idempotency-Key`.
    idempotency_key: Option<Named>,
}

/// What can be said about an argument, apart from its schema.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArgumentSettings {
    /// The name that the model uses.
    rename: Option<String>,
    /// What it is, for the model.
    description: Option<String>,
    /// Whether it must be given.
    required: Option<bool>,
    /// Filled in when it is not given.
    default: Option<Json>,
    /// Always sent. The model never sees the argument.
    value: Option<Json>,
    /// Neither offered nor sent.
    hide: Option<bool>,
    /// It fills the route's placeholder of this name.
    path: Option<String>,
    /// It goes in the query, perhaps under another name.
    query: Option<Named>,
    /// It goes in a header, perhaps under another name.
    header: Option<Named>,
    /// It goes in a cookie, perhaps under another name.
    cookie: Option<Named>,
    /// It is the whole body or, with a name, that member of the body.
    body: Option<Named>,
    /// It is a field of a form, perhaps under another name.
    form: Option<Named>,
    /// It is an uploaded file, perhaps under another name.
    file: Option<Named>,
    /// How a list or an object is written.
    style: Option<Style>,
    /// Whether each item or member stands by itself.
    explode: Option<bool>,
    /// The media type in which the value is written, instead of a style.
    content_type: Option<String>,
    /// The `x-mcp-header` name under which clients repeat it for gateways.
    mcp_header: Option<String>,
    /// Values to offer as completions.
    complete: Option<Vec<String>>,
}

/// `true`, or a name.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected `true` or a name")]
enum Named {
    Flag(bool),
    Name(String),
}

impl Named {
    /// `None` if it is switched off, else the name if there is one.
    fn chosen(setting: Option<Self>) -> Option<Option<String>> {
        match setting? {
            Self::Flag(is_on) => is_on.then_some(None),
            Self::Name(name) => Some(Some(name)),
        }
    }
}

/// Whether a tool runs as a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TaskMode {
    /// Only if it turns out to be slow, or asks to.
    #[default]
    WhenSlow,
    /// From its start, for clients that support tasks.
    Preferred,
    /// Always: other clients are refused.
    Required,
}

/// So many calls in so much time. Written `10/s`, `600/min` or `5/10s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub(crate) calls: u32,
    pub(crate) period: Duration,
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (calls, period) = text.split_once('/')?;
            let period = parse_duration(period).or_else(|_| parse_duration(&format!("1{}", period.trim())));
            Some(Self { calls: calls.trim().parse().ok()?, period: period.ok()? })
        };
        let rate = parse().filter(|rate| rate.calls > 0 && rate.period >= Duration::from_millis(1));
        rate.ok_or_else(|| Error::new(format!("`{text}` is no rate: write it like `10/s` or `600/min`")))
    }
}

fn set<T>(target: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *target = value;
    }
}

impl Settings {
    /// Changes `tool` to what is said here.
    pub fn apply(mut self, tool: &mut Tool) -> Result<(), Error> {
        self.apply_to_endpoint(tool)?;
        set(&mut tool.name, self.name);
        set(&mut tool.title, self.title.map(Some));
        set(&mut tool.description, self.description);
        set(&mut tool.version, self.version.map(Some));
        set(&mut tool.tags, self.tags);
        set(&mut tool.hints.read_only, self.read_only.map(Some));
        set(&mut tool.hints.destructive, self.destructive.map(Some));
        set(&mut tool.hints.idempotent, self.idempotent.map(Some));
        set(&mut tool.hints.open_world, self.open_world.map(Some));
        set(&mut tool.timeout, self.timeout.as_deref().map(parse_duration).transpose()?.map(Some));
        set(&mut tool.cache, self.cache.as_deref().map(parse_duration).transpose()?.map(Some));
        set(&mut tool.confirm, self.confirm);
        set(&mut tool.scopes, self.scopes);
        set(&mut tool.concurrency, self.concurrency.map(Some));
        set(&mut tool.rate, self.rate.map(|rate| rate.parse()).transpose()?.map(Some));
        if self.uri.is_none()
            && (self.mime_type.is_some() || tool.cache.is_some())
            && !matches!(tool.kind, Kind::Resource { .. })
        {
            return Err(Error::new("`mime_type` and `cache` are for a resource, which has a `uri`"));
        }
        set(&mut tool.kind, self.uri.map(|uri| Kind::Resource { uri, mime_type: self.mime_type }));
        if let Some(returns) = &mut tool.returns {
            set(&mut returns.is_advertised, self.output_schema);
        }
        match self.task {
            None => {}
            Some(Json::Bool(is_task)) => tool.task = if is_task { TaskMode::Preferred } else { TaskMode::WhenSlow },
            Some(mode) if mode.as_str() == Some("required") => tool.task = TaskMode::Required,
            Some(mode) => return Err(Error::new(format!("`task` is true, false or \"required\", not {mode}"))),
        }
        Ok(())
    }

    fn apply_to_endpoint(&mut self, tool: &mut Tool) -> Result<(), Error> {
        let routes = [
            ("GET", &self.get),
            ("POST", &self.post),
            ("PUT", &self.put),
            ("PATCH", &self.patch),
            ("DELETE", &self.delete),
            ("HEAD", &self.head),
            ("OPTIONS", &self.options),
            ("QUERY", &self.query),
        ];
        let mut routes = routes.into_iter().filter_map(|(method, route)| Some((method, route.clone()?)));
        if let Some((method, route)) = routes.next() {
            let endpoint = tool.endpoint.get_or_insert_with(Endpoint::default);
            (endpoint.method, endpoint.route) = (Method::from_str(method).map_err(Error::new)?, route);
        }
        if routes.next().is_some() {
            return Err(Error::new("a tool has one route: remove all but one of `get`, `post` and the like"));
        }
        let Some(endpoint) = &mut tool.endpoint else {
            let shapes_reply =
                self.fields.is_some() || self.envelope.is_some() || self.paging.is_some() || self.poll.is_some();
            return if shapes_reply {
                Err(Error::new("`fields`, `envelope`, `paging` and `poll` need a route, such as get = \"/orders\""))
            } else {
                Ok(())
            };
        };
        set(&mut endpoint.content_type, self.content_type.take().map(Some));
        set(&mut endpoint.body_required, self.body_required);
        let xml_root = self.xml_root.take().map(|name| Json::object([("xml", Json::object([("name", name.into())]))]));
        set(&mut endpoint.body_schema, xml_root);
        set(&mut endpoint.accept, self.accept.take().map(Some));
        set(&mut endpoint.fields, self.fields.take());
        set(&mut endpoint.response_headers, self.response_headers.take());
        set(&mut endpoint.envelope, self.envelope.take().map(Some));
        set(&mut endpoint.paging, self.paging.take().map(Some));
        set(&mut endpoint.poll, self.poll.take().map(Some));
        let key = Named::chosen(self.idempotency_key.take());
        set(&mut endpoint.idempotency_key, key.map(|name| name.or_else(|| Some("Idempotency-Key".into()))));
        Ok(())
    }
}

impl ArgumentSettings {
    /// Changes `argument` to what is said here. A form field also makes the `endpoint`'s body a form.
    pub fn apply(self, argument: &mut Argument, endpoint: Option<&mut Endpoint>) -> Result<(), Error> {
        set(&mut argument.name, self.rename);
        set(&mut argument.description, self.description.map(Some));
        set(&mut argument.required, self.required);
        set(&mut argument.default, self.default.map(Some));
        set(&mut argument.pinned, self.value.map(Some));
        set(&mut argument.hidden, self.hide);
        set(&mut argument.mcp_header, self.mcp_header.map(Some));
        set(&mut argument.completions, self.complete);

        let binding = &mut argument.binding;
        set(&mut binding.style, self.style.map(Some));
        set(&mut binding.explode, self.explode.map(Some));
        set(&mut binding.media_type, self.content_type.map(Some));
        if let Some(name) = Named::chosen(self.file) {
            binding.is_file = true;
            set(&mut binding.name, name.map(Some));
        }
        let (body, form) = (Named::chosen(self.body), Named::chosen(self.form));
        if let Some(endpoint) = endpoint.filter(|_| form.is_some()) {
            endpoint.content_type.get_or_insert_with(|| "application/x-www-form-urlencoded".into());
        }
        let places = [
            (Place::Path, self.path.map(Some)),
            (Place::Query, Named::chosen(self.query)),
            (Place::Header, Named::chosen(self.header)),
            (Place::Cookie, Named::chosen(self.cookie)),
            (if body == Some(None) { Place::Body } else { Place::Member }, body),
            (Place::Member, form),
        ];
        let mut places = places.into_iter().filter_map(|(place, name)| Some((place, name?)));
        if let Some((place, name)) = places.next() {
            binding.place = Some(place);
            set(&mut binding.name, name.map(Some));
        }
        match places.next() {
            Some(_) => {
                Err(Error::new("an argument goes in one place: remove all but one of `query`, `header` and the like"))
            }
            None => Ok(()),
        }
    }
}
