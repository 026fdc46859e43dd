//! Log lines, metrics and spans, all made from the record of a call that has ended.

mod log;
#[cfg(feature = "telemetry")]
mod metrics;
#[cfg(feature = "telemetry")]
mod spans;
mod writer;

pub use log::LogFormat;
#[cfg(feature = "telemetry")]
pub use metrics::Metrics;
#[cfg(feature = "telemetry")]
pub(crate) use spans::Spans;
pub(crate) use writer::LogWriter;
