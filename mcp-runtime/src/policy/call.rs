//! One call, from its admission to its outcome.

use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::{Instant, Sleep};

use super::gate::Pass;
use super::{CallRecord, Entry, Gate, Observer, RefusalObserver, Span, Store, budget, observe};
use crate::json::{Json, Object, Raw};
use crate::tool::{
    APPROVAL_KEY, Answer, Caller, Capabilities, Context, ErrorKind, Event, Kind, Outcome, TaskMode, ToolError,
};

/// How long a call may be silent. Clients commonly give up after 30 s.
const QUIET: Duration = Duration::from_secs(10);

pub(crate) struct Policy {
    pub store: Store,
    pub server_gate: Gate,
    pub caller_gate: Gate,
    pub stream_gate: Gate,
    pub observers: Vec<Observer>,
    pub refusal_observers: Vec<RefusalObserver>,
    pub has_traces: bool,
}

/// A running call. Whoever holds it takes its [`Step`]s; dropping it cancels the call.
pub(crate) struct Call {
    pub context: Context,
    pub entry: Arc<Entry>,
    work: Work,
    started: Instant,
    limit: Duration,
    quiet_since: Instant,
    timer: Option<Pin<Box<Sleep>>>,
    policy: Arc<Policy>,
    span: Option<Span>,
    /// Kept only for observers.
    arguments: String,
    pub outcome_name: &'static str,
    result_bytes: usize,
}

enum Work {
    Running(BoxFuture<'static, std::thread::Result<Outcome>>),
    /// Events that came before the outcome are still to be taken.
    Finished(Outcome),
    Taken,
}

pub(crate) enum Step {
    Event(Event),
    /// Nothing has happened for a while.
    Quiet,
    Done(Outcome),
}

impl Policy {
    /// `is_budgeted`: whether the result is for a model, and so is cut to the budget.
    pub fn start(
        self: &Arc<Self>,
        entry: Arc<Entry>,
        arguments: Object,
        caller: Caller,
        client: Capabilities,
        is_budgeted: bool,
    ) -> Call {
        let (entry, arguments) = entry.target(arguments, &caller);
        let context = Context::new(Arc::clone(&entry.environment), caller, client);
        let (started, limit) = (Instant::now(), entry.tool.timeout.unwrap_or(context.limits().timeout));
        context.state().deadline = Some(started + limit);
        let (policy, called, within) = (Arc::clone(self), Arc::clone(&entry), context.clone());
        let mut observed = String::new();
        if !self.observers.is_empty() {
            arguments.push_to(&mut observed);
        }
        let work = async move {
            let is_counted = within.state().is_counted;
            let _admitted = policy.admit(within.caller(), is_counted).await?;
            let output = policy.perform(&called, &within, arguments).await?;
            match within
                .limits()
                .result_budget
                .filter(|_| is_budgeted && called.tool.is_forwarded && called.tool.kind == Kind::Tool)
            {
                Some(bytes) if budget::size(&output) > bytes => {
                    Box::pin(budget::cut(output, bytes, within.caller(), &policy.store)).await
                }
                _ => Ok(output),
            }
        };
        let work = Work::Running(Box::pin(AssertUnwindSafe(work).catch_unwind()));
        Call {
            context,
            entry,
            work,
            started,
            limit,
            quiet_since: started,
            timer: None,
            policy: Arc::clone(self),
            span: None,
            arguments: observed,
            outcome_name: "cancelled",
            result_bytes: 0,
        }
    }

    /// `is_counted`: whether the caller's rate has been charged for this call before.
    pub async fn admit<'a>(&'a self, caller: &'a Caller, is_counted: bool) -> Result<[Option<Pass<'a>>; 2], ToolError> {
        let passes = [self.server_gate.take_place(None)?, self.caller_gate.take_place(caller.quota())?];
        if !is_counted {
            self.caller_gate.count(caller.quota(), &self.store).await?;
        }
        Ok(passes)
    }

