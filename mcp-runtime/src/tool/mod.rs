//! Tools as plain data. Every source ends here: a function, a declared endpoint, a description or a manifest.

mod argument;
mod ask;
mod blocking;
mod caller;
pub(crate) mod check;
mod context;
mod definition;
mod endpoint;
mod error;
mod file;
mod form;
pub(crate) mod function;
mod hints;
mod output;
mod route;
pub mod schema;
mod settings;

use std::any::TypeId;
use std::sync::Arc;
use std::time::Duration;

pub use argument::{Argument, Binding, Null, Place, Style, is_argument_name};
pub(crate) use ask::APPROVAL_KEY;
pub use ask::{Answer, Capabilities, Root};
pub use caller::Caller;
pub(crate) use caller::Identity;
pub use check::convert;
pub use context::{Context, LogLevel};
pub(crate) use context::{Environment, Event};
pub use definition::{BUILT_IN_NAMES, fit_name, is_tool_name, short_hash};
pub(crate) use endpoint::check_pointers;
pub use endpoint::{Endpoint, Envelope, Paging, Poll};
pub use error::{ErrorKind, ToolError};
pub use file::File;
use futures_util::future::BoxFuture;
pub use hints::Hints;
pub use output::{Content, Message, Output, Role};
pub(crate) use route::is_uri;
pub use route::{RoutePart, route_parts};
use schema::{Definitions, Shape, Types};
pub use settings::{ArgumentSettings, Rate, Settings, TaskMode};

use crate::json::{Json, Object};

/// What a model sees of a function or an endpoint, and how it is run. Resources and prompts are kinds of it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Tool {
    /// Matches `[a-zA-Z][a-zA-Z0-9_-]{0,63}`.
    pub name: String,
    /// A name for people.
    pub title: Option<String>,
    /// What it does, for the model.
    pub description: String,
    /// The version of this tool alone.
    pub version: Option<String>,
    /// Groups that it belongs to, for filters, search and permissions.
    pub tags: Vec<String>,
    /// What hosts are told about its effects.
    pub hints: Hints,
    /// Whether it is a tool, a resource or a prompt.
    pub kind: Kind,
    /// Its arguments, in the order in which they are shown.
    pub arguments: Vec<Argument>,
    /// The schema of arguments that are not named, if any are taken. They become members of the body.
    pub other_arguments: Option<Json>,
    /// What the arguments' schemas refer to.
    pub definitions: Definitions,
    /// A schema that is advertised and checked as it stands, instead of the portable one.
    pub input_schema: Option<Json>,
    /// Its entry as another server lists it, which is what a catalogue saves and `check` looks at.
    pub listed_as: Option<Json>,
    /// What it returns, if that is known.
    pub returns: Option<Returns>,
    /// Where its calls go, if they are forwarded.
    pub endpoint: Option<Endpoint>,
    /// Its own deadline.
    pub timeout: Option<Duration>,
    /// Whether a person must approve each call.
    pub confirm: bool,
    /// Whether it runs as a task.
    pub task: TaskMode,
    /// The scopes that a caller needs, all of them.
    pub scopes: Vec<String>,
    /// How many of its calls may run at once.
    pub concurrency: Option<usize>,
    /// How often it may be called.
    pub rate: Option<Rate>,
    /// How long a client may keep a resource's content.
    pub cache: Option<Duration>,
    /// Where it was declared, such as `shop.toml:4`, for errors about it.
    pub declared_at: Option<String>,
    pub(crate) handler: Option<Handler>,
    /// The shared state that its function takes.
    pub(crate) needs: Vec<(TypeId, &'static str)>,
    /// Whether its results come from an upstream, and so may be cut to the budget.
    pub(crate) is_forwarded: bool,
    /// Whether its function has the context, through which it can log.
    pub(crate) may_log: bool,
    /// Whether the runtime has added it, for every caller.
    pub(crate) is_built_in: bool,
    /// Shows the request that a call would send.
    pub(crate) preview: Option<Preview>,
    /// A mistake in its declaration, which stops start-up.
    pub(crate) flaw: Option<String>,
}

pub(crate) type Outcome = Result<Output, ToolError>;
pub(crate) type Preview = Arc<dyn Fn(&Object) -> Result<String, ToolError> + Send + Sync>;
pub(crate) type Handler = Arc<dyn Fn(Context, Object) -> BoxFuture<'static, Outcome> + Send + Sync>;

/// How a client reaches a [`Tool`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// Through `tools/call`.
    #[default]
    Tool,
    /// Through `resources/read`.
    Resource {
        /// A URI, or a template whose placeholders are the arguments.
        uri: String,
        /// The media type of its content.
        mime_type: Option<String>,
    },
    /// Through `prompts/get`.
    Prompt,
}

