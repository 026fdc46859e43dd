//! What must outlive a request. It is kept in memory, or in Redis where replicas share it.

#[cfg(feature = "redis")]
mod redis;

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
    #[cfg(feature = "redis")]
    shared: Option<Arc<redis::Redis>>,
}

struct Memory {
    sections: [Mutex<Expiring<Bytes>>; 3],
    counts: Mutex<Expiring<u32>>,
}

impl Default for Store {
    fn default() -> Self {
        let sections = [64 << 20, 64 << 20, 4 << 20].map(|bytes| Mutex::new(Expiring::with_capacity(bytes)));
        Self {
            memory: Arc::new(Memory { sections, counts: Mutex::new(Expiring::with_capacity(8 << 20)) }),
            #[cfg(feature = "redis")]
            shared: None,
        }
    }
}

impl Store {
    /// Servers with one `namespace` are replicas of each other.
    #[cfg(feature = "redis")]
    pub fn in_redis(url: &str, namespace: &str) -> Result<Self, crate::Error> {
        Ok(Self { shared: Some(Arc::new(redis::Redis::new(url, namespace)?)), ..Self::default() })
    }

    pub async fn put(&self, section: Section, key: &str, value: Bytes, life: Duration) -> Result<(), ToolError> {
        #[cfg(feature = "redis")]
        if let Some(shared) = &self.shared {
            return Box::pin(shared.put(section, key, &value, life)).await;
        }
        let bytes = value.len();
        lock(&self.memory.sections[section as usize]).insert(key.into(), value, bytes, life);
        Ok(())
    }

    pub async fn get(&self, section: Section, key: &str) -> Result<Option<Bytes>, ToolError> {
        #[cfg(feature = "redis")]
        if let Some(shared) = &self.shared {
            return Box::pin(shared.read("GET", section, key)).await;
        }
        Ok(lock(&self.memory.sections[section as usize]).get(key).map(|(value, _)| value.clone()))
    }

    /// Of several that take one key at once, only one gets it.
    pub async fn take(&self, section: Section, key: &str) -> Result<Option<Bytes>, ToolError> {
        #[cfg(feature = "redis")]
        if let Some(shared) = &self.shared {
            return Box::pin(shared.read("GETDEL", section, key)).await;
        }
        Ok(lock(&self.memory.sections[section as usize]).remove(key))
    }

    /// Counts one more in a window that opens with the first. Gives the count, and the time until it closes.
    /// While Redis is away each replica counts by itself, so that calls go on and are still limited.
    pub async fn count(&self, key: &str, window: Duration) -> (u32, Duration) {
        #[cfg(feature = "redis")]
        if let Some(shared) = &self.shared
            && let Ok(counted) = shared.count(key, window).await
        {
            return counted;
        }
        let mut counts = lock(&self.memory.counts);
        if let Some((count, left)) = counts.get(key) {
            *count = count.saturating_add(1);
            return (*count, left);
        }
        counts.insert(key.into(), 1, 0, window);
        (1, window)
    }
}