    /// Callers that cannot be told apart are only limited by the number of connections.
    pub fn open_stream<'a>(&'a self, caller: &'a Caller) -> Result<Option<Pass<'a>>, ToolError> {
        caller.quota().map_or(Ok(None), |quota| self.stream_gate.take_place(Some(quota)))
    }

    /// Tells of a request that never became a call.
    pub fn refused(&self, reason: &'static str) {
        self.refusal_observers.iter().for_each(|observer| observer(reason));
    }

    /// The part that is the tool's own.
    async fn perform(&self, entry: &Entry, context: &Context, arguments: Object) -> Outcome {
        let tool = &entry.tool;
        let arguments = entry.checker()?.check(tool, arguments)?;
        if tool.confirm {
            Box::pin(approve(entry, context, &arguments)).await?;
        }
        let _of_tool = entry.gate.enter(&self.store).await?;
        let _of_upstream = match &entry.upstream_gate {
            Some(gate) => gate.enter(&self.store).await?,
            None => None,
        };
        if tool.task != TaskMode::WhenSlow {
            context.become_task();
            // Whether it can become one is settled before it has done anything.
            tokio::task::yield_now().await;
        }
        let handler = tool.handler.as_ref().ok_or("The tool has no handler.")?;
        let mut output = handler(context.clone(), arguments).await?;
        output.is_wrapped |= entry.is_wrapped;
        entry.check_output(output)
    }
}

async fn approve(entry: &Entry, context: &Context, arguments: &Object) -> Result<(), ToolError> {
    let name = &entry.tool.name;
    let action = if entry.tool.preview.is_some() { "send this request" } else { "run with these arguments" };
    let question = format!("Allow `{name}` to {action}?\n\n{}", entry.tool.show(arguments)?);
    let no_fields = Json::object([("type", "object".into()), ("properties", Json::object([]))]);
    let asked = context.ask_form(APPROVAL_KEY, &question, no_fields).await;
    match asked.map_err(|error| error.reworded(|cause| format!("`{name}` needs a person's approval. {cause}")))? {
        Answer::Accepted(_) => Ok(()),
        _ => Err(ToolError::of_kind(
            ErrorKind::Denied,
            "The person declined, so nothing was done. Do not try again unless they ask.",
        )),
    }
}

impl Call {
    /// Safe to drop before it is ready: nothing is lost.
    pub async fn next(&mut self) -> Step {
        let step = std::future::poll_fn(|task| self.poll_next(task)).await;
        if let Step::Done(outcome) = &step {
            self.outcome_name = observe::name_of(outcome);
        }
        step
    }

    /// Tells observers how large the answer is.
    pub fn answered_with(&mut self, text: &str) {
        self.result_bytes = text.len();
    }

    pub fn has_events(&self) -> bool {
        !self.context.state().events.is_empty()
    }

    /// Makes the call part of the client's trace.
    pub fn continue_trace(&mut self, traceparent: Option<&str>) {
        self.span = self.policy.has_traces.then(|| Span::under(traceparent));
        self.context.state().traceparent = self.span.as_ref().map(Span::traceparent);
    }

    /// For callers that have no line to a client.
    pub async fn outcome(&mut self) -> Outcome {
        loop {
            if let Step::Done(outcome) = self.next().await {
                return outcome;
            }
        }
    }

    /// `execution_time_ms`, `warnings`, and whatever the tool has added.
    pub fn write_metadata(&self, meta: &mut crate::json::ObjectWriter<'_>) {
        let (state, micros) = (self.context.state(), self.started.elapsed().as_micros() as u64);
        let (mut whole, mut fraction) = (itoa::Buffer::new(), itoa::Buffer::new());
        meta.key("execution_time_ms").extend([
            whole.format(micros / 1000),
            ".",
            &fraction.format(1000 + micros % 1000)[1..],
        ]);
        meta.list("warnings", &state.warnings, |out, warning| crate::json::push_string(out, warning));
        if let Some(exchange) = &state.exchange {
            meta.json("exchange", &exchange.iter().collect());
        }
        let added = state.metadata.iter().flat_map(Object::iter);
        for (key, value) in added.filter(|(key, _)| !matches!(*key, "execution_time_ms" | "warnings")) {
            meta.json(key, value);
        }
    }

