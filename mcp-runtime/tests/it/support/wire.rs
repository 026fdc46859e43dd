//! Clients that speak raw JSON-RPC, over the stdio framing and over HTTP.

use std::io::{BufRead, BufReader, PipeWriter, Write};
use std::time::Duration;

use mcp_runtime::{Json, Service};
use tokio::sync::mpsc;

use super::json;

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";

/// Keeps what servers have sent, for the check against the published schemas.
pub fn record(revision: &str, method: &str, message: &Json) {
    if let Some(path) = std::env::var_os("MCP_WIRE_LOG") {
        let line =
            Json::object([("revision", revision.into()), ("method", method.into()), ("message", message.clone())]);
        let mut log = std::fs::OpenOptions::new().create(true).append(true).open(path).unwrap();
        log.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
}

pub fn message(revision: &str, capabilities: &str, id: u64, method: &str, params: &str) -> String {
    let Json::Object(mut params) = json(params) else { panic!("params are an object") };
    if revision == MODERN {
        let mut meta = params.get("_meta").and_then(Json::as_object).cloned().unwrap_or_default();
        meta.insert("io.modelcontextprotocol/protocolVersion", MODERN);
        meta.insert("io.modelcontextprotocol/clientCapabilities", json(capabilities));
        params.insert("_meta", meta);
    }
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{}}}"#, Json::from(params))
}

pub fn hello(revision: &str, capabilities: &str) -> String {
    format!(
        r#"{{"protocolVersion":"{revision}","capabilities":{capabilities},"clientInfo":{{"name":"t","version":"1"}}}}"#
    )
}

pub struct Wire {
    input: Option<PipeWriter>,
    output: mpsc::UnboundedReceiver<String>,
    revision: &'static str,
    capabilities: &'static str,
    methods: Vec<String>,
    pub greeting: Json,
}

impl Wire {
    /// Connected, but without a handshake.
    pub fn silent(service: &Service, revision: &'static str) -> Self {
        let ((requests, input), (replies, reply_end)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
        let (service, (lines, output)) = (service.clone(), mpsc::unbounded_channel());
        tokio::spawn(async move { service.serve_lines(requests, reply_end).await.unwrap() });
        std::thread::spawn(move || {
            BufReader::new(replies).lines().map_while(Result::ok).try_for_each(|line| lines.send(line))
        });
        Self { input: Some(input), output, revision, capabilities: "{}", methods: Vec::new(), greeting: Json::Null }
    }

    pub async fn open(service: &Service, revision: &'static str, capabilities: &'static str) -> Self {
        let mut wire = Self { capabilities, ..Self::silent(service, revision) };
        wire.greeting = match revision {
            MODERN => wire.request("server/discover", "{}").await,
            _ => wire.request("initialize", &hello(revision, capabilities)).await,
        }["result"]
            .clone();
        wire
    }

    pub fn write(&mut self, line: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn close(&mut self) {
        self.input = None;
    }

    /// Gives the request's id.
    pub fn send(&mut self, method: &str, params: &str) -> u64 {
        self.methods.push(method.into());
        let id = self.methods.len() as u64;
        self.write(message(self.revision, self.capabilities, id, method, params));
        id
    }

    pub fn send_call(&mut self, tool: &str, arguments: &str) -> u64 {
        self.send("tools/call", &format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#))
    }

    pub fn cancel(&mut self, id: u64) {
        self.write(format!(r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{id}}}}}"#));
    }

    pub fn answer(&mut self, request: &Json, result: &str) {
        self.write(format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, request["id"]));
    }

    /// `None` once the server has ended.
    pub async fn try_read(&mut self) -> Option<Json> {
        let message =
            json(&tokio::time::timeout(Duration::from_secs(60), self.output.recv()).await.expect("no message came")?);
        let asked = message["id"].deserialize::<usize>().ok().and_then(|id| self.methods.get(id.checked_sub(1)?));
        // Of a flood of like messages, the first will do.
        if self.methods.len() < 500 {
            record(self.revision, asked.map_or("", String::as_str), &message);
        }
        Some(message)
    }

    pub async fn read(&mut self) -> Json {
        self.try_read().await.expect("the server has ended")
    }

    pub async fn request(&mut self, method: &str, params: &str) -> Json {
        self.send(method, params);
        self.read().await
    }

