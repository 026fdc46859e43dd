use std::sync::{Arc, Mutex};

use super::{Group, Setup};
use crate::policy::{Change, Registry, Shelf};
use crate::protocol::Liveness;
use crate::tool::Tool;
use crate::{Error, lock};

/// Changes a running server, and tells its clients. Get it from [`Server::live`](super::Server::live).
#[derive(Clone, Default)]
pub struct Live(Arc<Shared>);

#[derive(Default)]
struct Shared {
    shelf: Arc<Shelf>,
    /// `None` until the server has started.
    setup: Mutex<Option<Setup>>,
    liveness: Mutex<Liveness>,
}

impl Live {
    /// Adds tools, resources or prompts: all of them or, after an error, none.
    pub fn add(&self, tools: impl IntoIterator<Item = Tool>) -> Result<(), Error> {
        self.extend(Group::local(tools))
    }

    /// Adds tools whose routes lead to `upstream`.
    #[cfg(feature = "rest")]
    pub fn forward(&self, upstream: crate::Upstream, tools: impl IntoIterator<Item = Tool>) -> Result<(), Error> {
        self.extend(Group { upstream: Some(upstream), ..Group::local(tools) })
    }

    /// Removes what has this name, and tells whether there was any. Calls in flight go on.
    pub fn remove(&self, name: &str) -> bool {
        self.0.shelf.change(|registry| Ok(registry.remove(name))).unwrap_or_default()
    }

    /// Tells the subscribers of a resource that its content has changed.
    pub fn resource_updated(&self, uri: impl Into<String>) {
        let _ = self.0.shelf.changes.send(Change::Resource(uri.into()));
    }

    fn extend(&self, group: Group) -> Result<(), Error> {
        group.check_ready()?;
        let setup = lock(&self.0.setup);
        let setup = setup
            .as_ref()
            .ok_or_else(|| Error::new("the server has not started yet: add these with `Server::tools`"))?;
        self.0.shelf.change(|registry| setup.register(group, registry).and_then(|()| setup.add_built_in(registry)))
    }

    pub(super) fn begin(&self, setup: Setup, groups: Vec<Group>) -> Result<(), Error> {
        if lock(&self.0.setup).is_some() {
            return Err(Error::new("this server has been started before"));
        }
        self.prepare(setup, groups).map(|(setup, registry)| self.install(setup, registry))
    }

    /// What would stand in place of all that is there, with the same built-in tools.
    pub(crate) fn prepare(&self, mut setup: Setup, groups: Vec<Group>) -> Result<(Setup, Registry), Error> {
        let mut registry = Registry::default();
        lock(&self.0.setup).iter().for_each(|current| setup.built_in.clone_from(&current.built_in));
        groups.into_iter().try_for_each(|group| setup.register(group, &mut registry))?;
        setup.add_built_in(&mut registry)?;
        Ok((setup, registry))
    }

    pub(crate) fn install(&self, setup: Setup, next: Registry) {
        *lock(&self.0.setup) = Some(setup);
        let _ = self.0.shelf.change(|registry| Ok(std::mem::replace(registry, next)));
    }

    pub(super) fn shelf(&self) -> Arc<Shelf> {
        Arc::clone(&self.0.shelf)
    }

    pub(crate) fn announce(&self, liveness: Liveness) {
        let mut current = lock(&self.0.liveness);
        *current = liveness.max(*current);
    }

    pub(super) fn liveness(&self) -> Liveness {
        *lock(&self.0.liveness)
    }
}
