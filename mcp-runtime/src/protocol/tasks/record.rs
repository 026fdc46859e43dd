//! A task as it is stored.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::json::{Json, Object, ObjectWriter};
use crate::policy::Section;
use crate::protocol::{Core, RpcError};
use crate::tool::ToolError;

pub(super) const RENEW_EVERY_MS: u64 = 2000;
/// A running task whose record has not been renewed for this long may have lost its process.
const SILENT_AFTER_MS: u64 = 8000;
/// Stands in place of a cancellation, so that a process that was only paused does not revive its task.
const LOST: &[u8] = b"lost";

/// Stored as JSON. Later versions must still read `format` 1.
#[derive(Deserialize, Serialize)]
pub(super) struct Record {
    pub format: u32,
    pub id: String,
    pub status: Status,
    pub message: Option<String>,
    pub created_ms: u64,
    pub updated_ms: u64,
    pub renewed_ms: u64,
    pub ttl_ms: u64,
    pub questions: Vec<(String, Json)>,
    /// The result or the error.
    pub outcome: Option<Box<RawValue>>,
    /// Those of its tool, since a caller's rights may change while it runs.
    #[serde(default)]
    pub scopes: Vec<String>,
    #[serde(default)]
    pub tags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}

pub(super) fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

impl Record {
    pub fn is_running(&self) -> bool {
        matches!(self.status, Status::Working | Status::InputRequired)
    }

    pub fn end(&mut self, status: Status, write: impl FnOnce(&mut ObjectWriter<'_>)) {
        let mut outcome = String::new();
        write(&mut ObjectWriter::new(&mut outcome));
        (self.status, self.message, self.outcome) = (status, None, RawValue::from_string(outcome).ok());
        self.questions.clear();
    }

    pub fn fail(&mut self, error: &RpcError) {
        self.end(Status::Failed, |out| error.write(out));
        self.message = Some(error.message.clone());
    }

    fn lose(&mut self) {
        self.fail(&RpcError::new(-32603, 200, "The server that ran this task has stopped. Its outcome is unknown."));
    }

    pub fn settle_status(&mut self) {
        if self.is_running() {
            self.status = if self.questions.is_empty() { Status::Working } else { Status::InputRequired };
        }
    }

    pub fn write(&self, task: &mut ObjectWriter<'_>) {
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
pub(super) struct Place {
    pub core: Arc<Core>,
    key: String,
}

impl Place {
    pub fn new(core: Arc<Core>, id: &str, caller: &str) -> Self {
        Self { core, key: format!("{}:{caller}/{}:{id}", caller.len(), id.len()) }
    }

    pub async fn get(&self, part: &str) -> Result<Option<Bytes>, ToolError> {
        self.core.policy.store.get(Section::Tasks, &format!("{}/{part}", self.key)).await
    }

    pub async fn put(&self, part: &str, value: impl Into<Bytes>, record: &Record) -> Result<(), ToolError> {
        let life = Duration::from_millis((record.created_ms + record.ttl_ms).saturating_sub(now_ms()).max(1000));
        self.core.policy.store.put(Section::Tasks, &format!("{}/{part}", self.key), value.into(), life).await
    }

    pub async fn save(&self, record: &mut Record) -> Result<(), ToolError> {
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
    pub async fn load(&self) -> Result<Record, RpcError> {
        let stored = self.get("record").await?.and_then(|stored| serde_json::from_slice::<Record>(&stored).ok());
        let mut record = stored.ok_or_else(unknown)?;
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

pub(super) fn unknown() -> RpcError {
    RpcError::invalid_params("Unknown task: it has expired, or is not one of yours")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_format_1_opens_whole() {
        let stored = include_str!("../../../../tests/stored/task-1.json").trim();
        let record: Record = serde_json::from_str(stored).unwrap();
        let mut task = String::new();
        record.write(&mut ObjectWriter::new(&mut task));
        let (task, stored): (Json, Json) = (task.parse().unwrap(), stored.parse().unwrap());
        assert_eq!((&task["result"], task["status"].as_str()), (&stored["outcome"], Some("completed")));
        assert_eq!(task["lastUpdatedAt"].as_str(), Some("2027-01-02T14:26:44.000Z"));
    }
}
