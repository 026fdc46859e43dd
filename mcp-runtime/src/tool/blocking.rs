//! Runs sync functions off the async threads, without a hand-off for each.
//!
//! Waking a thread costs more than all the rest of a cheap call. So the calls that are waiting go to one thread
//! as a batch, and their results come back together. A batch that takes longer than [`PATIENCE`] has something
//! slow in it: what is finished is delivered at once, and each call that is left gets a thread of its own.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::{spawn_blocking, yield_now};

use crate::lock;
use crate::tool::Outcome;

const PATIENCE: Duration = Duration::from_millis(3);

type Reply = oneshot::Sender<std::thread::Result<Outcome>>;
type Job = (Box<dyn FnOnce() -> Outcome + Send>, Reply);

#[derive(Clone, Default)]
pub(crate) struct Blocking(Arc<Queue>);

#[derive(Default)]
struct Queue {
    /// `Some` while a dispatcher runs.
    waiting: Mutex<Option<VecDeque<Job>>>,
    threads: AtomicUsize,
}

struct Batch {
    waiting: VecDeque<Job>,
    /// `None` once the dispatcher has stopped waiting for them.
    finished: Option<Vec<(Reply, std::thread::Result<Outcome>)>>,
}

impl Blocking {
    pub async fn run(&self, function: Box<dyn FnOnce() -> Outcome + Send>) -> Outcome {
        let (reply, outcome) = oneshot::channel();
        let is_first = {
            let mut waiting = lock(&self.0.waiting);
            let is_first = waiting.is_none();
            waiting.get_or_insert_default().push_back((function, reply));
            is_first
        };
        if is_first {
            tokio::spawn(Dispatcher { queue: Arc::clone(&self.0), is_done: false }.run());
        }
        match outcome.await {
            Ok(outcome) => outcome.unwrap_or_else(|panic| resume_unwind(panic)),
            Err(_) => Err("The server is shutting down.".into()),
        }
    }

    /// Whether a function is still running, which would keep the runtime from ending.
    pub fn is_busy(&self) -> bool {
        self.0.threads.load(Ordering::Acquire) > 0
    }
}

struct Dispatcher {
    queue: Arc<Queue>,
    is_done: bool,
}

impl Dispatcher {
    async fn run(mut self) {
        loop {
            // Lets the other requests that have arrived join the batch.
            yield_now().await;
            let Some(waiting) = self.take_jobs() else { return };
            let finished = Some(Vec::with_capacity(waiting.len()));
            let batch = Arc::new(Mutex::new(Batch { waiting, finished }));
            let _ = tokio::time::timeout(PATIENCE, self.start_thread(&batch)).await;
            let (finished, left) = {
                let mut batch = lock(&batch);
                (batch.finished.take(), batch.waiting.len())
            };
            for (reply, outcome) in finished.into_iter().flatten() {
                let _ = reply.send(outcome);
            }
            for _ in 0..left {
                self.start_thread(&batch);
            }
        }
    }

    fn take_jobs(&mut self) -> Option<VecDeque<Job>> {
        let mut waiting = lock(&self.queue.waiting);
        let jobs = waiting.take().filter(|jobs| !jobs.is_empty());
        *waiting = jobs.as_ref().map(|jobs| VecDeque::with_capacity(jobs.len()));
        self.is_done = jobs.is_none();
        jobs
    }

    fn start_thread(&self, batch: &Arc<Mutex<Batch>>) -> tokio::task::JoinHandle<()> {
        let (queue, batch) = (Arc::clone(&self.queue), Arc::clone(batch));
        spawn_blocking(move || {
            let next = || lock(&batch).waiting.pop_front();
            for (function, reply) in std::iter::from_fn(next).filter(|(_, reply)| !reply.is_closed()) {
                queue.threads.fetch_add(1, Ordering::AcqRel);
                let outcome = catch_unwind(AssertUnwindSafe(function));
                queue.threads.fetch_sub(1, Ordering::AcqRel);
                match &mut lock(&batch).finished {
                    Some(finished) => finished.push((reply, outcome)),
                    None => drop(reply.send(outcome)),
                }
            }
        })
    }
}

impl Drop for Dispatcher {
    /// A runtime that ends takes its dispatcher along. The next one must start another.
    fn drop(&mut self) {
        if !self.is_done {
            *lock(&self.queue.waiting) = None;
        }
    }
}
