//! What must outlive a request. It is kept in memory, or in Redis where replicas share it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;

use crate::expiring::Expiring;
use crate::lock;
use crate::tool::ToolError;

/// Each has its own bound in memory, so that large results cannot push out tasks.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Section {
    Results,
    Tasks,
    Approvals,
}

#[derive(Clone)]
pub(crate) struct Store {
    memory: Arc<Memory>,
}

struct Memory {
    sections: [Mutex<Expiring<Bytes>>; 3],
    counts: Mutex<Expiring<u32>>,
}

impl Default for Store {
    fn default() -> Self {
        let sections = [64 << 20, 64 << 20, 4 << 20].map(|bytes| Mutex::new(Expiring::with_capacity(bytes)));
        Self { memory: Arc::new(Memory { sections, counts: Mutex::new(Expiring::with_capacity(8 << 20)) }) }
    }
}

impl Store {
    pub async fn put(&self, section: Section, key: &str, value: Bytes, life: Duration) -> Result<(), ToolError> {
        let bytes = value.len();
        lock(&self.memory.sections[section as usize]).insert(key.into(), value, bytes, life);
        Ok(())
    }

    pub async fn get(&self, section: Section, key: &str) -> Result<Option<Bytes>, ToolError> {
        Ok(lock(&self.memory.sections[section as usize]).get(key).map(|(value, _)| value.clone()))
    }

    /// Of several that take one key at once, only one gets it.
    pub async fn take(&self, section: Section, key: &str) -> Result<Option<Bytes>, ToolError> {
        Ok(lock(&self.memory.sections[section as usize]).remove(key))
    }

    /// Counts one more in a window that opens with the first. Gives the count, and the time until it closes.
    pub async fn count(&self, key: &str, window: Duration) -> (u32, Duration) {
        let mut counts = lock(&self.memory.counts);
        if let Some((count, left)) = counts.get(key) {
            *count = count.saturating_add(1);
            return (*count, left);
        }
        counts.insert(key.into(), 1, 0, window);
        (1, window)
    }
}
