use std::fmt;
use std::time::Duration;

use crate::json::Json;

/// Why a call failed. The model reads the message, so it should say what to do next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolError {
    kind: ErrorKind,
    message: String,
}

/// Whose failure a [`ToolError`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The function failed.
    Failed,
    /// The arguments are wrong, and nothing was done.
    Arguments,
    /// What was asked for does not exist.
    NotFound,
    /// The caller may not do this, or the person declined.
    Denied,
    /// A limit was reached, and nothing was done.
    Busy {
        /// When to try again.
        retry_after: Duration,
    },
    /// Something that this server needs is away for now.
    Unavailable,
    /// The deadline passed.
    Timeout,
    /// The upstream failed.
    Upstream {
        /// The status of its reply, if one came.
        status: Option<u16>,
    },
    /// The client gets a JSON-RPC error instead of a result.
    Protocol {
        /// The error's code.
        code: i32,
        /// The error's `data`.
        data: Option<Json>,
    },
}

impl ToolError {
    /// A failure of the function.
    pub fn new(message: impl fmt::Display) -> Self {
        Self::of_kind(ErrorKind::Failed, message)
    }

    /// A failure of any kind.
    pub fn of_kind(kind: ErrorKind, message: impl fmt::Display) -> Self {
        // The alternate form makes `anyhow` print its causes too.
        Self { kind, message: format!("{message:#}") }
    }

    /// A JSON-RPC error, which goes to the host and not to the model.
    pub fn protocol(code: i32, message: impl fmt::Display) -> Self {
        Self::of_kind(ErrorKind::Protocol { code, data: None }, message)
    }

    /// Whose failure it is.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    /// What the model reads.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn mistakes(mistakes: Vec<String>) -> Self {
        Self::of_kind(
            ErrorKind::Arguments,
            format!("Invalid arguments; nothing was done.\n- {}", mistakes.join("\n- ")),
        )
    }

    pub(crate) fn reworded(self, reword: impl FnOnce(&str) -> String) -> Self {
        Self { message: reword(&self.message), ..self }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for ToolError {}

impl From<String> for ToolError {
    fn from(message: String) -> Self {
        Self { kind: ErrorKind::Failed, message }
    }
}

impl From<&str> for ToolError {
    fn from(message: &str) -> Self {
        Self::new(message)
    }
}
