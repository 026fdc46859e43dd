//! What the code that the macros generate calls. None of it is public API.

#![allow(missing_docs)]

mod blocking;
mod builder;
pub mod choices;
mod parameter;

pub(crate) use blocking::Blocking;
pub use builder::{Builder, to_json};
pub use parameter::{Invocation, Reader, Slot, State, forwarded, parameter};
