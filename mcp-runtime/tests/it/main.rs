//! All tests of the runtime, in one binary because linking is slow.

mod access;
mod arguments;
mod asking;
mod budget;
mod calls;
mod compile_errors;
mod credentials;
mod failures;
mod forwarding;
mod http;
mod macros;
mod offers;
mod paging;
mod properties;
mod protocol;
mod replies;
mod search;
mod support;
mod tasks;
