use std::collections::HashMap;
use std::sync::Mutex;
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
    running: Mutex<HashMap<String, usize>>,
}

pub(crate) struct Pass<'a>(&'a Gate, &'a str);

impl Gate {
    pub fn new(name: String, rate: Option<Rate>, concurrency: Option<usize>) -> Self {
        Self { name, rate, concurrency, running: Mutex::default() }
    }

    pub async fn enter<'a>(&'a self, key: &'a str, store: &Store) -> Result<Option<Pass<'a>>, ToolError> {
        let pass = self.take_place(key)?;
        if let Some(Rate { calls, period }) = self.rate {
            let (count, left) = Box::pin(store.count(&format!("{}/{key}", self.name), period)).await;
            if count > calls {
                return Err(busy(
                    &self.name,
                    &format!("{calls} calls in {}", humantime::format_duration(period)),
                    left,
                ));
            }
        }
        Ok(pass)
    }

    fn take_place<'a>(&'a self, key: &'a str) -> Result<Option<Pass<'a>>, ToolError> {
        let Some(limit) = self.concurrency else { return Ok(None) };
        let mut running = lock(&self.running);
        let count = running.get(key).copied().unwrap_or_default();
        if count >= limit {
            return Err(busy(&self.name, &format!("{limit} calls at once"), Duration::from_secs(1)));
        }
        running.insert(key.into(), count + 1);
        Ok(Some(Pass(self, key)))
    }
}

fn busy(what: &str, limit: &str, retry_after: Duration) -> ToolError {
    let seconds = retry_after.as_millis().div_ceil(1000).max(1) as u64;
    let message = format!("Too many calls: {what} is limited to {limit}. Nothing was done. Try again in {seconds} s.");
    ToolError::of_kind(ErrorKind::Busy { retry_after: Duration::from_secs(seconds) }, message)
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut running = lock(&self.0.running);
        match running.get_mut(self.1) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(running.remove(self.1)),
        }
    }
}
