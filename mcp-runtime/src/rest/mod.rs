//! Forwarding: one request builder and one reply reader, for declared, imported and manifest tools alike.

mod auth;
mod body;
mod client_function;
mod connection;
mod download;
mod exchange;
mod failure;
mod forward;
mod grant;
mod paging;
mod plan;
mod poll;
mod redact;
mod reply;
mod request;
mod secret;
mod stream;
mod style;
mod upstream;
mod xml;

pub use auth::{Auth, CallerHeader, Login, OAuth, Scheme};
#[doc(hidden)]
pub use client_function::Declared;
pub(crate) use forward::attach;
pub use plan::is_reserved_header;
pub use secret::Secret;
pub use upstream::Upstream;

pub use crate::text::is_secret_name;
