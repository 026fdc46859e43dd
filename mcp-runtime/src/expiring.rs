use std::time::Duration;

use lru::LruCache;
use tokio::time::Instant;

/// A map that forgets: entries expire, and the least recently used go when it is too heavy.
pub(crate) struct Expiring<V> {
    entries: LruCache<String, Entry<V>>,
    weight: usize,
    capacity: usize,
}

struct Entry<V> {
    value: V,
    weight: usize,
    expires: Instant,
}

impl<V> Expiring<V> {
    /// What the map itself spends on an entry, roughly.
    const OVERHEAD: usize = 128;

    pub fn with_capacity(bytes: usize) -> Self {
        Self { entries: LruCache::unbounded(), weight: 0, capacity: bytes }
    }

    /// The newest entry stays even if it alone is too heavy.
    pub fn insert(&mut self, key: String, value: V, bytes: usize, life: Duration) {
        let (now, weight) = (Instant::now(), key.len() + bytes + Self::OVERHEAD);
        self.remove(&key);
        while let Some((_, oldest)) = self.entries.peek_lru()
            && (oldest.expires <= now || self.weight + weight > self.capacity)
        {
            self.weight -= oldest.weight;
            self.entries.pop_lru();
        }
        self.weight += weight;
        self.entries.put(key, Entry { value, weight, expires: now + life });
    }

    /// The value, and how long it has left.
    pub fn get(&mut self, key: &str) -> Option<(&mut V, Duration)> {
        let entry = self.entries.get_mut(key)?;
        let left = entry.expires.checked_duration_since(Instant::now()).filter(|left| !left.is_zero())?;
        Some((&mut entry.value, left))
    }

    pub fn remove(&mut self, key: &str) -> Option<V> {
        let entry = self.entries.pop(key)?;
        self.weight -= entry.weight;
        (entry.expires > Instant::now()).then_some(entry.value)
    }
}
