//! Carries messages between clients and the protocol layer.

mod client;
#[cfg(feature = "http")]
pub(crate) mod http;
mod stdio;

use std::sync::Arc;

pub use client::{CallResult, Client};
pub(crate) use stdio::{give_back_stdout, take_stdout};
use tokio::sync::watch;

use crate::protocol::Core;

/// A started [`Server`](crate::Server), ready for any transport. Clones are the same service.
#[derive(Clone)]
pub struct Service {
    pub(crate) core: Arc<Core>,
    #[cfg(feature = "http")]
    pub(crate) exposure: Arc<std::sync::Mutex<Arc<http::Exposure>>>,
    pub(crate) closing: watch::Sender<bool>,
}

impl Service {
    /// Makes its transports take no more requests, finish those in flight, and return.
    pub fn shut_down(&self) {
        self.closing.send_replace(true);
    }

    /// How long what is in flight is waited for.
    fn grace(&self) -> std::time::Duration {
        let own = self.core.shelf.current().tools.values().filter_map(|entry| entry.tool.timeout).max();
        self.core.limits.timeout.max(own.unwrap_or_default()) + std::time::Duration::from_secs(1)
    }
}
