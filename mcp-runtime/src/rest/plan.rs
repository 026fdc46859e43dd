//! The one request builder. A tool's endpoint is checked once, and each call then only fills in its values.

use std::path::PathBuf;
use std::sync::Arc;

use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, COOKIE};
use http::{HeaderName, HeaderValue, Method};
use url::Url;

use super::auth::Credential;
use super::body::{self, Content, Format, Member};
use super::redact::Needles;
use super::request::Request;
use super::{Upstream, style};
use crate::Error;
use crate::json::{Json, Object};
use crate::tool::schema::Shape;
use crate::tool::{Argument, Binding, Endpoint, Place, RoutePart, Tool, ToolError, route_parts};

/// The HTTP library takes little more, and a credential may still be added.
const MAX_URL: usize = 64_000;

/// Whether a header is the transport's or the configuration's business, and so never an argument.
pub fn is_reserved_header(name: &str) -> bool {
    let reserved = "authorization accept accept-encoding content-type content-length host connection keep-alive te trailer \
        transfer-encoding upgrade expect proxy-authorization proxy-authenticate proxy-connection";
    reserved.split_whitespace().any(|known| known.eq_ignore_ascii_case(name))
}

pub(super) struct Plan {
    pub tool: Tool,
    pub endpoint: Endpoint,
    /// An error here is reported when the server starts or the tool is called: listing it needs no URL.
    pub base: Result<Url, Error>,
    pub is_read_only: bool,
    /// Those of the upstream, and those that the tool has pinned.
    pub credentials: Vec<Arc<Credential>>,
    /// Secrets that it sends in other ways.
    pub masks: Option<Arc<Needles>>,
    media_type: String,
    pinned_names: Vec<String>,
    upload_dir: Option<PathBuf>,
}

impl Plan {
    pub fn new(mut tool: Tool, upstream: &Upstream) -> Result<Self, Error> {
        // Only the registered tool is shown, and descriptions are most of a large API.
        tool.arguments.iter_mut().for_each(|argument| argument.description = None);
        let mut masks = upstream.config.masks.clone();
        let of_secret_name = tool
            .arguments
            .iter()
            .filter(|argument| super::is_secret_name(argument.wire_name()) && !argument.is_pinned_credential());
        of_secret_name.filter_map(|argument| argument.pinned.as_ref()?.as_str()).for_each(|value| masks.add(value));
        // What a tool pins goes before what is set for the whole API.
        let is_pinned = |credential: &Arc<Credential>| {
            tool.arguments.iter().any(|argument| argument.pinned.is_some() && credential.fills(argument))
        };
        let shared: Vec<_> =
            upstream.config.credentials.iter().filter(|credential| !is_pinned(credential)).cloned().collect();
        let pinned: Vec<Argument> = tool.arguments.extract_if(.., |argument| argument.is_pinned_credential()).collect();
        let credentials =
            shared.into_iter().chain(pinned.iter().map(|pinned| Arc::new(Credential::pinned(pinned)))).collect();
        let endpoint = tool.endpoint.clone().ok_or_else(|| Error::new("it has no route"))?;
        let placed =
            |place: Place| tool.arguments.iter().filter(move |each| each.binding.place == Some(place) && !each.hidden);
        for name in route_parts(&endpoint.route).filter_map(RoutePart::name) {
            if placed(Place::Path).all(|argument| argument.wire_name() != name) {
                return Err(Error::new(format!(
                    "no argument fills `{{{name}}}` in its route: add one, or correct the route"
                )));
            }
        }
        if let Some(stray) = placed(Place::Path)
            .find(|each| route_parts(&endpoint.route).all(|part| part.name() != Some(each.wire_name())))
        {
            return Err(Error::new(format!(
                "its route has no `{{{}}}` for the argument `{}`",
                stray.wire_name(),
                stray.name
            )));
        }
        for header in placed(Place::Header) {
            let name = header.wire_name();
            if HeaderName::try_from(name).is_err() || (is_reserved_header(name) && header.is_offered()) {
                return Err(Error::new(format!(
                    "the header `{name}` cannot be an argument: set it on the upstream, or pin it with `value`"
                )));
            }
        }
        for pinned in tool.arguments.iter().filter(|argument| argument.pinned.is_some()) {
            let is_rival = |other: &&Argument| {
                other.binding.place == pinned.binding.place && other.wire_name() == pinned.wire_name()
            };
            if let Some(rival) = tool.offered().find(is_rival) {
                return Err(Error::new(format!(
                    "`{}` would be sent in the place of the pinned `{}`: remove one",
                    rival.name, pinned.name
                )));
            }
        }
        if placed(Place::Body).count() + placed(Place::Member).take(1).count() > 1 {
            return Err(Error::new(
                "one argument is the whole body, so no other can be in it: move the others to the query",
            ));
        }
        let has_file = |place: Place| placed(place).any(|argument| argument.binding.is_file);
        let media_type = match &endpoint.content_type {
            Some(stated) if !has_file(Place::Member) || stated.starts_with("multipart/") => stated,
            _ if has_file(Place::Member) => "multipart/form-data",
            _ if has_file(Place::Body) => "application/octet-stream",
            _ => "application/json",
        };
        let (media_type, base) = (media_type.to_owned(), upstream.base_for(&endpoint));
        Ok(Self {
            is_read_only: tool.is_read_only(),
            credentials,
            masks: (!masks.is_empty()).then(|| Arc::new(masks)),
            tool,
            endpoint,
            base,
            media_type,
            pinned_names: pinned.into_iter().map(|argument| argument.name).collect(),
            upload_dir: upstream.config.upload_dir.clone(),
        })
    }

