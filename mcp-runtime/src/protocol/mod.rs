//! MCP itself, without I/O: text in, text out. The two eras differ only in [`era`] and in how a question is asked.

mod completion;
mod dispatch;
mod drive;
mod era;
mod headers;
mod listen;
mod lists;
mod lookup;
mod message;
mod results;
mod rounds;
mod session;
mod tasks;

use std::sync::Arc;

pub(crate) use dispatch::{Action, Work};
pub use era::Revision;
pub(crate) use lookup::named;
pub(crate) use message::{Reply, RpcError};
pub(crate) use results::push_block;
pub(crate) use session::{Session, Sessions};
use tokio::sync::{mpsc, watch};

use crate::Limits;
use crate::policy::{Policy, Sealer, Shelf};
use crate::tool::Caller;

/// All that a server needs to answer messages.
pub(crate) struct Core {
    pub name: String,
    pub version: String,
    /// The two as JSON, since every stateless result repeats them.
    pub info: String,
    pub instructions: Option<String>,
    pub limits: Limits,
    pub shelf: Arc<Shelf>,
    pub liveness: Liveness,
    /// Each running task holds a receiver of it.
    pub tasks: watch::Sender<()>,
    /// Whether only the built-in tools are listed, through which the others are found.
    pub lists_only_built_in: bool,
    pub policy: Arc<Policy>,
    pub sealer: Sealer,
    pub sessions: Sessions,
    pub trace: bool,
}

/// What can change while a server runs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Liveness {
    #[default]
    Fixed,
    /// The lists that it has, now and then.
    Reloadable,
    /// Anything, at any time.
    Live,
}

/// Where a message came from, and the way back.
#[derive(Clone)]
pub(crate) struct Peer {
    pub caller: Caller,
    pub session: Session,
    /// For what precedes a reply. It is bounded, so a client that does not read holds its own calls up.
    pub outbox: mpsc::Sender<String>,
    /// Turns true when no more messages will come, which ends whatever waits for one.
    pub closing: watch::Receiver<bool>,
}

impl Peer {
    async fn closed(&self) {
        let mut closing = self.closing.clone();
        tokio::select! {
            _ = closing.wait_for(|is_closing| *is_closing) => {}
            () = self.outbox.closed() => {}
        }
    }
}

impl Core {
    pub fn can_change(&self) -> bool {
        self.liveness > Liveness::Fixed
    }

    pub fn trace(&self, direction: &str, message: &[u8]) {
        if self.trace {
            crate::text::note(format_args!("{direction} {}", String::from_utf8_lossy(message).trim_end()));
        }
    }
}
