//! From declared tools to registered ones.

use std::sync::Arc;

use crate::Error;
use crate::policy::{Entry, Gate, Registry};
#[cfg(feature = "rest")]
use crate::rest::{Upstream, attach};
use crate::tool::{Environment, Tool};

type Selector = Arc<dyn Fn(&mut Tool) -> bool + Send + Sync>;

/// Tools that were added together.
#[derive(Clone)]
pub(crate) struct Group {
    #[cfg(feature = "rest")]
    pub upstream: Option<Upstream>,
    pub tools: Vec<Tool>,
}

/// What applies to every tool, whenever it is added.
#[derive(Clone, Default)]
pub(crate) struct Setup {
    pub environment: Environment,
    pub selectors: Vec<Selector>,
    /// `read_result`, and with search the tools for that.
    pub built_in: Vec<Arc<Entry>>,
    pub trace: bool,
}

impl Group {
    pub fn local(tools: impl IntoIterator<Item = Tool>) -> Self {
        Self {
            #[cfg(feature = "rest")]
            upstream: None,
            tools: tools.into_iter().collect(),
        }
    }

    #[cfg(feature = "rest")]
    pub fn pinned_secrets(&self) -> impl Iterator<Item = crate::Secret> {
        let pinned =
            self.tools.iter().flat_map(|tool| &tool.arguments).filter(|argument| argument.is_pinned_credential());
        pinned.filter_map(|argument| argument.pinned.as_ref()?.as_str()).map(Into::into)
    }

    pub fn check_ready(&self) -> Result<(), Error> {
        #[cfg(feature = "rest")]
        if let Some(upstream) = &self.upstream {
            self.tools
                .iter()
                .filter_map(|tool| tool.endpoint.as_ref())
                .try_for_each(|endpoint| upstream.base_for(endpoint).map(drop))?;
            upstream.check_ready()?;
            self.pinned_secrets().try_for_each(|secret| secret.reveal().map(drop))?;
        }
        Ok(())
    }
}

impl Setup {
    /// Adjusts `tool`, and tells whether it is kept.
    pub fn select(&self, tool: &mut Tool) -> bool {
        self.selectors.iter().all(|select| select(tool))
    }

    pub fn register(&self, group: Group, registry: &mut Registry) -> Result<(), Error> {
        let (environment, gate, join) = self.surroundings(&group);
        for mut tool in group.tools {
            if !self.select(&mut tool) {
                continue;
            }
            let place = format!(
                "{}tool `{}`",
                tool.declared_at.as_ref().map(|place| format!("{place}: ")).unwrap_or_default(),
                tool.name
            );
            let entry = join(tool).and_then(|tool| Entry::new(tool, Arc::clone(&environment), gate.clone()));
            registry.add(Arc::new(entry.map_err(|error| error.at(place))?))?;
        }
        Ok(())
    }

    /// Built-in tools stand last, however the others were added.
    pub fn add_built_in(&self, registry: &mut Registry) -> Result<(), Error> {
        registry.tools.retain(|_, entry| !entry.tool.is_built_in);
        let can_be_cut = self.environment.limits.result_budget.is_some()
            && registry.tools.values().any(|entry| entry.tool.is_forwarded);
        let is_idle = |entry: &Entry| {
            !can_be_cut
                && entry.tool.name == "read_result"
                && (self.built_in.len() == 1 || registry.tools.contains_key("read_result"))
        };
        let wanted: Vec<_> = self.built_in.iter().filter(|entry| !is_idle(entry)).cloned().collect();
        wanted.into_iter().try_for_each(|entry| registry.add(entry))
    }

    /// The environment of a group's tools, the gate that they share, and what joins each to its upstream.
    fn surroundings(&self, group: &Group) -> (Arc<Environment>, Option<Arc<Gate>>, Box<Join>) {
        #[cfg(feature = "rest")]
        if let Some(upstream) = &group.upstream {
            let (upstream, mut environment) =
                (upstream.clone().in_server(&self.environment.limits, self.trace), self.environment.clone());
            environment.states.insert(std::any::TypeId::of::<Upstream>(), Arc::new(upstream.clone()));
            let (rate, concurrency) = upstream.load_limits();
            let gate = Gate::new(format!("the upstream {}", upstream.name()), rate, Some(concurrency));
            return (Arc::new(environment), Some(Arc::new(gate)), Box::new(move |tool| attach(tool, &upstream)));
        }
        let _ = group;
        (Arc::new(self.environment.clone()), None, Box::new(Ok))
    }
}

type Join = dyn Fn(Tool) -> Result<Tool, Error>;