    /// As messages name the operation. It has no values, and so no secrets.
    pub fn operation(&self) -> String {
        self.endpoint.to_string()
    }

    pub fn placed(&self, place: Place) -> impl Iterator<Item = &Argument> {
        self.tool.arguments.iter().filter(move |argument| argument.binding.place == Some(place))
    }

    fn given<'a>(&'a self, place: Place, arguments: &'a Object) -> impl Iterator<Item = (&'a Argument, &'a Json)> {
        let is_sent = move |value: &&Json| !value.is_null() || matches!(place, Place::Member | Place::Body);
        self.placed(place).filter_map(move |argument| Some((argument, arguments.get(&argument.name).filter(is_sent)?)))
    }

    /// The request for checked `arguments`, without credentials.
    pub fn request(&self, arguments: &Object) -> Result<Request, ToolError> {
        let mut mistakes = Vec::new();
        let mut request =
            Request::new(self.endpoint.method.clone(), self.url(&self.endpoint.route, arguments, &mut mistakes)?);
        if let Some(accept) = self.endpoint.accept.as_ref().and_then(|accept| HeaderValue::try_from(accept).ok()) {
            request.headers.insert(ACCEPT, accept);
        }
        if let Err(mistake) = self.add_body(&mut request, arguments) {
            mistakes.push(mistake);
        }
        for (argument, value) in self.given(Place::Header, arguments) {
            let text = style::text(argument.wire_name(), value, &argument.binding, style::verbatim);
            if !request.stamp(Place::Header, argument.wire_name(), &text) {
                mistakes.push(format!("`{}`: a header cannot hold line breaks or control characters", argument.name));
            }
        }
        let cookies = self.pairs(Place::Cookie, "; ", arguments, &mut mistakes);
        if !cookies.is_empty() {
            request.stamp(Place::Header, COOKIE.as_str(), &cookies);
        }
        if mistakes.is_empty() { Ok(request) } else { Err(ToolError::mistakes(mistakes)) }
    }

    /// The URL of `route`, which has values for its placeholders but no query of the tool's.
    pub fn url_of(&self, route: &str, name: &str, value: &Json) -> Option<Url> {
        let filled = fill(route, &mut |part| {
            segment(part, value, &Binding::default()).ok().filter(|_| part.name() == Some(name))
        })?;
        join(self.base.as_ref().ok()?, &filled, "").ok()
    }

    fn url(&self, route: &str, arguments: &Object, mistakes: &mut Vec<String>) -> Result<Url, ToolError> {
        let base = self.base.as_ref().map_err(ToolError::new)?;
        let filled = fill(route, &mut |part| {
            let argument = self.placed(Place::Path).find(|argument| Some(argument.wire_name()) == part.name())?;
            let text = segment(part, arguments.get(&argument.name).unwrap_or(&Json::Null), &argument.binding);
            Some(
                text.map_err(|problem| mistakes.push(format!("`{}`: {problem}", argument.name)))
                    .unwrap_or_else(|()| "_".into()),
            )
        });
        let filled = filled.unwrap_or_default();
        if filled.split('?').next().unwrap_or_default().split('/').any(is_dots) {
            let names = self.placed(Place::Path).map(|argument| format!("`{}`", argument.name)).collect::<Vec<_>>();
            mistakes.push(format!("{}: the path would have a `.` or `..` part", names.join(", ")));
        }
        let mut query = self.pairs(Place::Query, "&", arguments, mistakes);
        for (argument, value) in self.given(Place::QueryString, arguments) {
            match value.as_object().filter(|_| argument.binding.media_type.is_none()) {
                Some(_) => style::pairs("", value, &argument.binding, style::encode, &mut |name, value| {
                    style::append(&mut query, "&", name, value)
                }),
                None => query.extend([
                    if query.is_empty() { "" } else { "&" },
                    &style::text("", value, &argument.binding, style::encode),
                ]),
            }
        }
        // A flag of the route stands in for the argument of its name, until that is given.
        let is_given =
            |flag: &str| query.split('&').any(|pair| pair.split_once('=').is_some_and(|(name, _)| name == flag));
        let route = filled.split_once('?').filter(|(_, flag)| is_given(flag)).map_or(&*filled, |(path, _)| path);
        let url = join(base, route, &query)
            .map_err(|error| ToolError::new(format!("{} gives no valid URL: {error}", self.operation())))?;
        if url.as_str().len() > MAX_URL {
            mistakes.push(format!("they make the URL longer than the limit of {MAX_URL} bytes"));
        }
        Ok(url)
    }

    fn pairs(&self, place: Place, separator: &str, arguments: &Object, mistakes: &mut Vec<String>) -> String {
        let mut list = String::new();
        for (argument, value) in self.given(place, arguments) {
            let before = list.len();
            if argument.is_offered() {
                mistakes.extend(self.check_spread(place, argument.wire_name(), value, &argument.binding).err());
            }
            style::pairs(argument.wire_name(), value, &argument.binding, style::encode, &mut |name, text| {
                style::append(&mut list, separator, name, text)
            });
            let is_unwritten = list.len() == before && !(argument.required && value.as_object().is_some());
            if !self.is_read_only && (is_unwritten || (argument.binding.media_type.is_none() && has_void(value))) {
                mistakes.push(format!(
                    "`{}`: an empty value would be sent as no value at all; leave it out if that is meant",
                    argument.name
                ));
            }
        }
        list
    }

    /// The members of an object become parameters of their own, which must not stand in for fixed ones.
    fn check_spread(&self, place: Place, name: &str, value: &Json, binding: &Binding) -> Result<(), String> {
        let (Json::Object(_), mut outcome) = (value, Ok(())) else { return Ok(()) };
        let of_route =
            self.endpoint.route.split_once('?').filter(|_| place == Place::Query).map_or("", |(_, query)| query);
        let of_route = of_route.split('&').filter_map(|pair| pair.split('=').next());
        let fixed: Vec<&str> =
            self.placed(place).filter(|other| !other.is_offered()).map(Argument::wire_name).chain(of_route).collect();
        style::pairs(name, value, binding, style::verbatim, &mut |spread, _| {
            if spread != name && fixed.contains(&spread) {
                outcome = Err(format!("`{name}`: `{spread}` is set by the server"));
            }
        });
        outcome
    }

    fn add_body(&self, request: &mut Request, arguments: &Object) -> Result<(), String> {
        let plain = Binding::default();
        let (content, schema) = match self.given(Place::Body, arguments).next() {
            Some((argument, value)) => (Content::Whole(value, &argument.binding), &argument.schema),
            None => {
                let named = self.given(Place::Member, arguments).map(|(argument, value)| Member {
                    name: argument.wire_name(),
                    value,
                    binding: &argument.binding,
                });
                let others = arguments.iter().filter(|(name, _)| {
                    self.tool.other_arguments.is_some()
                        && self.tool.argument(name).is_none()
                        && !self.pinned_names.iter().any(|pinned| pinned == name)
                });
                let mut members: Vec<Member> = named.collect();
                for (name, value) in others {
                    if let Some(owner) = self.placed(Place::Member).find(|argument| argument.wire_name() == name) {
                        return Err(format!(
                            "`{name}` is unknown: that member of the body belongs to `{}`",
                            owner.name
                        ));
                    }
                    members.push(Member { name, value, binding: &plain });
                }
                let is_missing = |member: &&Argument| member.required_in_body && arguments.get(&member.name).is_none();
                let missing: Vec<String> = self
                    .placed(Place::Member)
                    .filter(is_missing)
                    .map(|member| format!("`{}` is required", member.name))
                    .collect();
                if !members.is_empty() && !missing.is_empty() {
                    return Err(missing.join("\n- "));
                }
                if members.is_empty() && !self.endpoint.body_required {
                    // Some servers refuse a write whose length is not stated.
                    if matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
                        request.headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
                    }
                    return Ok(());
                }
                (Content::Members(members), &self.endpoint.body_schema)
            }
        };
        if let (Content::Members(members), Format::Form | Format::Multipart) = (&content, Format::of(&self.media_type))
        {
            members
                .iter()
                .try_for_each(|member| self.check_spread(Place::Member, member.name, member.value, member.binding))?;
        }
        let (own, root) = (Shape::of(schema, &self.tool.definitions), &self.endpoint.body_schema);
        let writer = body::Writer {
            media_type: &self.media_type,
            shape: own.under(root),
            upload_dir: self.upload_dir.as_deref(),
        };
        let (bytes, media_type) = writer.write(content)?;
        request
            .headers
            .insert(CONTENT_TYPE, HeaderValue::try_from(media_type).map_err(|_| "the body's media type is not valid")?);
        request.body = Some(bytes.into());
        Ok(())
    }
}

