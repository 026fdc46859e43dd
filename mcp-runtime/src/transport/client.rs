use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;

use super::Service;
use crate::json::{Json, Object, Raw};
use crate::protocol::{Action, Peer, Revision, Session};
use crate::tool::{Caller, ErrorKind, ToolError};

/// Calls a server in process, for tests. Every call passes the same protocol, checks and policy as a real one.
#[derive(Clone)]
pub struct Client {
    service: Service,
}

/// The result of [`Client::call`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallResult {
    /// The whole result, as a client gets it.
    pub json: Json,
    /// The progress and log notifications that came before it.
    pub notifications: Vec<Json>,
}

impl Service {
    /// A client that calls this service in process.
    pub fn client(&self) -> Client {
        Client { service: self.clone() }
    }
}

impl Client {
    /// The definitions of the tools.
    pub async fn tools(&self) -> Result<Vec<Json>, ToolError> {
        let (mut tools, mut cursor) = (Vec::new(), Json::Null);
        loop {
            let page = self.request("tools/list", Json::object([("cursor", cursor)])).await?.json;
            tools.extend_from_slice(page["tools"].items());
            cursor = page["nextCursor"].clone();
            if cursor.is_null() {
                return Ok(tools);
            }
        }
    }

    /// Calls a tool. Its failure is a result with [`is_error`](CallResult::is_error); `Err` is a protocol error.
    pub async fn call(&self, tool: &str, arguments: impl Serialize) -> Result<CallResult, ToolError> {
        let arguments = Json::from_serialize(&arguments).map_err(ToolError::new)?;
        self.request("tools/call", Json::object([("name", tool.into()), ("arguments", arguments)])).await
    }

    /// Sends any request, such as `resources/read`.
    pub async fn request(&self, method: &str, params: impl Serialize) -> Result<CallResult, ToolError> {
        let mut params =
            Json::from_serialize(&params).map_err(ToolError::new)?.as_object().cloned().unwrap_or_default();
        let mut meta = Object::from_iter([
            ("io.modelcontextprotocol/protocolVersion", Revision::V2026_07_28.as_str().into()),
            ("io.modelcontextprotocol/clientCapabilities", Json::object([])),
            ("io.modelcontextprotocol/logLevel", "debug".into()),
            ("progressToken", 1.into()),
        ]);
        params
            .get("_meta")
            .iter()
            .flat_map(|given| given.members())
            .for_each(|(key, value)| meta.insert(key, value.clone()));
        params.insert("_meta", meta);
        let message = Json::object([
            ("jsonrpc", "2.0".into()),
            ("id", 1.into()),
            ("method", method.into()),
            ("params", params.into()),
        ]);

        let (outbox, mut incoming) = mpsc::channel(16);
        let peer = Peer {
            caller: Caller::default(),
            session: Session::of_connection(),
            outbox,
            closing: self.service.closing.subscribe(),
        };
        let action = self.service.core.receive(message.to_text().as_bytes(), &peer, None);
        drop(peer);
        let reply = async move {
            match action {
                Action::Reply(reply) | Action::Greet(reply, _) => Some(reply),
                Action::Work(work) => work.reply.await,
                Action::Nothing => None,
            }
        };
        let mut notifications = Vec::new();
        let collecting = async {
            while let Some(notification) = incoming.recv().await {
                notifications.push(Raw::trusted(&notification).to_json());
            }
        };
        let (reply, ()) = tokio::join!(reply, collecting);
        let mut reply = Raw::trusted(&reply.ok_or("The request got no answer.")?.text).to_json();
        let result = reply.pointer_mut("/result").map(std::mem::take).unwrap_or_default();
        match reply.get("error") {
            Some(error) => {
                let kind = ErrorKind::Protocol {
                    code: error["code"].deserialize().unwrap_or_default(),
                    data: error.get("data").cloned(),
                };
                Err(ToolError::of_kind(kind, error["message"].to_plain()))
            }
            None => Ok(CallResult { json: result, notifications }),
        }
    }
}

impl CallResult {
    /// Whether the tool has failed.
    pub fn is_error(&self) -> bool {
        self.json["isError"].is_true()
    }

    /// The text that a model would read.
    pub fn text(&self) -> String {
        self.json["content"].items().iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    }

    /// The `structuredContent`, or null.
    pub fn structured(&self) -> &Json {
        &self.json["structuredContent"]
    }

    /// The value that the function returned, taken out of `result` if it stands there.
    pub fn value<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        let structured = if self.is_error() { Err(self.text()) } else { Ok(self.structured()) }?;
        let is_wrapper = structured.members().all(|(name, _)| name == "result" || name.starts_with('_'));
        let wrapped = structured.get("result").filter(|_| is_wrapper).and_then(|inner| inner.deserialize().ok());
        wrapped.map_or_else(|| structured.deserialize().map_err(ToolError::new), Ok)
    }
}
