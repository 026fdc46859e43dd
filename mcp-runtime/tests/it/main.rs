//! All tests of the runtime, in one binary because linking is slow.

mod arguments;
mod calls;
mod compile_errors;
mod forwarding;
mod http;
mod macros;
mod properties;
mod protocol;
mod support;