/// Whether a null or an empty list or object stands inside it, for which a query has no way of writing.
fn has_void(value: &Json) -> bool {
    let is_void = |inner: &Json| {
        inner.is_null()
            || matches!(inner, Json::Array(items) if items.is_empty())
            || inner.as_object().is_some_and(Object::is_empty)
    };
    value.items().iter().chain(value.members().map(|(_, member)| member)).any(|inner| is_void(inner) || has_void(inner))
}

/// The route with its placeholders replaced, and without a fragment.
fn fill(route: &str, value_of: &mut dyn FnMut(RoutePart<'_>) -> Option<String>) -> Option<String> {
    let mut filled = String::with_capacity(route.len() + 32);
    for part in route_parts(route.split('#').next().unwrap_or_default()) {
        match part {
            RoutePart::Text(text) => filled.push_str(text),
            _ => filled.push_str(&value_of(part)?),
        }
    }
    Some(filled)
}

fn is_dots(part: &str) -> bool {
    matches!(part, "." | "..")
}

fn segment(part: RoutePart<'_>, value: &Json, binding: &Binding) -> Result<String, &'static str> {
    let bare = style::text("", value, &Binding::default(), style::verbatim);
    if value.is_null() || bare.trim_matches('/').is_empty() {
        return Err("a part of the path cannot be empty");
    }
    if bare.split(['/', '\\']).any(is_dots) {
        return Err("a part of the path cannot be or contain `.` or `..`");
    }
    let text = style::text(part.name().unwrap_or_default(), value, binding, style::encode);
    Ok(if matches!(part, RoutePart::Rest(_)) { text.replace("%2F", "/") } else { text })
}

/// Unlike `Url::join`, keeps the base's path and query.
pub(super) fn join(base: &Url, route: &str, query: &str) -> Result<Url, url::ParseError> {
    let (path, fixed_query) = route.split_once('?').unwrap_or((route, ""));
    let mut url = String::with_capacity(base.as_str().len() + route.len() + query.len() + 3);
    url.push_str(base[..url::Position::AfterPath].trim_end_matches('/'));
    url.extend([if path.starts_with('/') || path.is_empty() { "" } else { "/" }, path]);
    for (index, query) in
        [base.query().unwrap_or_default(), fixed_query, query].into_iter().filter(|query| !query.is_empty()).enumerate()
    {
        url.extend([if index == 0 { "?" } else { "&" }, query]);
    }
    Url::parse(&url)
}
