//! What a function knows of its call, and its line to the client.
//!
//! The context only queues [`Event`]s. The protocol layer takes them and decides what they are on the wire.

use std::any::{Any, TypeId};
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use super::blocking::Blocking;
use super::{Caller, Capabilities, ToolError};
use crate::Limits;
use crate::json::{Json, Object};

/// Progress and log messages beyond this many, which the client has not taken, are dropped.
const MAX_QUEUED: usize = 256;

/// The call in progress. Take it as a parameter: it is injected, and stays out of the schema.
///
/// `Context::default()` belongs to no call, for calling the function from other code.
#[derive(Clone)]
pub struct Context(Arc<Call>);

struct Call {
    environment: Arc<Environment>,
    caller: Caller,
    client_capabilities: Capabilities,
    is_cancelled: AtomicBool,
    cancellation: Notify,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub events: VecDeque<Event>,
    pub waker: Option<Waker>,
    /// `None` while nothing runs the call, and so nothing would take its events.
    pub deadline: Option<Instant>,
    /// How many questions wait for an answer. The deadline does not run meanwhile.
    pub questions: usize,
    pub has_asked: bool,
    /// Whether an earlier round of the call has been counted against the caller's rate.
    pub is_counted: bool,
    pub warnings: Vec<String>,
    pub metadata: Option<Object>,
    pub traceparent: Option<String>,
    /// What has passed between the call and its upstream, if the caller has asked to see it.
    pub exchange: Option<Vec<String>>,
}

pub(crate) enum Event {
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    Log { level: LogLevel, data: Json },
    Ask { key: String, method: &'static str, params: Json, reply: oneshot::Sender<Result<Json, ToolError>> },
    BecomeTask,
}

/// What the calls of one tool share.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub limits: Limits,
    pub states: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
    pub blocking: Blocking,
}

/// How grave a log message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

tokio::task_local! {
    static CURRENT: Context;
}

impl Default for Context {
    fn default() -> Self {
        Self::new(Arc::default(), Caller::default(), Capabilities::default())
    }
}

impl Context {
    pub(crate) fn new(environment: Arc<Environment>, caller: Caller, client_capabilities: Capabilities) -> Self {
        let (is_cancelled, cancellation, state) = Default::default();
        Self(Arc::new(Call { environment, caller, client_capabilities, is_cancelled, cancellation, state }))
    }

    /// Who makes the call.
    pub fn caller(&self) -> &Caller {
        &self.0.caller
    }

    /// Tells the client how far the work is, if it has asked to be told. `done` must grow.
    pub fn progress(&self, done: f64, total: impl Into<Option<f64>>, message: impl Into<String>) {
        let message = Some(message.into()).filter(|message| !message.is_empty());
        self.emit(Event::Progress { done, total: total.into(), message });
    }

    /// Sends the client a log message, if it has asked for those of this level.
    pub fn log(&self, level: LogLevel, data: impl Into<Json>) {
        self.emit(Event::Log { level, data: data.into() });
    }

    /// Adds to `warnings` in the result's `_meta`.
    pub fn warn(&self, warning: impl Into<String>) {
        self.state().warnings.push(warning.into());
    }

    /// Sets a member of the result's `_meta`.
    pub fn set_metadata(&self, key: impl AsRef<str>, value: impl Into<Json>) {
        self.state().metadata.get_or_insert_default().insert(key, value);
    }

    /// Whether nobody waits for the result any more. A long blocking function should look now and then;
    /// an async one is simply dropped.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::Acquire)
    }

    /// Waits until the call is cancelled or its deadline passes, for work that it has spawned.
    pub async fn cancelled(&self) {
        let notified = self.0.cancellation.notified();
        if !self.is_cancelled() {
            notified.await;
        }
    }

    /// The time until the deadline.
    pub fn time_left(&self) -> Duration {
        self.state()
            .deadline
            .map_or(self.limits().timeout, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Goes on as a task, with a task's deadline. A client that supports tasks gets its handle now.
    pub fn become_task(&self) {
        self.emit(Event::BecomeTask);
    }

    /// The call whose async function is running.
    pub(crate) fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    pub(crate) fn around<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, work)
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.environment.limits
    }

    pub(crate) fn environment(&self) -> &Arc<Environment> {
        &self.0.environment
    }

    /// What the client can be asked for.
    pub fn client_capabilities(&self) -> Capabilities {
        self.0.client_capabilities
    }

    pub(crate) fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::Release);
        self.0.cancellation.notify_waiters();
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        crate::lock(&self.0.state)
    }

    pub(crate) fn emit(&self, event: Event) {
        let mut state = self.state();
        let is_droppable = |event: &Event| matches!(event, Event::Progress { .. } | Event::Log { .. });
        if state.deadline.is_none() {
            return;
        }
        if state.events.len() >= MAX_QUEUED
            && let Some(oldest) = state.events.iter().position(is_droppable)
        {
            state.events.remove(oldest);
        }
        state.events.push_back(event);
        if let Some(waker) = state.waker.take() {
            waker.wake();
        }
    }
}
