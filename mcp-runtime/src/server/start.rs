//! From a server as it was put together to one that runs.

use std::sync::Arc;

use super::Server;
use super::setup::Group;
use crate::json::Json;
use crate::policy::{Entry, Gate, Policy, Sealer, Store, read_result};
use crate::protocol::Core;
use crate::{Error, Service};

impl Server {
    /// Checks the tools, reads the credentials, and gives the service that transports serve.
    pub fn start(mut self) -> Result<Service, Error> {
        self.check_ready()?;
        let (store, sealer) = (self.open_store()?, Sealer::new(self.shared_key()?.as_deref()));
        self.assemble(store, sealer)
    }

    /// Enough for listing the tools, or for showing a request.
    pub(crate) fn start_without_credentials(self) -> Result<Service, Error> {
        self.assemble(Store::default(), Sealer::new(None))
    }

    pub(crate) fn check_ready(&mut self) -> Result<(), Error> {
        self.groups.iter().try_for_each(Group::check_ready)?;
        if self.caller_concurrency == Some(0) {
            return Err(Error::new("a caller concurrency of 0 would refuse every call: give at least 1"));
        }
        #[cfg(all(feature = "http", feature = "rest"))]
        self.exposure
            .access
            .caller_headers
            .extend(self.groups.iter().flat_map(|group| &group.upstream).flat_map(crate::Upstream::caller_headers));
        #[cfg(feature = "http")]
        self.exposure.prepare()?;
        Ok(())
    }

    fn open_store(&self) -> Result<Store, Error> {
        #[cfg(feature = "redis")]
        if let Some(url) = &self.store {
            if self.sealing_key.is_none() {
                crate::text::note(
                    "warning: without a shared --sealing-key, one replica refuses the approvals that another has asked for",
                );
            }
            // Servers that only happen to have one name must not share what they store.
            let key = self.shared_key()?.map(|key| crate::tool::short_hash(&format!("namespace {key}")));
            return Store::in_redis(&url.reveal()?, &format!("{}:{}", self.name, key.unwrap_or_default()));
        }
        Ok(Store::default())
    }

    fn shared_key(&self) -> Result<Option<String>, Error> {
        #[cfg(feature = "http")]
        if let Some(key) = &self.sealing_key {
            let key = Some(key.reveal()?).filter(|key| key.len() >= 32);
            return key
                .map(Some)
                .ok_or_else(|| Error::new("the sealing key could be guessed: give it at least 32 characters"));
        }
        Ok(None)
    }

    /// What a reload leaves as it was.
    #[cfg(feature = "cli")]
    pub(crate) fn fixed_settings(&self) -> impl PartialEq + Send + use<> {
        #[cfg(feature = "redis")]
        let store = self.store.clone();
        #[cfg(not(feature = "redis"))]
        let store = ();
        let of_callers = (self.caller_rate, self.caller_concurrency);
        (
            self.setup.environment.limits.clone(),
            of_callers,
            self.outlets.clone(),
            self.has_search,
            self.instructions.clone(),
            self.sealing_key.clone(),
            store,
        )
    }

    fn assemble(mut self, store: Store, sealer: Sealer) -> Result<Service, Error> {
        let (limits, trace, shelf) = (self.setup.environment.limits.clone(), self.setup.trace, self.live.shelf());
        let environment = Arc::new(self.setup.environment.clone());
        self.setup.built_in = vec![Arc::new(Entry::new(read_result(store.clone()), Arc::clone(&environment), None)?)];
        #[cfg(feature = "search")]
        if self.has_search {
            self.setup.built_in.extend(crate::search::entries(&shelf, &self.name, &environment)?);
        }
        let policy = Arc::new(Policy {
            store,
            server_gate: Gate::new("this server".into(), None, Some(limits.calls)),
            caller_gate: Gate::new("each caller".into(), self.caller_rate, self.caller_concurrency),
            stream_gate: Gate::new("each caller's streams".into(), None, Some(limits.streams)),
            observers: self.observers.of_calls,
            refusal_observers: self.observers.of_refusals,
            has_traces: self.observers.has_traces,
        });
        self.live.begin(self.setup, self.groups)?;
        let core = Core {
            info: Json::object([("name", (&self.name).into()), ("version", (&self.version).into())]).to_text(),
            name: self.name,
            version: self.version,
            instructions: self.instructions,
            limits,
            shelf,
            liveness: self.live.liveness(),
            tasks: Default::default(),
            lists_only_built_in: self.has_search,
            policy,
            sealer,
            sessions: Default::default(),
            trace,
        };
        Ok(Service {
            core: Arc::new(core),
            #[cfg(feature = "http")]
            exposure: Arc::new(Arc::new(self.exposure).into()),
            closing: tokio::sync::watch::Sender::new(false),
        })
    }
}
