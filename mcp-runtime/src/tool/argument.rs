use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::Json;

/// One argument of a tool.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Argument {
    /// The name that the model uses. Matches `[a-zA-Z0-9_.-]{1,64}`.
    pub name: String,
    /// Shown instead of the schema's own description.
    pub description: Option<String>,
    /// Its faithful schema.
    pub schema: Json,
    /// Whether it must have a value, be it the default.
    pub required: bool,
    /// Whether it must have a value as soon as any member of an optional body has one.
    pub required_in_body: bool,
    /// Filled in when it is not given.
    pub default: Option<Json>,
    /// Always used. The model never sees the argument.
    pub pinned: Option<Json>,
    /// Whether it is neither offered nor sent.
    pub hidden: bool,
    /// What null means.
    pub null: Null,
    /// Where it goes in a forwarded request.
    pub binding: Binding,
    /// The `x-mcp-header` name under which clients repeat it for gateways.
    pub mcp_header: Option<String>,
    /// Values to offer as completions, beside those that the schema lists.
    pub completions: Vec<String>,
    /// Tries a value against the argument's Rust type.
    pub(crate) type_check: Option<TypeCheck>,
    pub(crate) completer: Option<fn(&str) -> Vec<String>>,
}

pub(crate) type TypeCheck = fn(&Json) -> Result<(), serde_json::Error>;

/// What null means as the value of an argument, or inside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Null {
    /// Nothing in particular: where the schema rules it out, the value counts as not given.
    #[default]
    Ordinary,
    /// It clears a field: where the schema rules it out, it is refused.
    Clears,
    /// It clears a field of a merge patch, and is always allowed.
    Merges,
}

/// Where an argument goes in a request, and how it is written there.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Binding {
    /// By default the path if the route names it, else the query (GET, HEAD, DELETE) or the body.
    pub place: Option<Place>,
    /// Its name on the wire. By default the argument's own.
    pub name: Option<String>,
    /// How lists and objects are written. By default `simple` in a path or header, else `form`.
    pub style: Option<Style>,
    /// Whether each item or member stands by itself. By default only in the `form` style.
    pub explode: Option<bool>,
    /// The media type in which the value is written, instead of a style.
    pub media_type: Option<String>,
    /// Whether the value is a [`File`](super::File), or a list of them.
    pub is_file: bool,
}

/// A part of an HTTP request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// A placeholder in the route.
    Path,
    /// A query parameter.
    Query,
    /// The whole query string.
    QueryString,
    /// A header.
    Header,
    /// A cookie.
    Cookie,
    /// A member of the body.
    Member,
    /// The whole body.
    Body,
    /// Nowhere: the runtime uses the value itself.
    Runtime,
}

/// The OpenAPI ways to write a list or an object as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs)]
pub enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    TabDelimited,
    DeepObject,
}

/// Whether every host takes `name` as the name of an argument.
pub fn is_argument_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

impl Argument {
    /// An optional argument.
    pub fn new(name: impl Into<String>, schema: Json) -> Self {
        Self { name: name.into(), schema, ..Self::default() }
    }

    /// Its name on the wire.
    pub fn wire_name(&self) -> &str {
        self.binding.name.as_deref().unwrap_or(&self.name)
    }

    /// Whether the model may give it.
    pub fn is_offered(&self) -> bool {
        self.pinned.is_none() && !self.hidden
    }

    /// Whether the model must give it.
    pub fn is_needed(&self) -> bool {
        self.required && self.default.is_none()
    }

    /// Whether it is pinned to a credential, which is then read when the server starts, and masked like any other.
    pub fn is_pinned_credential(&self) -> bool {
        let Some(value) =
            self.pinned.as_ref().and_then(Json::as_str).filter(|_| crate::text::is_secret_name(self.wire_name()))
        else {
            return false;
        };
        // In a query, such a name is as likely to be `author` or `keyword`.
        self.binding.place == Some(Place::Header)
            || (matches!(self.binding.place, Some(Place::Query | Place::Cookie)) && value.contains("${"))
    }

    pub(crate) fn type_mistake(&self, value: &Json) -> Option<String> {
        self.type_check?(value).err().map(|error| type_mistake(&self.name, &error))
    }
}

/// Leaves out the line and column, which are those of a copy that the model never saw.
pub(super) fn type_mistake(name: &str, error: &serde_json::Error) -> String {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    format!("`{name}`: {}", crate::text::shorten(message, 300))
}
