//! Puts a server together.

mod live;
#[cfg(feature = "rest")]
mod selection;
#[cfg(all(feature = "http", feature = "rest"))]
mod settings;
mod setup;

use std::any::TypeId;
use std::sync::Arc;

pub use live::Live;
#[cfg(feature = "rest")]
pub use selection::Selection;
#[cfg(all(feature = "http", feature = "rest"))]
pub use settings::ServerSettings;
pub(crate) use setup::Group;
use setup::Setup;

use crate::policy::{CallRecord, Gate, Observer, Policy, Sealer};
use crate::protocol::Core;
#[cfg(feature = "rest")]
use crate::rest::Upstream;
use crate::tool::{Rate, Tool};
use crate::{Error, Limits, Origin, Service};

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
    pub(crate) observers: Vec<Observer>,
    pub(crate) has_traces: bool,
    pub(crate) sealing_key: Option<String>,
    caller_rate: Option<Rate>,
    caller_concurrency: Option<usize>,
    #[cfg(feature = "http")]
    pub(crate) http: crate::transport::http::Settings,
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
            observers: Vec::new(),
            has_traces: false,
            sealing_key: None,
            caller_rate: None,
            caller_concurrency: None,
            #[cfg(feature = "http")]
            http: Default::default(),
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

    /// Changes its limits.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.setup.environment.limits);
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

    /// Tells `observer` of each call that has ended.
    pub fn observe(mut self, observer: impl Fn(&CallRecord<'_>) + Send + Sync + 'static) -> Self {
        self.observers.push(Arc::new(observer));
        self
    }

    /// Writes every raw message and upstream exchange to stderr, with credentials masked.
    pub fn trace(mut self) -> Self {
        self.setup.trace = true;
        self
    }

    /// Takes requests for `url`'s host, beside those for this machine's own names.
    #[cfg(feature = "http")]
    pub fn public_url(mut self, url: &str) -> Result<Self, Error> {
        self.http.add_public_url(url)?;
        Ok(self)
    }

    /// Takes requests from web pages of `origin`, such as `https://app.example`.
    #[cfg(feature = "http")]
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.http.guard.origins.push(origin.trim_end_matches('/').into());
        self
    }

    /// Lets it listen beyond this machine without inbound authentication, so that anyone who reaches it may call.
    #[cfg(feature = "http")]
    pub fn no_auth(mut self) -> Self {
        self.http.is_open = true;
        self
    }

    /// A handle for changing the server while it runs. Asking for one makes it offer change notifications.
    pub fn live(&self) -> Live {
        self.live.announce();
        self.live.clone()
    }

    /// Checks the tools, reads the credentials, and gives the service that transports serve.
    pub fn start(self) -> Result<Service, Error> {
        self.groups.iter().try_for_each(Group::check_ready)?;
        self.start_without_credentials()
    }

    /// Enough for listing the tools, or for showing a request.
    pub(crate) fn start_without_credentials(self) -> Result<Service, Error> {
        let limits = self.setup.environment.limits.clone();
        let policy = Arc::new(Policy {
            store: self.setup.store.clone(),
            server_gate: Gate::new("this server".into(), None, Some(limits.calls)),
            caller_gate: Gate::new("each caller".into(), self.caller_rate, self.caller_concurrency),
            observers: self.observers,
            has_traces: self.has_traces,
        });
        let trace = self.setup.trace;
        self.live.begin(self.setup, self.groups)?;
        let core = Core {
            name: self.name,
            version: self.version,
            instructions: self.instructions,
            limits,
            shelf: self.live.shelf(),
            is_live: self.live.is_announced(),
            lists_only_built_in: false,
            policy,
            sealer: Sealer::new(self.sealing_key.as_deref()),
            sessions: Default::default(),
            trace,
        };
        Ok(Service {
            core: Arc::new(core),
            #[cfg(feature = "http")]
            http: Arc::new(self.http),
            closing: tokio::sync::watch::Sender::new(false),
        })
    }
}
