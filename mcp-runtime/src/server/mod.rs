//! Puts a server together.

#[cfg(feature = "http")]
mod access;
mod live;
mod observing;
#[cfg(feature = "rest")]
mod selection;
#[cfg(all(feature = "http", feature = "rest"))]
pub(crate) mod settings;
mod setup;
mod start;

use std::any::TypeId;
use std::sync::Arc;

pub use live::Live;
#[cfg(feature = "rest")]
pub use selection::Selection;
#[cfg(all(feature = "http", feature = "rest"))]
pub use settings::ServerSettings;
pub(crate) use setup::Group;
pub(crate) use setup::Setup;

use crate::limits::LONGEST;
use crate::protocol::Liveness;
#[cfg(feature = "rest")]
use crate::rest::Upstream;
use crate::tool::{Rate, Tool};
use crate::{Limits, Origin};

/// What a server offers, and under which rules. [`run`](Self::run) it, or [`start`](Self::start) it.
#[derive(Clone)]
#[must_use]
pub struct Server {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) instructions: Option<String>,
    pub(crate) groups: Vec<Group>,
    pub(crate) setup: Setup,
    pub(crate) origin: Origin,
    pub(crate) live: Live,
    pub(crate) observers: observing::Observers,
    has_search: bool,

    #[cfg(feature = "http")]
    sealing_key: Option<crate::Secret>,
    #[cfg(feature = "redis")]
    store: Option<crate::Secret>,
    caller_rate: Option<Rate>,
    caller_concurrency: Option<usize>,
    #[cfg(feature = "http")]
    pub(crate) exposure: crate::transport::http::Exposure,
    /// What is for `serve` to set up, not for a server itself.
    #[cfg(all(feature = "http", feature = "rest"))]
    pub(crate) outlets: settings::Outlets,
}

impl Server {
    /// A server with nothing in it. Clients are told its name and version.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            instructions: None,
            groups: Vec::new(),
            setup: Setup::default(),
            origin: Origin::default(),
            live: Live::default(),
            observers: Default::default(),
            has_search: false,

            #[cfg(feature = "http")]
            sealing_key: None,
            #[cfg(feature = "redis")]
            store: None,
            caller_rate: None,
            caller_concurrency: None,
            #[cfg(feature = "http")]
            exposure: Default::default(),
            #[cfg(all(feature = "http", feature = "rest"))]
            outlets: Default::default(),
        }
    }

    /// What a model should know about the server as a whole.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: Some(instructions.into()), ..self }
    }

    /// Adds tools, resources and prompts that run here.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.groups.push(Group::local(tools));
        self
    }

    /// Adds tools whose routes lead to `upstream`. Functions among them can take it as `#[arg(state)]`.
    #[cfg(feature = "rest")]
    pub fn forward(mut self, upstream: Upstream, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.groups.push(Group { upstream: Some(upstream), ..Group::local(tools) });
        self
    }

    /// Says where its tools were loaded from, for `check`, `config` and `--watch`.
    pub fn loaded_from(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// Shares `value` with every parameter of its type that is marked `#[arg(state)]`.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.setup.environment.states.insert(TypeId::of::<T>(), Arc::new(value));
        self
    }

    /// Passes every tool, also one that is added later, through `adjust`. One for which it is false is left out.
    pub fn select(mut self, adjust: impl Fn(&mut Tool) -> bool + Send + Sync + 'static) -> Self {
        self.setup.selectors.push(Arc::new(adjust));
        self
    }

    /// Lists `search_tools`, `describe_tool`, `call_read_tool` and `call_write_tool` in place of its own tools.
    #[cfg(feature = "search")]
    pub fn search(self) -> Self {
        Self { has_search: true, ..self }
    }

    /// Changes its limits. No time is longer than a year.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        let limits = &mut self.setup.environment.limits;
        change(limits);
        for time in [&mut limits.timeout, &mut limits.task_timeout, &mut limits.read_timeout] {
            *time = LONGEST.min(*time);
        }
        self
    }

    /// Limits how often each caller may call.
    pub fn caller_rate(self, rate: Rate) -> Self {
        Self { caller_rate: Some(rate), ..self }
    }

    /// Limits how many calls of one caller run at once.
    pub fn caller_concurrency(self, calls: usize) -> Self {
        Self { caller_concurrency: Some(calls), ..self }
    }

    /// Writes every raw message and upstream exchange to stderr, with credentials masked.
    pub fn trace(mut self) -> Self {
        self.setup.trace = true;
        self
    }

    /// Seals request state with this key, of at least 32 characters, so that any replica that has it can open it.
    #[cfg(feature = "http")]
    pub fn sealing_key(self, key: impl Into<crate::Secret>) -> Self {
        Self { sealing_key: Some(key.into()), ..self }
    }

    /// Keeps tasks, cut results, approvals and rate counts in the Redis or Valkey at this URL, for replicas to share.
    #[cfg(feature = "redis")]
    pub fn store(self, url: impl Into<crate::Secret>) -> Self {
        Self { store: Some(url.into()), ..self }
    }

    /// A handle for changing the server while it runs. Asking for one makes it offer change notifications.
    pub fn live(&self) -> Live {
        self.live.announce(Liveness::Live);
        self.live.clone()
    }
}

/// A misspelt tag would leave open what was to be closed, or hide what was to be served.
fn check_tag<'a>(tag: &str, tools: impl Iterator<Item = &'a Tool>) -> Result<(), crate::Error> {
    let tags: indexmap::IndexSet<&str> = tools.flat_map(|tool| &tool.tags).map(String::as_str).collect();
    if tags.iter().any(|known| known.eq_ignore_ascii_case(tag)) {
        return Ok(());
    }
    let (hint, known) = (crate::text::suggestion(tag, tags.iter().copied()), crate::text::listing(&tags, 40));
    Err(crate::Error::new(format!(
        "no tool has the tag `{tag}`.{hint} There are: {}",
        if known.is_empty() { "none" } else { &known }
    )))
}
