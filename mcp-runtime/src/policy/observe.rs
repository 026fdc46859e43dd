//! What is told of each call that has ended. Log lines, metrics and spans are all made from it.

use std::sync::Arc;
use std::time::Duration;

use crate::json::Raw;
use crate::random;
use crate::tool::{Caller, ErrorKind, Outcome, Tool};

pub(crate) type Observer = Arc<dyn Fn(&CallRecord<'_>) + Send + Sync>;

pub(crate) type RefusalObserver = Arc<dyn Fn(&'static str) + Send + Sync>;

/// A call that has ended. See [`Server::observe`](crate::Server::observe).
#[non_exhaustive]
pub struct CallRecord<'a> {
    /// What was called.
    pub tool: &'a Tool,
    /// Who called it.
    pub caller: &'a Caller,
    /// The arguments as they came.
    pub arguments: Raw<'a>,
    /// How long it took.
    pub duration: Duration,
    /// The size of the answer.
    pub result_bytes: usize,
    /// `ok`, `failed`, `invalid_arguments`, `not_found`, `denied`, `busy`, `unavailable`, `timeout`, `upstream_error`,
    /// `protocol_error`, `input_required` or `cancelled`.
    pub outcome: &'static str,
    /// Its place in a trace, if traces are on.
    pub span: Option<Span>,
}

/// The ids of a W3C trace context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// The trace.
    pub trace_id: u128,
    /// The call's own span.
    pub id: u64,
    /// The client's span.
    pub parent_id: Option<u64>,
    /// Whether the trace is recorded.
    pub is_sampled: bool,
}

impl Span {
    /// A child of the client's span or, without a valid one, the start of a trace.
    pub(super) fn under(traceparent: Option<&str>) -> Self {
        let id = u64::from_le_bytes(random::bytes()).max(1);
        let child = traceparent.and_then(|header| {
            let [version, trace, parent, flags] = header.split('-').take(4).collect::<Vec<_>>().try_into().ok()?;
            let is_well_formed = version != "ff" && [version, trace, parent, flags].map(str::len) == [2, 32, 16, 2];
            let trace_id = u128::from_str_radix(trace, 16).ok().filter(|trace| is_well_formed && *trace != 0)?;
            let parent_id = Some(u64::from_str_radix(parent, 16).ok().filter(|parent| *parent != 0)?);
            Some(Self { trace_id, id, parent_id, is_sampled: u8::from_str_radix(flags, 16).ok()? & 1 == 1 })
        });
        child.unwrap_or_else(|| Self {
            trace_id: u128::from_le_bytes(random::bytes()).max(1),
            id,
            parent_id: None,
            is_sampled: true,
        })
    }

    pub(super) fn traceparent(&self) -> String {
        format!("00-{:032x}-{:016x}-{:02x}", self.trace_id, self.id, u8::from(self.is_sampled))
    }
}

pub(super) fn name_of(outcome: &Outcome) -> &'static str {
    match outcome.as_ref().map_err(crate::ToolError::kind) {
        Ok(_) => "ok",
        Err(ErrorKind::Failed) => "failed",
        Err(ErrorKind::Arguments) => "invalid_arguments",
        Err(ErrorKind::NotFound) => "not_found",
        Err(ErrorKind::Denied) => "denied",
        Err(ErrorKind::Busy { .. }) => "busy",
        Err(ErrorKind::Unavailable) => "unavailable",
        Err(ErrorKind::Timeout) => "timeout",
        Err(ErrorKind::Upstream { .. }) => "upstream_error",
        Err(ErrorKind::Protocol { .. }) => "protocol_error",
    }
}
