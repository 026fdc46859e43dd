//! Runs a tool, resource or prompt for a request, and turns the call's events into messages.

use std::sync::Arc;

use compact_str::CompactString;
use tokio::sync::oneshot;

use super::dispatch::Request;
use super::era::{Era, form_for};
use super::lookup::{named, resource_at};
use super::message::{is_id, outgoing};
use super::results::settle;
use super::rounds::{self, Round};
use super::{Action, Core, Peer, Reply, RpcError, headers, tasks};
use crate::json::{Json, Object, Raw};
use crate::policy::{Call, Entry, Step};
use crate::text::shorten;
use crate::tool::{Event, Kind, LogLevel, TaskMode, ToolError};
use crate::{lock, random};

/// The first progress of a call that reports none itself, and the least step after it.
const HEARTBEAT: f64 = 0.001;

impl Core {
    pub(super) fn call_tool(self: &Arc<Self>, request: &Request<'_>) -> Result<Action, RpcError> {
        let entry = named(&self.shelf.current().tools, "tool", &request.params.text("name")?, &request.peer.caller)?;
        let arguments = request.params.object("arguments")?;
        if let Some(http) = request.http.filter(|_| request.era.revision.is_stateless()) {
            headers::check_arguments(http, &entry.tool, &arguments)?;
        }

        self.start(entry, arguments, String::new(), request)
    }

    pub(super) fn get_prompt(self: &Arc<Self>, request: &Request<'_>) -> Result<Action, RpcError> {
        let entry =
            named(&self.shelf.current().prompts, "prompt", &request.params.text("name")?, &request.peer.caller)?;
        self.start(entry, request.params.object("arguments")?, String::new(), request)
    }

    pub(super) fn read_resource(self: &Arc<Self>, request: &Request<'_>) -> Result<Action, RpcError> {
        let uri = request.params.text("uri")?;
        let (entry, arguments) = resource_at(&self.shelf.current(), &uri, &request.peer.caller, request.era.revision)?;
        self.start(entry, arguments, uri.into_owned(), request)
    }

    fn start(
        self: &Arc<Self>,
        entry: Arc<Entry>,
        arguments: Object,
        uri: String,
        request: &Request<'_>,
    ) -> Result<Action, RpcError> {
        let (era, peer) = (request.era, request.peer.clone());

        let progress_token =
            request.params.meta("progressToken").filter(|token| is_id(*token)).map(|token| token.text().to_owned());
        let mut call = self.policy.start(entry, arguments, peer.caller.clone(), era.client, true);
        if call.entry.tool.task == TaskMode::Required && !era.client.tasks {
            call.outcome_name = "protocol_error";
            let settled = settle(Err(tasks::unsupported()), &Kind::Tool, "", era.revision)?;
            return Ok(Action::Reply(Reply::result(request.id, |result| {
                settled.write(result, self, &call, "", era.revision)
            })));
        }
        let round =
            Round::of(self, &call.entry, &uri, request).inspect_err(|_| call.outcome_name = "protocol_error")?;
        let in_header = || request.http?.get("traceparent")?.to_str().ok().map(Into::into);
        call.continue_trace(request.params.meta("traceparent").and_then(Raw::as_str).or_else(in_header).as_deref());
        Ok(self.work(request, |core, id| {
            Driver { core, id, era, peer, uri, round, progress_token, progress: None }.run(call)
        }))
    }
}

struct Driver {
    core: Arc<Core>,
    id: CompactString,
    era: Era,
    peer: Peer,
    uri: String,
    round: Round,
    progress_token: Option<String>,
    /// The last that was sent, and its total.
    progress: Option<(f64, Option<f64>)>,
}

