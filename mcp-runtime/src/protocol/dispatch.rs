//! From a message to its method.

use std::borrow::Cow;
use std::sync::Arc;

use compact_str::CompactString;
use futures_util::FutureExt;
use futures_util::future::{AbortHandle, Abortable, BoxFuture, join_all};
use http::HeaderMap;

use super::era::{self, Era};
use super::message::{Message, Params};
use super::session::RequestKey;
use super::{Core, Peer, Reply, Revision, RpcError, Session};
use crate::json::{ObjectWriter, Raw, push_list};
use crate::lock;
use crate::text::shorten;

const MAX_BATCH: usize = 256;

/// What a transport has to do about a message.
pub(crate) enum Action {
    Nothing,
    Reply(Reply),
    /// The handshake's reply, and the session that it has settled.
    Greet(Reply, Session),
    /// Gives no reply if the request is cancelled.
    Work(Work),
}

pub(crate) struct Work {
    pub reply: BoxFuture<'static, Option<Reply>>,
    /// Before 2026-07-28, a lost connection does not mean that the client has cancelled.
    pub outlives_connection: bool,
}

pub(super) struct Request<'a> {
    pub id: &'a str,
    pub params: Params<'a>,
    pub era: Era,
    pub peer: &'a Peer,
    pub http: Option<&'a HeaderMap>,
}

impl Core {
    /// Whatever depends on the order of messages is done before this returns.
    pub fn receive(self: &Arc<Self>, bytes: &[u8], peer: &Peer, http: Option<&HeaderMap>) -> Action {
        self.trace("-->", bytes);
        let refuse = |error: RpcError| Action::Reply(error.reply(None, peer.session.revision));
        let text = std::str::from_utf8(bytes).map_err(|error| error.to_string());
        match text.and_then(|text| {
            Raw::parse_any_depth(text.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())
        }) {
            Err(cause) => refuse(RpcError::new(-32700, 400, format!("Parse error: {cause}"))),
            Ok(batch) if batch.is_array() => self.receive_batch(batch, peer, http).unwrap_or_else(refuse),
            Ok(message) => self.receive_one(message, peer, http),
        }
    }

    fn receive_batch(
        self: &Arc<Self>,
        batch: Raw<'_>,
        peer: &Peer,
        http: Option<&HeaderMap>,
    ) -> Result<Action, RpcError> {
        if peer.session.revision != Revision::V2025_03_26 {
            return Err(RpcError::invalid_request("only MCP 2025-03-26 has batches; send one message at a time"));
        }
        if !(1..=MAX_BATCH).contains(&batch.items().count()) {
            return Err(RpcError::invalid_request(format!("a batch has 1 to {MAX_BATCH} messages")));
        }
        let mut replies: Vec<BoxFuture<Option<Reply>>> = Vec::new();
        let mut bytes = 0;
        for message in batch.items() {
            // A short batch of lists would otherwise make an answer of any size.
            if bytes > self.limits.message_bytes {
                let refusal = |id: Raw| {
                    RpcError::invalid_request("the answers to this batch are too large; send the rest again")
                        .reply(Some(id.text()), peer.session.revision)
                };
                replies.push(Box::pin(std::future::ready(message.get("id").map(refusal))));
                continue;
            }
            let reply = match self.receive_one(message, peer, http) {
                Action::Nothing => continue,
                Action::Work(work) => {
                    replies.push(work.reply);
                    continue;
                }
                Action::Reply(reply) => reply,
                Action::Greet(..) => {
                    let error = RpcError::invalid_request("`initialize` cannot be part of a batch");
                    error.reply(message.get("id").map(Raw::text), peer.session.revision)
                }
            };
            bytes += reply.text.len();
            replies.push(Box::pin(std::future::ready(Some(reply))));
        }
        if replies.is_empty() {
            return Ok(Action::Nothing);
        }
        let reply = Box::pin(async move {
            let (replies, mut text) = (join_all(replies).await, String::new());
            push_list(&mut text, replies.iter().flatten(), |out, reply| out.push_str(&reply.text));
            // Only what holds for every part can be said of the whole.
            let status = replies.iter().flatten().map(|reply| reply.status).min()?;
            let scopes = replies.into_iter().flatten().find_map(|reply| reply.scopes).filter(|_| status == 403);
            Some(Reply { text, status, scopes, retry_after: None })
        });
        Ok(Action::Work(Work { reply, outlives_connection: true }))
    }

    fn receive_one(self: &Arc<Self>, message: Raw<'_>, peer: &Peer, http: Option<&HeaderMap>) -> Action {
        let refuse =
            |id: Option<Raw>, error: RpcError| Action::Reply(error.reply(id.map(Raw::text), peer.session.revision));
        let depth = self.limits.message_depth;
        match Message::parse(message) {
            Err((id, error)) => return refuse(id, error),
            Ok(parsed) if message.is_deeper_than(depth) => {
                let id = if let Message::Request { id, .. } = parsed { Some(id) } else { None };
                return refuse(
                    id,
                    RpcError::invalid_request(format!("the message is nested deeper than the limit of {depth} levels")),
                );
            }
            Ok(Message::Request { id, method, params }) => {
                let era = Era::of(&method, &params, &peer.session, http);
                let action =
                    era.and_then(|era| self.dispatch(&method, &Request { id: id.text(), params, era, peer, http }));
                return action.unwrap_or_else(|error| refuse(Some(id), error));
            }
            Ok(Message::Notification { method, params }) => {
                let cancelled = params.get("requestId").filter(|_| method == "notifications/cancelled");
                if let Some(work) = cancelled
                    .and_then(|id| lock(&self.sessions.in_flight).remove(&peer.request_key(&spelt_plainly(id.text()))))
                {
                    work.abort();
                }
            }
            Ok(Message::Response { id, outcome }) => {
                let key = id.map(|id| peer.request_key(&id.to_plain()));
                if let Some(question) = key.and_then(|key| lock(&self.sessions.questions).remove(&key)) {
                    let _ = question.send(outcome.map(Raw::to_json).map_err(Raw::to_json));
                }
            }
        }
        Action::Nothing
    }

