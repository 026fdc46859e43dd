//! What stands between a request and a tool, whichever way the request came: who may call, how often, with whose
//! approval, for how long, and how much comes back.

mod budget;
mod call;
mod cut;
mod gate;
mod observe;
mod registry;
mod seal;
mod store;

pub(crate) use budget::read_result;
pub(crate) use call::{Call, Policy, Step};
pub(crate) use gate::Gate;
pub use observe::{CallRecord, Span};
pub(crate) use observe::{Observer, RefusalObserver};
pub(crate) use registry::{Change, Entry, Registry, Shelf};
pub(crate) use seal::Sealer;
pub(crate) use store::{Section, Store};