    fn poll_next(&mut self, task: &mut std::task::Context<'_>) -> Poll<Step> {
        // What is queued goes first: a call that is to become a task must not run on before it has.
        if let Some(event) = self.take_event(None) {
            return Poll::Ready(Step::Event(event));
        }
        if let Work::Running(work) = &mut self.work
            && let Poll::Ready(outcome) = work.as_mut().poll(task)
        {
            self.work = Work::Finished(outcome.unwrap_or_else(|panic| Err(self.panicked(&*panic))));
        }
        if let Some(event) = self.take_event(Some(task)) {
            return Poll::Ready(Step::Event(event));
        }
        match std::mem::replace(&mut self.work, Work::Taken) {
            Work::Finished(outcome) => return Poll::Ready(Step::Done(outcome)),
            unfinished => self.work = unfinished,
        }
        self.poll_timer(task)
    }

    fn take_event(&mut self, task: Option<&std::task::Context<'_>>) -> Option<Event> {
        let mut state = self.context.state();
        let Some(event) = state.events.pop_front() else {
            state.waker = task.map(|task| task.waker().clone());
            return None;
        };
        if matches!(event, Event::BecomeTask) && self.entry.tool.timeout.is_none() {
            self.limit = self.context.limits().task_timeout;
            state.deadline = state.deadline.max(Some(self.started + self.limit));
        }
        Some(event)
    }

    fn poll_timer(&mut self, task: &mut std::task::Context<'_>) -> Poll<Step> {
        let deadline = Some(self.context.state()).filter(|state| state.questions == 0).and_then(|state| state.deadline);
        let quiet = self.quiet_since + QUIET;
        let due = deadline.map_or(quiet, |deadline| deadline.min(quiet));
        let timer = self.timer.get_or_insert_with(|| Box::pin(tokio::time::sleep_until(due)));
        if timer.deadline() != due {
            timer.as_mut().reset(due);
        }
        ready!(timer.as_mut().poll(task));
        if Some(due) != deadline {
            self.quiet_since = Instant::now();
            return Poll::Ready(Step::Quiet);
        }
        self.context.cancel();
        self.work = Work::Taken;
        let (name, limit) = (&self.entry.tool.name, humantime::format_duration(self.limit));
        let advice = match self.entry.tool.is_read_only() {
            true => "Try again, or ask for less.",
            false => "Its outcome is unknown: check whether it took effect before calling it again.",
        };
        Poll::Ready(Step::Done(Err(ToolError::of_kind(
            ErrorKind::Timeout,
            format!("`{name}` timed out after {limit}. {advice}"),
        ))))
    }

    fn panicked(&self, panic: &(dyn std::any::Any + Send)) -> ToolError {
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        ToolError::new(format!(
            "`{}` panicked: {}",
            self.entry.tool.name,
            crate::text::shorten(message.unwrap_or("no message"), 1000)
        ))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if matches!(self.work, Work::Running(_)) {
            self.context.cancel();
        }
        for observer in &self.policy.observers {
            observer(&CallRecord {
                tool: &self.entry.tool,
                caller: self.context.caller(),
                arguments: Raw::trusted(&self.arguments),
                duration: self.started.elapsed(),
                result_bytes: self.result_bytes,
                outcome: self.outcome_name,
                span: self.span,
            });
        }
        let mut state = self.context.state();
        (state.deadline, state.waker) = (None, None);
        state.events.clear();
    }
}
