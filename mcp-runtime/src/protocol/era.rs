//! Which revision a request speaks, and what its client can do.
//!
//! From 2026-07-28 each request says so itself. Before, the handshake said it once, and the session keeps it.

use std::fmt;

use http::HeaderMap;

use super::message::{Params, RpcError};
use super::{Core, Session, headers};
use crate::json::{Json, ObjectWriter, Raw};
use crate::tool::{Capabilities, LogLevel, ToolError};

pub(super) const TASKS: &str = "io.modelcontextprotocol/tasks";
const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

/// A revision of MCP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Revision {
    const NEWEST_FIRST: [Self; 5] =
        [Self::V2026_07_28, Self::V2025_11_25, Self::V2025_06_18, Self::V2025_03_26, Self::V2024_11_05];

    /// Its date, as the protocol writes it.
    pub fn as_str(self) -> &'static str {
        ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"][self as usize]
    }

    pub(super) fn is_stateless(self) -> bool {
        self >= Self::V2026_07_28
    }

    /// 2024-11-05 had another HTTP transport, which is not served.
    pub(super) fn supported(is_http: bool) -> impl Iterator<Item = Self> {
        Self::NEWEST_FIRST.into_iter().filter(move |revision| !is_http || *revision > Self::V2024_11_05)
    }

    pub(super) fn named(name: &str, is_http: bool) -> Result<Self, RpcError> {
        Self::supported(is_http).find(|revision| revision.as_str() == name).ok_or_else(|| {
            let supported = Self::supported(is_http).map(Self::as_str).collect();
            let data = Json::object([("supported", supported), ("requested", name.into())]);
            RpcError::new(-32022, 400, "Unsupported protocol version").with(data)
        })
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Era {
    pub revision: Revision,
    pub client: Capabilities,
    /// The least grave log message that a stateless request wants.
    pub log_level: Option<LogLevel>,
}

impl Era {
    pub fn of(
        method: &str,
        params: &Params<'_>,
        session: &Session,
        http: Option<&HeaderMap>,
    ) -> Result<Self, RpcError> {
        let malformed = |what: &str| RpcError::new(-32602, 400, format!("`_meta` must have {what}"));
        let in_header =
            http.and_then(|http| http.get(&headers::VERSION)).map(|version| version.to_str().unwrap_or_default());
        let revision = match (params.meta(VERSION), in_header) {
            (Some(stated), _) => {
                let stated = stated.as_str().ok_or_else(|| malformed(&format!("a string as `{VERSION}`")))?;
                http.map(|http| headers::expect(http, &headers::VERSION, &stated)).transpose()?;
                Revision::named(&stated, http.is_some())?
            }
            // The handshake settles on a revision, and so only minds a header that names none at all.
            _ if method == "initialize" && in_header.is_none_or(|named| named.starts_with("20")) => {
                Revision::V2025_11_25
            }
            (None, Some(named)) => Revision::named(named, true)?,
            _ if params.meta(CAPABILITIES).is_some() => Revision::V2026_07_28,
            _ => session.revision,
        };
        if !revision.is_stateless() && method != "server/discover" {
            return Ok(Self { revision, client: session.client, log_level: None });
        }
        params.meta(VERSION).ok_or_else(|| malformed(&format!("`{VERSION}`")))?;
        let client = params.meta(CAPABILITIES).filter(|client| client.is_object());
        let client = capabilities(client.ok_or_else(|| malformed(&format!("`{CAPABILITIES}`")))?, revision);
        http.map(|http| headers::check_standard(http, method, params)).transpose()?;
        let log_level = params.meta("io.modelcontextprotocol/logLevel").map(log_level).transpose()?;
        Ok(Self { revision: revision.max(Revision::V2026_07_28), client, log_level })
    }
}

pub(super) fn log_level(level: Raw<'_>) -> Result<LogLevel, RpcError> {
    serde_json::from_str(level.text()).map_err(|error| RpcError::invalid_params(format!("Invalid log level: {error}")))
}

pub(super) fn capabilities(declared: Raw<'_>, revision: Revision) -> Capabilities {
    let mut client = Capabilities::default();
    for (name, value) in declared.members().filter(|(_, value)| value.is_object()) {
        match &*name {
            // An empty object means forms; one that names only `url` does not.
            "elicitation" => {
                client.elicitation =
                    revision >= Revision::V2025_06_18 && (value.get("form").is_some() || value.get("url").is_none())
            }
            "sampling" => client.sampling = true,
            "roots" => client.roots = true,
            "extensions" => client.tasks = revision.is_stateless() && value.get(TASKS).is_some(),
            _ => {}
        }
    }
    client
}

/// A question as `revision` can put it. In 2025-06-18 a form's options have their titles apart, and one is chosen.
pub(super) fn form_for(revision: Revision, mut question: Json) -> Result<Json, ToolError> {
    let fields = question.pointer_mut("/requestedSchema/properties").filter(|_| revision < Revision::V2025_11_25);
    let Some(Json::Object(fields)) = fields else { return Ok(question) };
    for (name, field) in fields.iter_mut() {
        if field["type"].as_str() == Some("array") {
            return Err(ToolError::new(format!(
                "This client cannot ask for `{name}`: MCP {revision} has no multiple choice."
            )));
        }
        if let Json::Object(field) = field
            && let Some(options) = field.remove("oneOf")
        {
            for (keyword, part) in [("enum", "const"), ("enumNames", "title")] {
                field.insert(keyword, options.items().iter().map(|option| option[part].clone()).collect::<Json>());
            }
        }
    }
    Ok(question)
}

impl Core {
    /// What every result of the stateless era has. `add_meta` gives further members of `_meta`.
    pub(super) fn stamp(
        &self,
        result: &mut ObjectWriter<'_>,
        revision: Revision,
        kind: &str,
        add_meta: Option<&dyn Fn(&mut ObjectWriter<'_>)>,
    ) {
        if revision.is_stateless() {
            result.string("resultType", kind);
        } else if add_meta.is_none() {
            return;
        }
        let mut meta = result.object("_meta");
        if revision.is_stateless() {
            meta.raw("io.modelcontextprotocol/serverInfo", &self.info);
        }
        if let Some(add_meta) = add_meta {
            add_meta(&mut meta);
        }
    }
}
