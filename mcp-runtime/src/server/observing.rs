//! Who is told what a server does.

use std::sync::Arc;

use super::Server;
use crate::policy::{CallRecord, Observer, RefusalObserver};
use crate::telemetry::{LogFormat, LogWriter};

#[derive(Clone, Default)]
pub(crate) struct Observers {
    pub of_calls: Vec<Observer>,
    pub of_refusals: Vec<RefusalObserver>,
    /// To be run before the process ends.
    pub flushes: Vec<Arc<dyn Fn() + Send + Sync>>,
    pub has_traces: bool,
}

impl Server {
    /// Tells `observer` of each call that has ended.
    pub fn observe(mut self, observer: impl Fn(&CallRecord<'_>) + Send + Sync + 'static) -> Self {
        self.observers.of_calls.push(Arc::new(observer));
        self
    }

    /// Writes a line to stderr for each call and each refused request, without the values of arguments.
    pub fn log(self, format: LogFormat) -> Self {
        self.log_to_stderr(format, false)
    }

    pub(crate) fn log_to_stderr(mut self, format: LogFormat, with_arguments: bool) -> Self {
        let writer = Arc::new(LogWriter::start());
        let (of_refusals, flushed) = (Arc::clone(&writer), Arc::clone(&writer));
        self.observers
            .of_refusals
            .push(Arc::new(move |reason| of_refusals.write(format.of([("outcome", reason.into())]))));
        self.observers.flushes.push(Arc::new(move || flushed.flush()));
        self.observe(move |call| writer.write(format.line(call, with_arguments)))
    }

    /// Counts its calls in `metrics`.
    #[cfg(feature = "telemetry")]
    pub fn metrics(mut self, metrics: &crate::Metrics) -> Self {
        let (of_calls, of_refusals) = (metrics.clone(), metrics.clone());
        self.observers.of_refusals.push(Arc::new(move |reason| of_refusals.record_refusal(reason)));
        self.observe(move |call| of_calls.record(call))
    }

    /// Sends a span for each call to an OTLP/HTTP collector, and carries `traceparent` on to upstreams.
    #[cfg(feature = "telemetry")]
    pub fn traces(mut self, collector_url: &str) -> Result<Self, crate::Error> {
        let spans = Arc::new(crate::telemetry::Spans::new(collector_url, &self.name)?);
        let flushed = Arc::clone(&spans);
        self.observers.has_traces = true;
        self.observers.flushes.push(Arc::new(move || flushed.flush()));
        Ok(self.observe(move |call| spans.record(call)))
    }
}
