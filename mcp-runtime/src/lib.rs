//! Rust functions and REST endpoints as [Model Context Protocol](https://modelcontextprotocol.io) tools.
//!
//! ```
//! use mcp_runtime::{Server, mcp_tool, tools};
//!
//! /// Add two numbers.
//! #[mcp_tool(read_only)]
//! fn add(a: i64, b: i64) -> i64 {
//!     a + b
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let service = Server::new("calculator", "1.0.0").tools(tools![add]).start()?;
//! let sum = service.client().call("add", mcp_runtime::json!({"a": 2, "b": 3})).await?;
//! assert_eq!(sum.value::<i64>()?, 5);
//! # Ok(()) }
//! ```
//!
//! Start at [`macro@mcp_tool`] and [`Server`].
//!
//! | feature | what it adds | default |
//! |---|---|---|
//! | `cli` | `Server::run` and its command line; turns on the next three | yes |
//! | `http` | the Streamable HTTP transport | yes |
//! | `rest` | `Upstream`, for forwarding | yes |
//! | `search` | `Server::search`, which lists a few tools for finding and calling the others | yes |
//! | `jwt` | `Issuer`, for the tokens of an OAuth 2.1 issuer | no |
//! | `redis` | `Server::store`, for replicas | no |
//! | `telemetry` | Prometheus metrics and OpenTelemetry spans | no |

// Much that is private has its only users behind a feature.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[doc(hidden)]
pub mod address;
#[cfg(feature = "http")]
mod catalog;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod digest;
mod error;
mod expiring;
pub mod json;
mod limits;
mod origin;
mod policy;
mod protocol;
mod random;
#[cfg(feature = "rest")]
pub mod rest;
#[cfg(feature = "search")]
mod search;
#[cfg(any(feature = "http", feature = "rest"))]
mod secret;
mod server;
mod telemetry;
#[doc(hidden)]
pub mod text;
pub mod tool;
mod transport;

pub use error::Error;
pub use json::Json;
pub use limits::{Limits, parse_duration};
/// Makes a prompt of a function, which returns text, a [`Message`] or several. It takes the settings of
/// [`macro@mcp_tool`] that need no route.
pub use mcp_runtime_macros::mcp_prompt;
/// Makes a resource of a function, or of a `get` route. `uri = "…"` is its URI, or a template whose placeholders
/// are its parameters; `mime_type` and `cache` are optional. Returning `None` means that it does not exist.
pub use mcp_runtime_macros::mcp_resource;
/// Makes a tool of a function, which keeps its signature, or of a route.
///
/// Doc comments are the descriptions, and the parameters give the input schema. A function without a body
/// forwards to an upstream, and becomes a client function that takes the `&Upstream` first.
///
/// | on the function | |
/// |---|---|
/// | `name`, `title`, `description`, `version`, `tags = […]` | what clients are told |
/// | `read_only`, `destructive`, `idempotent`, `open_world` | hints |
/// | `timeout = "5s"`, `confirm`, `task`, `scopes = […]`, `rate = "10/s"`, `concurrency = 4` | policy |
/// | `get`, `post`, `put`, `patch`, `delete`, `head`, `options`, `query = "/route/{id}"` | the route |
/// | `fields`, `response_headers`, `envelope(…)`, `paging(…)`, `poll(…)`, `idempotency_key` | the reply |
///
/// | on a parameter | |
/// |---|---|
/// | `#[schemars(…)]` | constraints, advertised and enforced |
/// | `#[arg(default = …)]`, `#[arg(value = …)]` | a default; a value that the model never sees |
/// | `#[arg(state)]` | shared state, from [`Server::state`] |
/// | `#[arg(rename = "…")]`, `#[arg(flatten)]` | another name; a struct's fields as arguments |
/// | `#[arg(query)]`, `header`, `cookie`, `body`, `form`, `file` | its place in a request |
pub use mcp_runtime_macros::mcp_tool;
/// Gives an `impl` or an inline `mod` a function `mcp_tools`, which lists its annotated functions.
/// For an `impl` it takes the value whose methods are called.
pub use mcp_runtime_macros::mcp_tools;
/// Lists annotated functions, each by the path at which it is defined: `tools![a, module::b]`.
pub use mcp_runtime_macros::tools;
pub use origin::{Finding, Origin};
pub use policy::{CallRecord, Span};
#[cfg(feature = "rest")]
pub use rest::{Auth, Upstream};
#[cfg(any(feature = "http", feature = "rest"))]
pub use secret::Secret;
pub use serde_json::json;
#[cfg(feature = "rest")]
pub use server::Selection;
#[cfg(all(feature = "http", feature = "rest"))]
pub use server::ServerSettings;
pub use server::{Live, Server};
pub use telemetry::LogFormat;
#[cfg(feature = "telemetry")]
pub use telemetry::Metrics;
pub use tool::{Answer, Caller, Content, Context, ErrorKind, File, LogLevel, Message, Output, Tool, ToolError};
#[cfg(feature = "jwt")]
pub use transport::http::Issuer;
#[cfg(feature = "http")]
pub use transport::http::Token;
pub use transport::{CallResult, Client, Service};
pub use {schemars, serde};

#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "rest")]
    pub use crate::rest::Declared;
    pub use crate::tool::function::choices::{self, Probe};
    pub use crate::tool::function::{Builder, forwarded, parameter, to_json};
}

/// Nothing here is left half-changed by a panic, so a poisoned lock is as good as any.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
