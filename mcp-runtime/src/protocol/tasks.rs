//! The tasks extension. The process that runs a task only writes its record to the store and looks there for
//! answers and cancellation, so any replica can serve `tasks/get`, `tasks/update` and `tasks/cancel`.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use super::dispatch::Request;
use super::era::TASKS;
use super::results::settle;
use super::{Action, Core, Reply, Revision, RpcError};
use crate::json::{Json, Object, ObjectWriter};
use crate::policy::{Call, Section, Step};
use crate::random;
use crate::tool::{Caller, Capabilities, Event, Kind, Outcome, Tool, ToolError};

/// How long a record is kept after the task's own deadline.
const AFTERLIFE: Duration = Duration::from_secs(3600);
const LOOK_EVERY: Duration = Duration::from_millis(250);
const RENEW_EVERY_MS: u64 = 2000;
/// A running task whose record has not been renewed for this long may have lost its process.
const SILENT_AFTER_MS: u64 = 8000;
/// Stands in place of a cancellation, so that a process that was only paused does not revive its task.
const LOST: &[u8] = b"lost";

/// Stored as JSON. Later versions must still read `format` 1.
#[derive(Deserialize, Serialize)]
struct Record {
    format: u32,
    id: String,
    status: Status,
    message: Option<String>,
    created_ms: u64,
    updated_ms: u64,
    renewed_ms: u64,
    ttl_ms: u64,
    questions: Vec<(String, Json)>,
    /// The result or the error.
    outcome: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}

fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

pub(super) fn unsupported() -> RpcError {
    let required = Json::object([("extensions", Json::object([(TASKS, Json::object([]))]))]);
    Capabilities::missing(required, "the tasks extension").into()
}

impl Record {
    fn is_running(&self) -> bool {
        matches!(self.status, Status::Working | Status::InputRequired)
    }

    fn end(&mut self, status: Status, write: impl FnOnce(&mut ObjectWriter<'_>)) {
        let mut outcome = String::new();
        write(&mut ObjectWriter::new(&mut outcome));
        (self.status, self.message, self.outcome) = (status, None, RawValue::from_string(outcome).ok());
        self.questions.clear();
    }

    fn fail(&mut self, error: &RpcError) {
        self.end(Status::Failed, |out| error.write(out));
        self.message = Some(error.message.clone());
    }

    fn lose(&mut self) {
        self.fail(&RpcError::new(-32603, 200, "The server that ran this task has stopped. Its outcome is unknown."));
    }

    fn settle_status(&mut self) {
        if self.is_running() {
            self.status = if self.questions.is_empty() { Status::Working } else { Status::InputRequired };
        }
    }

    fn write(&self, task: &mut ObjectWriter<'_>) {
        let time = |ms: u64| humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(ms)).to_string();
        task.string("taskId", &self.id).json("status", &Json::from_serialize(&self.status).unwrap_or_default());
        task.optional_string("statusMessage", self.message.as_deref());
        task.string("createdAt", &time(self.created_ms)).string("lastUpdatedAt", &time(self.updated_ms));
        task.json("ttlMs", &self.ttl_ms.into()).raw("pollIntervalMs", "1000");
        match (self.status, &self.outcome) {
            (Status::InputRequired, _) => {
                _ = task.json("inputRequests", &Object::from_iter(self.questions.clone()).into())
            }
            (Status::Completed, Some(result)) => _ = task.raw("result", result.get()),
            (Status::Failed, Some(error)) => _ = task.raw("error", error.get()),
            _ => {}
        }
    }
}

/// A task's keys in the store. They include the caller, to whom alone the task exists.
struct Place {
    core: Arc<Core>,
    key: String,
}

impl Place {
    fn new(core: Arc<Core>, id: &str, caller: &str) -> Self {
        Self { core, key: format!("{}:{caller}/{}:{id}", caller.len(), id.len()) }
    }

    async fn get(&self, part: &str) -> Result<Option<Bytes>, ToolError> {
        self.core.policy.store.get(Section::Tasks, &format!("{}/{part}", self.key)).await
    }

