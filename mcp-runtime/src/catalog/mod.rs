//! What a server offers, written for other readers: model vendors, frameworks, people and CI.
//! None of it needs a credential or touches an upstream.

mod capabilities;
#[cfg(feature = "cli")]
mod check;
#[cfg(feature = "cli")]
pub(crate) mod diff;
mod feeds;
#[cfg(feature = "cli")]
pub(crate) mod generate;
#[cfg(feature = "cli")]
mod markdown;
pub(crate) mod page;
#[cfg(feature = "cli")]
pub(crate) mod saved;
#[cfg(feature = "cli")]
mod strict;
#[cfg(feature = "cli")]
mod vendors;

use std::sync::Arc;

#[cfg(feature = "cli")]
pub(crate) use check::{MANY_TOOLS, warning};

use crate::json::{Json, Raw};
use crate::policy::{Entry, Registry};
use crate::protocol::Core;
use crate::tool::Caller;

/// A server as one caller sees it.
pub(crate) struct Catalog<'a> {
    core: &'a Core,
    registry: Arc<Registry>,
    caller: Caller,
}

impl<'a> Catalog<'a> {
    pub fn of(core: &'a Core, caller: Caller) -> Self {
        Self { core, registry: core.shelf.current(), caller }
    }

    /// The server's own tools, without those that the runtime adds.
    pub fn tools(&self) -> impl Iterator<Item = &Entry> {
        self.visible().filter(|entry| !entry.tool.is_built_in)
    }

    /// The tools that a model is shown.
    pub fn listed(&self) -> impl Iterator<Item = &Entry> {
        self.visible().filter(|entry| entry.tool.is_built_in || !self.core.lists_only_built_in)
    }

    /// Resources and prompts.
    pub fn others(&self) -> impl Iterator<Item = &Entry> {
        self.registry.resources.values().chain(self.registry.prompts.values()).map(|entry| &**entry)
    }

    fn visible(&self) -> impl Iterator<Item = &Entry> {
        self.registry.tools.values().map(|entry| &**entry).filter(|entry| self.caller.may_use(&entry.tool))
    }
}

fn definition(entry: &Entry) -> Json {
    Raw::trusted(entry.definition()).to_json()
}
