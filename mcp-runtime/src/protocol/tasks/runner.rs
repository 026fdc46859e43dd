//! Runs a call as a task, and keeps its record up to date.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::record::{Place, RENEW_EVERY_MS, Record, Status, now_ms};
use crate::json::Json;
use crate::policy::{Call, Step};
use crate::protocol::results::settle;
use crate::protocol::{Core, Reply, Revision};
use crate::random;
use crate::tool::{Caller, Event, Kind, Outcome, Tool, ToolError};

/// How long a record is kept after the task's own deadline.
const AFTERLIFE: Duration = Duration::from_secs(3600);
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// A task that is in the store, and does not run yet.
pub(crate) struct Opened(Place, Record);

pub(crate) async fn open(core: &Arc<Core>, tool: &Tool, caller: &Caller) -> Result<Opened, ToolError> {
    let (id, now) = (random::id(), now_ms());
    let ttl_ms = (tool.timeout.unwrap_or(core.limits.task_timeout) + AFTERLIFE).as_millis() as u64;
    let place = Place::new(Arc::clone(core), &id, caller.key());
    let mut record = Record {
        format: 1,
        id,
        status: Status::Working,
        message: None,
        created_ms: now,
        updated_ms: now,
        renewed_ms: now,
        ttl_ms,
        questions: Vec::new(),
        outcome: None,
        scopes: tool.scopes.clone(),
        tags: tool.tags.clone(),
    };
    place.save(&mut record).await?;
    Ok(Opened(place, record))
}

impl Opened {
    /// Lets `call` go on by itself, and answers its request with the task.
    pub fn start(self, request_id: &str, call: Call, revision: Revision) -> Reply {
        let Self(place, record) = self;
        let reply = Reply::result(request_id, |result| {
            record.write(result);
            place.core.stamp(result, revision, "task", None);
        });
        call.context.become_task();
        let running = place.core.tasks.subscribe();
        tokio::spawn(async move {
            Runner { place, record, call, revision, waiting: Vec::new(), asked: 0 }.run().await;
            drop(running);
        });
        reply
    }
}

struct Runner {
    place: Place,
    record: Record,
    call: Call,
    revision: Revision,
    waiting: Vec<(String, oneshot::Sender<Result<Json, ToolError>>)>,
    asked: usize,
}

impl Runner {
    async fn run(mut self) {
        let mut looks = tokio::time::interval(LOOK_EVERY);
        looks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        while self.record.is_running() {
            let must_save = tokio::select! {
                step = self.call.next() => self.take(step),
                _ = looks.tick() => self.take_answers().await || self.is_save_due(),
            };
            let is_cancelled = matches!(self.place.get("cancel").await, Ok(Some(_)));
            if is_cancelled {
                self.record.end(Status::Cancelled, |_| {});
            }
            if must_save && self.record.is_running() {
                self.record.settle_status();
                let _ = self.place.save(&mut self.record).await;
            }
        }
        let Self { place, mut record, .. } = self;
        drop(self.call);
        record.updated_ms = now_ms();
        // A store that is away must not lose the result.
        while place.save(&mut record).await.is_err() && now_ms() < record.created_ms + record.ttl_ms {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    fn is_save_due(&self) -> bool {
        now_ms() >= self.record.renewed_ms + RENEW_EVERY_MS || self.record.updated_ms > self.record.renewed_ms
    }

    /// Tells whether clients must see the change at once.
    fn take(&mut self, step: Step) -> bool {
        match step {
            Step::Done(outcome) => self.finish(outcome),
            Step::Event(Event::Progress { done, total, message }) => {
                self.record.message =
                    message.or_else(|| Some(total.map_or(done.to_string(), |total| format!("{done} of {total}"))));
            }
            Step::Event(Event::Ask { key, method, params, reply }) => {
                // A key is never used twice in one task.
                self.asked += 1;
                let key = format!("{key}-{}", self.asked);
                self.record
                    .questions
                    .push((key.clone(), Json::object([("method", method.into()), ("params", params)])));
                self.waiting.push((key, reply));
            }
            _ => return false,
        }
        self.record.updated_ms = now_ms();
        !self.waiting.is_empty() && !self.call.has_events()
    }

    fn finish(&mut self, outcome: Outcome) {
        match settle(outcome, &Kind::Tool, "", self.revision) {
            Ok(settled) => self.record.end(Status::Completed, |result| {
                settled.write(result, &self.place.core, &self.call, "", self.revision)
            }),
            Err(error) => self.record.fail(&error),
        }
        self.call.answered_with(self.record.outcome.as_ref().map_or("", |outcome| outcome.get()));
    }

    async fn take_answers(&mut self) -> bool {
        let before = self.waiting.len();
        for (key, reply) in std::mem::take(&mut self.waiting) {
            let stored = self.place.get(&format!("answer/{key}")).await.ok().flatten();
            match stored.and_then(|answer| serde_json::from_slice(&answer).ok()) {
                Some(answer) => drop(reply.send(Ok(answer))),
                None if reply.is_closed() => {}
                None => self.waiting.push((key, reply)),
            }
        }
        self.record.questions.retain(|(key, _)| self.waiting.iter().any(|(waiting, _)| waiting == key));
        self.waiting.len() < before
    }
}