impl Driver {
    #[expect(clippy::manual_async_fn, reason = "an `async fn` holds its arguments twice")]
    fn run(mut self, mut call: Call) -> impl Future<Output = Result<Reply, RpcError>> {
        async move {
            if self.round.has_ticket() {
                Box::pin(self.round.redeem(&self.core)).await.inspect_err(|_| call.outcome_name = "protocol_error")?;
                call.context.state().is_counted = true;
            }
            let mut may_become_task = self.era.client.tasks && call.entry.tool.kind == Kind::Tool;
            loop {
                // Questions that are awaited together are all queued by now, and so go out together.
                if self.round.has_questions() && !call.has_events() {
                    call.outcome_name = "input_required";
                    return Box::pin(self.round.ask(&self.core, &self.id, &call.entry, self.peer.caller.key())).await;
                }
                match call.next().await {
                    Step::Done(outcome) => {
                        let settled = settle(outcome, &call.entry.tool.kind, &self.uri, self.era.revision)?;
                        let reply = Reply::result(&self.id, |result| {
                            settled.write(result, &self.core, &call, &self.uri, self.era.revision)
                        });
                        call.answered_with(&reply.text);
                        if self.round.has_ticket() && settled.retry_after().is_some() {
                            Box::pin(self.round.give_back(&self.core)).await?;
                        }
                        return Ok(Reply { retry_after: settled.retry_after(), ..reply });
                    }
                    Step::Quiet | Step::Event(Event::BecomeTask) if may_become_task => {
                        match Box::pin(tasks::open(&self.core, &call.entry.tool, &self.peer.caller)).await {
                            Ok(task) => return Ok(task.start(&self.id, call, self.era.revision)),
                            // Work that is under way must not be dropped for want of a store.
                            Err(_) if call.entry.tool.task == TaskMode::WhenSlow => may_become_task = false,
                            Err(error) => return Err(error.into()),
                        }
                    }
                    step => Box::pin(self.pass_on(step)).await,
                }
            }
        }
    }

    async fn pass_on(&mut self, step: Step) {
        match step {
            Step::Quiet => {
                let (done, total) = self.progress.unwrap_or_default();
                self.send_progress(done + HEARTBEAT, total, None).await;
            }
            Step::Event(Event::Progress { done, total, message }) => self.send_progress(done, total, message).await,
            Step::Event(Event::Log { level, data }) => self.send_log(level, &data).await,
            Step::Event(Event::Ask { key, method, params, reply }) if self.era.revision.is_stateless() => {
                self.round.answer_or_keep(key, method, params, reply);
            }
            Step::Event(Event::Ask { method, params, reply, .. }) => match form_for(self.era.revision, params) {
                Ok(params) => {
                    _ = tokio::spawn(ask_by_request(Arc::clone(&self.core), self.peer.clone(), method, params, reply))
                }
                Err(error) => _ = reply.send(Err(error)),
            },
            Step::Event(Event::BecomeTask) | Step::Done(_) => {}
        }
    }

    async fn send_progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        let Some(token) = self.progress_token.as_ref().filter(|_| done.is_finite()) else { return };
        // The specification wants each value to be greater than the last.
        let done = self.progress.map_or(done, |(last, _)| if done > last { done } else { last + HEARTBEAT });
        self.progress = Some((done, total));
        let notification = outgoing(None, "notifications/progress", |params| {
            params.raw("progressToken", token).raw("progress", &done.to_string());
            if let Some(total) = total.filter(|total| total.is_finite()) {
                params.raw("total", &total.to_string());
            }
            params.optional_string("message", message.as_deref());
        });
        let _ = self.peer.outbox.send(notification).await;
    }

    async fn send_log(&self, level: LogLevel, data: &Json) {
        let wanted = match self.era.revision.is_stateless() {
            true => self.era.log_level,
            false => {
                self.core.sessions.preferences(&self.peer, |preferences| preferences.log_level).or(Some(LogLevel::Info))
            }
        };
        if wanted.is_some_and(|wanted| level >= wanted) {
            let level = Json::from_serialize(&level).unwrap_or_default();
            let _ = self
                .peer
                .outbox
                .send(outgoing(None, "notifications/message", |params| {
                    _ = params.json("level", &level).json("data", data)
                }))
                .await;
        }
    }
}

/// Before 2026-07-28 a question is a request to the client, and its answer comes as a message of its own.
async fn ask_by_request(
    core: Arc<Core>,
    peer: Peer,
    method: &str,
    params: Json,
    mut reply: oneshot::Sender<Result<Json, ToolError>>,
) {
    let (id, (sender, answer)) = (random::id(), oneshot::channel());
    lock(&core.sessions.questions).insert(peer.request_key(&id), sender);
    let request =
        outgoing(Some(&id), method, |out| params.members().for_each(|(name, value)| _ = out.json(name, value)));
    let _ = peer.outbox.send(request).await;
    let answer = tokio::select! {
        biased;
        answer = answer => answer.ok(),
        () = reply.closed() => None,
        () = peer.closed() => None,
        () = tokio::time::sleep(rounds::LIFE) => None,
    };
    lock(&core.sessions.questions).remove(&peer.request_key(&id));
    if let Some(answer) = answer {
        let refused = |error: Json| {
            ToolError::new(format!("The client could not answer: {}", shorten(&error["message"].to_plain(), 300)))
        };
        let _ = reply.send(answer.map_err(refused));
    }
}