    pub async fn call(&mut self, tool: &str, arguments: &str) -> Json {
        self.send_call(tool, arguments);
        self.read().await["result"].clone()
    }
}

pub fn code(reply: &Json) -> i32 {
    reply["error"]["code"].deserialize().unwrap_or_else(|_| panic!("no error: {reply}"))
}

pub fn text(result: &Json) -> String {
    result["content"].items().iter().map(|block| block["text"].to_plain()).collect()
}

pub struct Http {
    pub origin: String,
    pub client: reqwest::Client,
}

pub struct HttpReply {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub messages: Vec<Json>,
}

impl Http {
    pub async fn serve(service: &Service) -> Self {
        let (listener, http) = Self::listen().await;
        let service = service.clone();
        tokio::spawn(async move { service.serve_http(listener).await.unwrap() });
        http
    }

    pub async fn listen() -> (tokio::net::TcpListener, Self) {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        (listener, Self { origin, client: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap() })
    }

    /// A later header replaces an earlier one, and an empty one removes it.
    pub fn post(&self, path: &str, body: &str, headers: &[(&str, &str)]) -> reqwest::RequestBuilder {
        let mut all = http::HeaderMap::new();
        for (name, value) in [("content-type", "application/json"), ("accept", "application/json, text/event-stream")]
            .iter()
            .chain(headers)
        {
            all.insert(name.parse::<http::HeaderName>().unwrap(), value.parse().unwrap());
            if value.is_empty() {
                all.remove(*name);
            }
        }
        self.client.post(format!("{}{path}", self.origin)).headers(all).body(body.to_owned())
    }

    pub async fn send(&self, body: &str, headers: &[(&str, &str)]) -> HttpReply {
        let reply = HttpReply::of(self.post("/mcp", body, headers)).await;
        let stated = headers.iter().find(|(name, _)| *name == "mcp-session-id").and_then(|(_, id)| id.get(..10));
        if let (Some(revision @ "2025-11-25"), Ok(request)) = (stated, body.parse::<Json>()) {
            reply.messages.iter().for_each(|message| record(revision, &request["method"].to_plain(), message));
        }
        reply
    }

    pub fn modern_request(
        &self,
        path: &str,
        capabilities: &str,
        method: &str,
        params: &str,
        headers: &[(&str, &str)],
    ) -> reqwest::RequestBuilder {
        let parsed = json(params);
        let name = ["name", "uri", "taskId"].iter().find_map(|key| parsed[*key].as_str()).unwrap_or_default();
        let standard = [("mcp-protocol-version", MODERN), ("mcp-method", method), ("mcp-name", name)];
        self.post(path, &message(MODERN, capabilities, 1, method, params), &[&standard, headers].concat())
    }

    pub async fn modern(&self, method: &str, params: &str, headers: &[(&str, &str)]) -> HttpReply {
        let reply = HttpReply::of(self.modern_request("/mcp", "{}", method, params, headers)).await;
        reply
            .messages
            .iter()
            .filter(|message| message.get("jsonrpc").is_some())
            .for_each(|message| record(MODERN, method, message));
        reply
    }

    /// Gives the session's id.
    pub async fn initialize(&self, revision: &str, capabilities: &str) -> String {
        let reply = self.send(&message(revision, "{}", 0, "initialize", &hello(revision, capabilities)), &[]).await;
        record(revision, "initialize", reply.last());
        reply.header("mcp-session-id").into()
    }
}

impl HttpReply {
    pub async fn of(request: reqwest::RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers, body) =
            (response.status().as_u16(), response.headers().clone(), response.text().await.unwrap());
        let messages = match body.starts_with(['{', '[']) {
            true => vec![json(&body)],
            false => body.lines().filter_map(|line| line.strip_prefix("data: ")).map(json).collect(),
        };
        Self { status, headers, messages }
    }

    pub fn last(&self) -> &Json {
        self.messages.last().expect("the reply has no message")
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// The next message of an event stream.
pub async fn next_event(response: &mut reqwest::Response) -> Json {
    loop {
        let chunk = response.chunk().await.unwrap().expect("the stream has ended");
        if let Some(data) = String::from_utf8_lossy(&chunk).lines().find_map(|line| line.strip_prefix("data: ")) {
            return json(data);
        }
    }
}