    fn dispatch(self: &Arc<Self>, method: &str, request: &Request<'_>) -> Result<Action, RpcError> {
        let is_stateless = request.era.revision.is_stateless();
        let reply = match (method, is_stateless) {
            ("tools/call", _) => return self.call_tool(request),
            ("resources/read", _) => return self.read_resource(request),
            ("prompts/get", _) => return self.get_prompt(request),
            ("tools/list" | "resources/list" | "resources/templates/list" | "prompts/list", _) => {
                self.list(method, request)?
            }
            ("completion/complete", _) => return self.complete(request),
            ("server/discover", _) => self.discover(request),
            ("subscriptions/listen", true) => return self.listen(request),
            ("tasks/get" | "tasks/update" | "tasks/cancel", true) => return self.about_task(method, request),
            ("initialize", false) => return self.initialize(request),
            ("ping", false) => self.result(request, |_| {}),
            ("logging/setLevel", false) => {
                let level =
                    request.params.get("level").ok_or_else(|| RpcError::invalid_params("`level` is missing"))?;
                let level = era::log_level(level)?;
                self.sessions.preferences(request.peer, |preferences| preferences.log_level = Some(level));
                self.result(request, |_| {})
            }
            ("resources/subscribe" | "resources/unsubscribe", false) => {
                self.subscribe(method == "resources/subscribe", request)?
            }
            _ => {
                return Err(RpcError::new(
                    -32601,
                    if is_stateless { 404 } else { 200 },
                    format!("Method not found: {}", shorten(method, 100)),
                ));
            }
        };
        Ok(Action::Reply(reply))
    }

    fn initialize(&self, request: &Request<'_>) -> Result<Action, RpcError> {
        let asked = Revision::named(&request.params.text("protocolVersion")?, request.http.is_some());
        let revision = asked.ok().filter(|revision| !revision.is_stateless()).unwrap_or(Revision::V2025_11_25);
        let client = request.params.get("capabilities").map(|declared| era::capabilities(declared, revision));
        let reply = self.result(request, |result| {
            result.string("protocolVersion", revision.as_str()).raw("serverInfo", &self.info);
            self.write_capabilities(result, revision);
        });
        Ok(Action::Greet(reply, request.peer.session.settled(revision, client.unwrap_or_default())))
    }

    pub(super) fn result(&self, request: &Request<'_>, write: impl FnOnce(&mut ObjectWriter<'_>)) -> Reply {
        self.result_for(request.id, request.era.revision, write)
    }

    pub(super) fn result_for(&self, id: &str, revision: Revision, write: impl FnOnce(&mut ObjectWriter<'_>)) -> Reply {
        Reply::result(id, |result| {
            write(result);
            self.stamp(result, revision, "complete", None);
        })
    }

    /// Makes `work` the answer to `request`, and lets a notification cancel it where the transport has such.
    pub(super) fn work<F>(
        self: &Arc<Self>,
        request: &Request<'_>,
        work: impl FnOnce(Arc<Self>, CompactString) -> F,
    ) -> Action
    where
        F: Future<Output = Result<Reply, RpcError>> + Send + 'static,
    {
        let (id, revision) = (CompactString::from(request.id), request.era.revision);
        // Each `async` block around the work would double its size.
        let work = work(Arc::clone(self), id.clone());
        let reply = work.map(move |reply| reply.unwrap_or_else(|error| error.reply(Some(&id), revision)));
        let reply: BoxFuture<_> = if request.peer.session.exists() {
            let (handle, registration) = AbortHandle::new_pair();
            let in_flight = InFlight(Arc::clone(self), request.peer.request_key(&spelt_plainly(request.id)));
            lock(&self.sessions.in_flight).insert(in_flight.1.clone(), handle);
            Box::pin(Abortable::new(reply, registration).map(move |reply| {
                drop(in_flight);
                reply.ok()
            }))
        } else {
            Box::pin(reply.map(Some))
        };
        Action::Work(Work { reply, outlives_connection: !revision.is_stateless() })
    }
}

/// An id may be escaped in one message and not in another.
fn spelt_plainly(id: &str) -> Cow<'_, str> {
    if id.contains('\\') { Raw::trusted(id).to_json().to_text().into() } else { id.into() }
}

struct InFlight(Arc<Core>, RequestKey);

impl Drop for InFlight {
    fn drop(&mut self) {
        lock(&self.0.sessions.in_flight).remove(&self.1);
    }
}
