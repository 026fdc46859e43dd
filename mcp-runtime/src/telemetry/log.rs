use std::time::SystemTime;

use crate::json::Json;
use crate::policy::CallRecord;
use crate::text::{is_secret_name, shorten};

/// How the line for each call is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// `name=value` pairs
    Text,
    /// One JSON object
    Json,
}

impl LogFormat {
    /// The line for a call. Values under a name that says secret are masked even `with_arguments`.
    pub(crate) fn line(self, call: &CallRecord<'_>, with_arguments: bool) -> String {
        self.of([
            ("caller", call.caller.subject().into()),
            ("tool", (&call.tool.name).into()),
            ("outcome", call.outcome.into()),
            ("duration_ms", (call.duration.as_micros() as f64 / 1000.0).into()),
            ("argument_bytes", call.arguments.text().len().into()),
            ("result_bytes", call.result_bytes.into()),
            ("trace_id", call.span.map(|span| format!("{:032x}", span.trace_id)).into()),
            ("arguments", with_arguments.then(|| masked(&call.arguments.to_json())).into()),
        ])
    }

    pub(crate) fn of<const N: usize>(self, fields: [(&str, Json); N]) -> String {
        let time = ("time", humantime::format_rfc3339_millis(SystemTime::now()).to_string().into());
        let fields = std::iter::once(time).chain(fields).filter(|(_, value): &(_, Json)| !value.is_null());
        let is_bare = |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:@".contains(c));
        let pair = |(name, value): (&str, Json)| {
            format!("{name}={}", value.as_str().filter(is_bare).map_or_else(|| value.to_text(), String::from))
        };
        match self {
            Self::Json => Json::object(fields).to_text(),
            Self::Text => fields.map(pair).collect::<Vec<_>>().join(" "),
        }
    }
}

fn masked(value: &Json) -> Json {
    match value {
        Json::Object(_) => Json::object(
            value
                .members()
                .map(|(name, value)| (name, if is_secret_name(name) { "***".into() } else { masked(value) })),
        ),
        Json::Array(items) => items.iter().take(100).map(masked).collect(),
        Json::String(text) => shorten(text, 1000).as_ref().into(),
        _ => value.clone(),
    }
}