/// The schema of what a tool returns.
#[derive(Clone, Debug)]
pub struct Returns {
    /// The faithful schema.
    pub schema: Json,
    /// What it refers to.
    pub definitions: Definitions,
    /// Whether clients get it as the `outputSchema`, and so reject results that depart from it.
    pub is_advertised: bool,
}

impl Returns {
    /// Its outermost level.
    pub fn shape(&self) -> Shape<'_> {
        Shape::of(&self.schema, &self.definitions)
    }

    /// Whether results stand under `result`, because they need not be objects.
    pub(crate) fn is_wrapped(&self) -> bool {
        let shape = self.shape();
        shape.likely_types() != Types::OBJECT || shape.is_union()
    }
}

impl Tool {
    /// A tool without arguments. Give it an [`Endpoint`] or a [handler](Self::handled_by).
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), ..Self::default() }
    }

    /// Runs calls with `handler`, which gets the checked arguments.
    pub fn handled_by<F>(mut self, handler: impl Fn(Context, Object) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Output, ToolError>> + Send + 'static,
    {
        self.handler = Some(Arc::new(move |context, arguments| Box::pin(handler(context, arguments))));
        self
    }

    /// Takes its arguments from the members of a self-contained schema.
    pub fn take_arguments_from(&mut self, schema: &Json) {
        self.definitions = Definitions::within(schema);
        let shape = Shape::of(schema, &self.definitions);
        let (required, members) = (shape.required(), shape.joined_members());
        let members = members.into_iter().filter(|(name, _)| is_argument_name(name));
        let argument = |(name, schema): (&str, Json)| Argument {
            required: required.contains(&name),
            ..Argument::new(name, schema)
        };
        self.arguments = members.map(argument).collect();
        self.other_arguments = shape.get("additionalProperties").filter(|others| **others != false.into()).cloned();
    }

    /// The argument called `name`.
    pub fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.name == name)
    }

    /// The arguments that a model may give.
    pub fn offered(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.is_offered())
    }

    /// Whether it is known to change nothing.
    pub fn is_read_only(&self) -> bool {
        self.kind != Kind::Tool || self.effective_hints().read_only == Some(true)
    }

    /// The hints as they are advertised: those that were set, and for the rest what the method implies.
    pub fn effective_hints(&self) -> Hints {
        let stated = self.hints;
        let implied = self.endpoint.as_ref().map(|endpoint| endpoint.hints(&self.name)).unwrap_or_default();
        let read_only = stated.read_only.or(stated.destructive.filter(|is| *is).map(|_| false)).or(implied.read_only);
        // Overriding whether it writes also voids what the method says about the kind of write.
        let implied = if read_only == implied.read_only { implied } else { Hints::default() };
        Hints {
            read_only,
            destructive: stated.destructive.or(implied.destructive),
            idempotent: stated.idempotent.or(implied.idempotent),
            open_world: stated.open_world,
        }
    }

    /// `read`, `write` or `destructive`, or else `resource` or `prompt`.
    pub fn effect(&self) -> &'static str {
        match self.kind {
            Kind::Resource { .. } => "resource",
            Kind::Prompt => "prompt",
            Kind::Tool if self.is_read_only() => "read",
            Kind::Tool if self.effective_hints().destructive == Some(true) => "destructive",
            Kind::Tool => "write",
        }
    }

    /// Puts `prefix` before its name. A name that gets too long ends in a hash instead.
    pub fn add_prefix(&mut self, prefix: &str) {
        if prefix.is_empty() {
            return;
        }
        // What the name says of its effect must not change with it.
        let Hints { read_only, destructive, .. } = self.effective_hints();
        self.name = fit_name(format!("{prefix}{}", self.name));
        if (read_only, destructive) != (self.effective_hints().read_only, self.effective_hints().destructive) {
            (self.hints.read_only, self.hints.destructive) = (read_only, destructive);
        }
    }

    /// What a call with checked `arguments` would do, for a person: its request, or else those arguments.
    pub(crate) fn show(&self, arguments: &Object) -> Result<String, ToolError> {
        if let Some(preview) = &self.preview {
            return preview(arguments);
        }
        let mut shown = arguments.clone();
        shown.retain(|name, _| self.argument(name).is_none_or(Argument::is_offered));
        Ok(format!("{:#}", Json::Object(shown)))
    }

    /// Decides where each argument goes that has not said so, and what null means there.
    pub fn place_arguments(&mut self) {
        let Some(endpoint) = &self.endpoint else { return };
        for argument in &mut self.arguments {
            let wire_name = argument.binding.name.get_or_insert_with(|| argument.name.clone());
            let place = *argument
                .binding
                .place
                .get_or_insert_with(|| endpoint.default_place(wire_name, argument.binding.is_file));
            argument.null = endpoint.null_rule(place).unwrap_or(argument.null);
        }
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Tool").field("name", &self.name).finish_non_exhaustive()
    }
}
