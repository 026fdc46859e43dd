//! Follows a job that the upstream has only accepted, until it ends.

use std::time::Duration;

use http::StatusCode;
use http::header::LOCATION;
use url::Url;

use super::exchange::{Answer, Exchange};
use super::reply::is_among;
use super::request::Request;
use crate::json::Raw;
use crate::parse_duration;
use crate::tool::{ErrorKind, Poll, ToolError};

const MAX_MISSES: u32 = 4;
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

impl Exchange<'_> {
    /// The answer that holds the job's result. An answer that names no job is that already.
    pub async fn await_job(&mut self, poll: &Poll, mut answer: Answer, first: &Request) -> Result<Answer, ToolError> {
        let Some(mut status_url) = self.status_url(poll, &answer) else {
            return match answer.status {
                StatusCode::ACCEPTED => {
                    Err(self.failed(Some(answer.status), "the reply does not say where the job's status is", ""))
                }
                _ => Ok(answer),
            };
        };
        self.context.become_task();
        let interval = poll
            .interval
            .as_deref()
            .and_then(|interval| parse_duration(interval).ok())
            .unwrap_or(Duration::from_secs(1));
        let mut misses = 0;
        for look in 1.. {
            tokio::time::sleep(
                answer.retry_after().unwrap_or(interval).clamp(SHORTEST_PAUSE, LONGEST_PAUSE.max(interval)),
            )
            .await;
            // The job goes on whether or not its status can be read just now.
            (answer, misses) = match self.read(status_url.clone(), first).await {
                Ok(answer) => (answer, 0),
                Err(error)
                    if misses < MAX_MISSES
                        && matches!(error.kind(), ErrorKind::Upstream { status: None | Some(429 | 500..) }) =>
                {
                    misses += 1;
                    continue;
                }
                Err(error) => {
                    return Err(error.reworded(|cause| {
                        format!("{cause} The job's status is at {}.", self.redactor.message(status_url.as_str()))
                    }));
                }
            };
            let text = self.redactor.message(&self.decode(&answer).0);
            let at = |pointer: &Option<String>| Raw::parse_any_depth(&text).ok()?.pointer(pointer.as_ref()?);
            let is_redirected = answer.url != status_url;
            match at(&poll.status) {
                Some(state) if is_among(state, &poll.failed) => {
                    return Err(self.failed(None, &format!("the job ended as {}: {text}", state.text()), ""));
                }
                Some(state) if !is_among(state, &poll.done) && !is_redirected => {
                    self.context.progress(look.into(), None, state.to_plain())
                }
                None if answer.status == StatusCode::ACCEPTED => {
                    status_url =
                        answer.header(LOCATION).and_then(|moved| answer.url.join(moved).ok()).unwrap_or(status_url);
                    self.context.progress(look.into(), None, "running");
                }
                None if poll.status.is_some() && !is_redirected => {
                    return Err(self.failed(
                        None,
                        &format!("the job's status has no state where it was declared to be: {text}"),
                        "",
                    ));
                }
                _ => break,
            }
        }
        match self.value_at(&answer, poll.result.as_ref()).and_then(|url| answer.url.join(url.as_str()?).ok()) {
            Some(url) => self.read(url, first).await,
            None => Ok(answer),
        }
    }

    fn status_url(&self, poll: &Poll, answer: &Answer) -> Option<Url> {
        match (&poll.route, &poll.url) {
            (Some(route), _) => self.plan.url_of(route, "id", &self.value_at(answer, poll.id.as_ref())?),
            (_, Some(pointer)) => answer.url.join(self.value_at(answer, Some(pointer))?.as_str()?).ok(),
            _ => {
                let header = ["operation-location", "location", "content-location"]
                    .into_iter()
                    .find_map(|name| answer.header(name));
                answer.url.join(header.filter(|_| answer.status == StatusCode::ACCEPTED)?).ok()
            }
        }
    }

    fn value_at(&self, answer: &Answer, pointer: Option<&String>) -> Option<crate::json::Json> {
        let pointer = pointer?;
        let text = self.decode(answer).0;
        Raw::parse_any_depth(&text)
            .ok()?
            .pointer(pointer)
            .filter(|value| !value.is_array() && !value.is_object())
            .map(Raw::to_json)
    }
}
