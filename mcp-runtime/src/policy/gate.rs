use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::Store;
use crate::lock;
use crate::tool::{ErrorKind, Rate, ToolError};

/// Limits how often and how many at once, for each key by itself. Nothing waits: overload is refused.
#[derive(Debug, Default)]
pub(crate) struct Gate {
    /// What is limited, as the refusal names it.
    name: String,
    rate: Option<Rate>,
    concurrency: Option<usize>,
    running_without_key: AtomicUsize,
    running: Mutex<HashMap<String, usize>>,
}

pub(crate) struct Pass<'a>(&'a Gate, Option<&'a str>);

impl Gate {
    pub fn new(name: String, rate: Option<Rate>, concurrency: Option<usize>) -> Self {
        Self { name, rate, concurrency, ..Self::default() }
    }

    pub fn concurrency(&self) -> Option<usize> {
        self.concurrency
    }

    pub fn running(&self) -> usize {
        self.running_without_key.load(Ordering::Relaxed)
    }

    pub async fn enter(&self, store: &Store) -> Result<Option<Pass<'_>>, ToolError> {
        let pass = self.take_place(None)?;
        self.count(None, store).await.map(|()| pass)
    }

    pub async fn count(&self, key: Option<&str>, store: &Store) -> Result<(), ToolError> {
        if let Some(Rate { calls, period }) = self.rate {
            let (count, left) =
                Box::pin(store.count(&format!("{}/{}", self.name, key.unwrap_or_default()), period)).await;
            if count > calls {
                return Err(self.busy(&format!("{calls} calls in {}", humantime::format_duration(period)), left));
            }
        }
        Ok(())
    }

    pub fn take_place<'a>(&'a self, key: Option<&'a str>) -> Result<Option<Pass<'a>>, ToolError> {
        let Some(limit) = self.concurrency else { return Ok(None) };
        let count = match key {
            Some(key) => *lock(&self.running).entry(key.into()).and_modify(|count| *count += 1).or_insert(1),
            None => self.running_without_key.fetch_add(1, Ordering::Relaxed) + 1,
        };
        let pass = Pass(self, key);
        if count > limit {
            Err(self.busy(&format!("{limit} calls at once"), Duration::from_secs(1)))
        } else {
            Ok(Some(pass))
        }
    }

    fn busy(&self, limit: &str, retry_after: Duration) -> ToolError {
        let seconds = retry_after.as_millis().div_ceil(1000).max(1) as u64;
        let message =
            format!("Too many calls: {} is limited to {limit}. Nothing was done. Try again in {seconds} s.", self.name);
        ToolError::of_kind(ErrorKind::Busy { retry_after: Duration::from_secs(seconds) }, message)
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let Some(key) = self.1 else {
            self.0.running_without_key.fetch_sub(1, Ordering::Relaxed);
            return;
        };
        let mut running = lock(&self.0.running);
        match running.get_mut(key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(running.remove(key)),
        }
    }
}
