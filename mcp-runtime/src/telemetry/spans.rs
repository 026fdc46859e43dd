//! Sends a span for each call to an OpenTelemetry collector, in batches, from a thread of its own.

use std::time::SystemTime;

use opentelemetry::trace::{SpanContext, SpanKind, Status, TraceFlags, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{BatchSpanProcessor, SpanData, SpanProcessor};

use crate::Error;
use crate::policy::CallRecord;
use crate::tool::Kind;

pub(crate) struct Spans(BatchSpanProcessor);

impl Spans {
    /// `collector` is the base URL of OTLP over HTTP.
    pub fn new(collector: &str, service: &str) -> Result<Self, Error> {
        let url = url::Url::parse(collector).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::new("the collector is no URL: write it like http://127.0.0.1:4318"))?;
        let endpoint = format!("{}/v1/traces", collector.trim_end_matches('/').trim_end_matches("/v1/traces"));
        // A blocking client cannot be made on an async thread.
        let client = std::thread::spawn(move || {
            let builder = reqwest::blocking::Client::builder().timeout(std::time::Duration::from_secs(5));
            let builder =
                if url.host_str().is_some_and(crate::address::is_loopback) { builder.no_proxy() } else { builder };
            if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }.build()
        });
        let client = client.join().map_err(|_| Error::new("no HTTP client can be made"))?.map_err(Error::new)?;
        let exporter = SpanExporter::builder().with_http().with_http_client(client).with_endpoint(endpoint).build();
        let mut processor = BatchSpanProcessor::builder(exporter.map_err(Error::new)?).build();
        processor.set_resource(&Resource::builder().with_service_name(service.to_owned()).build());
        Ok(Self(processor))
    }

    /// The names are those of OpenTelemetry's conventions for MCP.
    pub fn record(&self, call: &CallRecord<'_>) {
        let Some(span) = call.span.filter(|span| span.is_sampled) else { return };
        let (method, name_key) = match call.tool.kind {
            Kind::Tool => ("tools/call", "gen_ai.tool.name"),
            Kind::Prompt => ("prompts/get", "gen_ai.prompt.name"),
            Kind::Resource { .. } => ("resources/read", "mcp.resource.name"),
        };
        let is_error = !matches!(call.outcome, "ok" | "input_required");
        let mut attributes =
            vec![KeyValue::new("mcp.method.name", method), KeyValue::new(name_key, call.tool.name.clone())];
        attributes.extend(is_error.then(|| KeyValue::new("error.type", call.outcome)));
        attributes.extend(call.caller.subject().map(|subject| KeyValue::new("enduser.id", subject.to_owned())));
        let end_time = SystemTime::now();
        self.0.on_end(SpanData {
            span_context: SpanContext::new(
                span.trace_id.into(),
                span.id.into(),
                TraceFlags::SAMPLED,
                false,
                TraceState::NONE,
            ),
            parent_span_id: span.parent_id.unwrap_or_default().into(),
            parent_span_is_remote: span.parent_id.is_some(),
            span_kind: SpanKind::Server,
            name: format!("{method} {}", call.tool.name).into(),
            start_time: end_time - call.duration,
            end_time,
            attributes,
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: if is_error { Status::error(call.outcome) } else { Status::Unset },
            instrumentation_scope: InstrumentationScope::builder(env!("CARGO_PKG_NAME")).build(),
        });
    }

    pub fn flush(&self) {
        let _ = self.0.force_flush();
    }
}
