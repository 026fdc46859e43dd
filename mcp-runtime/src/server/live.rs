use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::{Group, Setup};
use crate::Error;
use crate::policy::{Change, Registry, Shelf};
use crate::tool::Tool;

/// Changes a running server, and tells its clients. Get it from [`Server::live`](super::Server::live).
#[derive(Clone, Default)]
pub struct Live(Arc<Shared>);

#[derive(Default)]
struct Shared {
    shelf: Arc<Shelf>,
    setup: OnceLock<Setup>,
    is_announced: AtomicBool,
}

impl Live {
    /// Adds tools, resources or prompts: all of them or, after an error, none.
    pub fn add(&self, tools: impl IntoIterator<Item = Tool>) -> Result<(), Error> {
        self.register(vec![Group::local(tools)], false)
    }

    /// Adds tools whose routes lead to `upstream`.
    #[cfg(feature = "rest")]
    pub fn forward(&self, upstream: crate::Upstream, tools: impl IntoIterator<Item = Tool>) -> Result<(), Error> {
        let group = Group { upstream: Some(upstream), ..Group::local(tools) };
        group.check_ready()?;
        self.register(vec![group], false)
    }

    /// Removes what has this name, and tells whether there was any. Calls in flight go on.
    pub fn remove(&self, name: &str) -> bool {
        self.0.shelf.change(|registry| Ok(registry.remove(name))).unwrap_or_default()
    }

    /// Tells the subscribers of a resource that its content has changed.
    pub fn resource_updated(&self, uri: impl Into<String>) {
        let _ = self.0.shelf.changes.send(Change::Resource(uri.into()));
    }

    /// `replaces`: whether all that was there goes, in the same step.
    pub(crate) fn register(&self, groups: Vec<Group>, replaces: bool) -> Result<(), Error> {
        let setup = self
            .0
            .setup
            .get()
            .ok_or_else(|| Error::new("the server has not started yet: add these with `Server::tools`"))?;
        self.0.shelf.change(|registry| {
            if replaces {
                *registry = Registry::default();
            }
            groups.into_iter().try_for_each(|group| setup.register(group, registry))
        })
    }

    pub(super) fn begin(&self, setup: Setup, groups: Vec<Group>) -> Result<(), Error> {
        self.0.setup.set(setup).map_err(|_| Error::new("this server has been started before"))?;
        self.register(groups, false)
    }

    pub(super) fn shelf(&self) -> Arc<Shelf> {
        Arc::clone(&self.0.shelf)
    }

    pub(super) fn announce(&self) {
        self.0.is_announced.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_announced(&self) -> bool {
        self.0.is_announced.load(Ordering::Relaxed)
    }
}
