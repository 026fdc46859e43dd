//! What the code that the macros generate calls. None of it is public API.

#![allow(missing_docs)]

mod builder;
pub mod choices;
mod parameter;

pub use builder::{Builder, to_json};
pub use parameter::{Invocation, Reader, Slot, State, forwarded, parameter};
