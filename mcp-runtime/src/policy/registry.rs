//! The tools that are served, each prepared once.

use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexMap;
use tokio::sync::broadcast;

use super::Gate;
use crate::json::{Json, Object};
use crate::text::shorten;
use crate::tool::check::Checker;
use crate::tool::{Caller, Environment, ErrorKind, Kind, Outcome, Output, Returns, Tool, ToolError};
use crate::{Error, lock};

pub(crate) type Lead = dyn Fn(&Object, &Caller) -> Option<(Arc<Entry>, Object)> + Send + Sync;

pub(crate) struct Entry {
    pub tool: Tool,
    pub environment: Arc<Environment>,
    pub gate: Gate,
    /// Shared by the tools of one upstream.
    pub upstream_gate: Option<Arc<Gate>>,
    pub is_wrapped: bool,
    /// For a tool whose calls stand for calls of others: which, with what arguments.
    pub leads_to: Option<Box<Lead>>,
    // These wait for their first use: most of a large API's tools are never called.
    checker: OnceLock<Result<Checker, ToolError>>,
    output_checker: OnceLock<Option<Checker>>,
    definition: OnceLock<Box<str>>,
}

impl Entry {
    pub fn new(tool: Tool, environment: Arc<Environment>, upstream_gate: Option<Arc<Gate>>) -> Result<Self, Error> {
        tool.validate()?;
        if tool.handler.is_none() {
            return Err(Error::new("it has a route but no upstream: register it with `.forward(upstream, tools![…])`"));
        }
        if let Some((_, name)) = tool.needs.iter().find(|(id, _)| !environment.states.contains_key(id)) {
            let remedy =
                if name.ends_with("::Upstream") { "`.forward(upstream, tools![…])`" } else { "`.state(…)`" };
            return Err(Error::new(format!(
                "it takes a `{name}` as state, and the server has none: give it one with {remedy}"
            )));
        }
        let gate = Gate::new(format!("the tool `{}`", tool.name), tool.rate, tool.concurrency);
        let is_wrapped = tool.returns.as_ref().filter(|returns| returns.is_advertised).is_some_and(Returns::is_wrapped);
        Ok(Self {
            tool,
            environment,
            gate,
            upstream_gate,
            is_wrapped,
            leads_to: None,
            checker: OnceLock::new(),
            output_checker: OnceLock::new(),
            definition: OnceLock::new(),
        })
    }

    pub fn leading_to(
        self,
        lead: impl Fn(&Object, &Caller) -> Option<(Arc<Entry>, Object)> + Send + Sync + 'static,
    ) -> Self {
        Self { leads_to: Some(Box::new(lead)), ..self }
    }

    /// The tool that a call is really for, and its arguments.
    pub fn target(self: Arc<Self>, arguments: Object, caller: &Caller) -> (Arc<Self>, Object) {
        self.leads_to.as_ref().and_then(|lead| lead(&arguments, caller)).unwrap_or((self, arguments))
    }

    pub fn checker(&self) -> Result<&Checker, ToolError> {
        self.checker.get_or_init(|| Checker::new(&self.tool)).as_ref().map_err(ToolError::clone)
    }

    /// Clients reject a result that departs from the `outputSchema`. A Rust type cannot, but an upstream can.
    pub fn check_output(&self, output: Output) -> Outcome {
        let Some(checker) = self.output_checker.get_or_init(|| Checker::of_output(&self.tool)) else {
            return Ok(output);
        };
        let structured = output.structured().and_then(|pieces| pieces.concat().parse::<Json>().ok());
        if structured.is_some_and(|structured| checker.admits(&structured)) {
            return Ok(output);
        }
        let reply =
            shorten(&output.text(), self.environment.limits.result_budget.unwrap_or(usize::MAX) / 4).into_owned();
        let message =
            format!("The call has worked, so do not repeat it. But its reply departs from the output schema: {reply}");
        Err(ToolError::of_kind(ErrorKind::Upstream { status: Some(200) }, message))
    }

    pub fn definition(&self) -> &str {
        self.definition.get_or_init(|| self.tool.definition().into())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Registry {
    pub tools: IndexMap<String, Arc<Entry>>,
    /// By URI or template.
    pub resources: IndexMap<String, Arc<Entry>>,
    pub prompts: IndexMap<String, Arc<Entry>>,
}

impl Registry {
    /// Tools, resources and prompts.
    pub fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        [&self.tools, &self.resources, &self.prompts].into_iter().flat_map(IndexMap::values)
    }

    pub fn add(&mut self, entry: Arc<Entry>) -> Result<(), Error> {
        let (entries, kind, key) = match &entry.tool.kind {
            Kind::Tool => (&mut self.tools, "tools", &entry.tool.name),
            Kind::Resource { uri, .. } => (&mut self.resources, "resources", uri),
            Kind::Prompt => (&mut self.prompts, "prompts", &entry.tool.name),
        };
        if entries.contains_key(key) {
            return Err(Error::new(format!("two {kind} are called `{key}`: rename one, or give one API a prefix")));
        }
        entries.insert(key.clone(), Arc::clone(&entry));
        Ok(())
    }

    /// Tells whether there was anything of that name.
    pub fn remove(&mut self, name: &str) -> bool {
        let mut was_found = false;
        for entries in [&mut self.tools, &mut self.resources, &mut self.prompts] {
            let before = entries.len();
            entries.retain(|_, entry| entry.tool.name != name || entry.tool.is_built_in);
            was_found |= entries.len() < before;
        }
        was_found
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Tools,
    Resources,
    Prompts,
    Resource(String),
}

/// Holds the current [`Registry`]. A call keeps the entry that it started with.
pub(crate) struct Shelf {
    current: Mutex<Arc<Registry>>,
    changing: Mutex<()>,
    pub changes: broadcast::Sender<Change>,
}

impl Default for Shelf {
    fn default() -> Self {
        Self { current: Mutex::default(), changing: Mutex::default(), changes: broadcast::Sender::new(256) }
    }
}

impl Shelf {
    pub fn current(&self) -> Arc<Registry> {
        Arc::clone(&lock(&self.current))
    }

    /// Makes all of the change or, after an error, none of it. Clients hear of each list that differs.
    pub fn change<T>(&self, change: impl FnOnce(&mut Registry) -> Result<T, Error>) -> Result<T, Error> {
        // Calls go on while the lists are compared.
        let (_only_one, current) = (lock(&self.changing), self.current());
        let mut next = Registry::clone(&current);
        let result = change(&mut next)?;
        let lists = [
            (Change::Tools, &current.tools, &next.tools),
            (Change::Resources, &current.resources, &next.resources),
            (Change::Prompts, &current.prompts, &next.prompts),
        ];
        let is_same = |(old, new): (&Arc<Entry>, &Arc<Entry>)| {
            Arc::ptr_eq(old, new) || (old.tool.scopes == new.tool.scopes && old.definition() == new.definition())
        };
        let differing = lists
            .into_iter()
            .filter(|(_, old, new)| old.len() != new.len() || !old.values().zip(new.values()).all(is_same));
        let changes: Vec<Change> = differing.map(|(change, ..)| change).collect();
        *lock(&self.current) = Arc::new(next);
        changes.into_iter().for_each(|change| drop(self.changes.send(change)));
        Ok(result)
    }
}
