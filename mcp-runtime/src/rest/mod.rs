//! Forwarding: one request builder and one reply reader, for declared, imported and manifest tools alike.

mod auth;
mod body;
mod client_function;
mod connection;
mod declaration;
mod download;
mod exchange;
mod failure;
mod forward;
mod grant;
mod incoming;
mod paging;
mod plan;
mod poll;
mod reach;
mod redact;
mod reply;
mod request;
mod stream;
mod style;
mod upstream;
mod xml;

pub use auth::{Auth, CallerHeader, Login, OAuth, Scheme};
#[doc(hidden)]
pub use client_function::Declared;
pub(crate) use forward::attach;
pub use plan::is_reserved_header;
pub use upstream::Upstream;

use crate::Secret;
pub use crate::text::is_secret_name;
