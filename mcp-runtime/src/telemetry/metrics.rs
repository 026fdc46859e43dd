use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::policy::CallRecord;

/// A tool's name has no character that a label would have to escape.
type Labelled<M, const N: usize> = Family<[(&'static str, String); N], M>;

/// Prometheus metrics of calls. Give it to [`Server::metrics`](crate::Server::metrics), and serve its router.
#[derive(Clone)]
pub struct Metrics {
    registry: Arc<Registry>,
    calls: Labelled<Counter, 2>,
    durations: Labelled<Histogram, 1>,
    result_bytes: Labelled<Counter, 1>,
    refusals: Labelled<Counter, 1>,
}

impl Default for Metrics {
    fn default() -> Self {
        let (calls, result_bytes, refusals) = (Labelled::default(), Labelled::default(), Labelled::default());
        let durations = Labelled::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 9)));
        let mut registry = Registry::with_prefix("mcp");
        registry.register("calls", "Calls that have ended", calls.clone());
        registry.register("call_duration_seconds", "How long calls took", durations.clone());
        registry.register("result_bytes", "The size of the answers to calls", result_bytes.clone());
        registry.register("refusals", "Requests that were turned away before they became calls", refusals.clone());
        Self { registry: Arc::new(registry), calls, durations, result_bytes, refusals }
    }
}

impl Metrics {
    /// Serves `/metrics`, to anyone who reaches it.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> axum::Router<S> {
        let registry = Arc::clone(&self.registry);
        let render = move || async move {
            let mut text = String::new();
            let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
            ([("content-type", "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
        };
        axum::Router::new().route("/metrics", axum::routing::get(render))
    }

    pub(crate) fn record_refusal(&self, reason: &str) {
        self.refusals.get_or_create(&[("reason", reason.into())]).inc();
    }

    pub(crate) fn record(&self, call: &CallRecord<'_>) {
        let tool = [("tool", call.tool.name.clone())];
        self.durations.get_or_create(&tool).observe(call.duration.as_secs_f64());
        self.result_bytes.get_or_create(&tool).inc_by(call.result_bytes as u64);
        let [tool] = tool;
        self.calls.get_or_create(&[tool, ("outcome", call.outcome.into())]).inc();
    }
}