    async fn put(&self, part: &str, value: impl Into<Bytes>, record: &Record) -> Result<(), ToolError> {
        let life = Duration::from_millis((record.created_ms + record.ttl_ms).saturating_sub(now_ms()).max(1000));
        self.core.policy.store.put(Section::Tasks, &format!("{}/{part}", self.key), value.into(), life).await
    }

    async fn save(&self, record: &mut Record) -> Result<(), ToolError> {
        record.renewed_ms = now_ms();
        self.put("record", serde_json::to_vec(record).map_err(ToolError::new)?, record).await
    }

    /// Silence alone does not tell: the store itself may have been away. So the process is given a moment more.
    async fn is_lost(&self, record: &Record) -> Result<bool, ToolError> {
        if now_ms() < record.renewed_ms + SILENT_AFTER_MS {
            return Ok(false);
        }
        let part = format!("doubted/{}", record.renewed_ms);
        match self.get(&part).await?.and_then(|since| serde_json::from_slice::<u64>(&since).ok()) {
            Some(since) => Ok(now_ms() > since + 2 * RENEW_EVERY_MS),
            None => self.put(&part, now_ms().to_string(), record).await.map(|()| false),
        }
    }

    /// The record, with what the running process has not seen yet, or can no longer write.
    async fn load(&self) -> Result<Record, RpcError> {
        let stored = self.get("record").await?.and_then(|stored| serde_json::from_slice::<Record>(&stored).ok());
        let mut record =
            stored.ok_or_else(|| RpcError::invalid_params("Unknown task: it has expired, or is not one of yours"))?;
        match self.get("cancel").await?.as_deref() {
            Some(LOST) => record.lose(),
            Some(_) if record.is_running() => record.end(Status::Cancelled, |_| {}),
            None if record.is_running() && self.is_lost(&record).await? => {
                self.put("cancel", LOST, &record).await?;
                record.lose();
            }
            _ => {}
        }
        for (key, request) in std::mem::take(&mut record.questions) {
            if self.get(&format!("answer/{key}")).await?.is_none() {
                record.questions.push((key, request));
            }
        }
        record.settle_status();
        Ok(record)
    }
}

/// A task that is in the store, and does not run yet.
pub(super) struct Opened(Place, Record);

pub(super) async fn open(core: &Arc<Core>, tool: &Tool, caller: &Caller) -> Result<Opened, ToolError> {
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
                _ = looks.tick() => self.take_answers().await || now_ms() >= self.record.renewed_ms + RENEW_EVERY_MS || self.record.updated_ms > self.record.renewed_ms,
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
        self.call.result_bytes = self.record.outcome.as_ref().map_or(0, |outcome| outcome.get().len());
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

impl Core {
    pub(super) fn about_task(self: &Arc<Self>, method: &str, request: &Request<'_>) -> Result<Action, RpcError> {
        if !request.era.client.tasks {
            return Err(unsupported());
        }
        let place = Place::new(Arc::clone(self), &request.params.text("taskId")?, request.peer.caller.key());
        let (method, answers, revision) =
            (method.to_owned(), request.params.object("inputResponses")?, request.era.revision);
        Ok(self.work(request, |core, id| async move {
            let record = place.load().await?;
            match method.as_str() {
                "tasks/get" => return Ok(core.result_for(&id, revision, |task| record.write(task))),
                "tasks/cancel" if record.is_running() => place.put("cancel", "1", &record).await?,
                "tasks/update" => {
                    for (key, answer) in record.questions.iter().filter_map(|(key, _)| Some((key, answers.get(key)?))) {
                        place.put(&format!("answer/{key}"), answer.to_text(), &record).await?;
                    }
                }
                _ => {}
            }
            Ok(core.result_for(&id, revision, |_| {}))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_format_1_opens_whole() {
        let stored = include_str!("../../../tests/stored/task-1.json").trim();
        let record: Record = serde_json::from_str(stored).unwrap();
        let mut task = String::new();
        record.write(&mut ObjectWriter::new(&mut task));
        let (task, stored): (Json, Json) = (task.parse().unwrap(), stored.parse().unwrap());
        assert_eq!((&task["result"], task["status"].as_str()), (&stored["outcome"], Some("completed")));
        assert_eq!(task["lastUpdatedAt"].as_str(), Some("2027-01-02T14:26:44.000Z"));
    }
}
