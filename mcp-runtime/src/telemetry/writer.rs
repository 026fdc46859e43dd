//! Writes log lines from a thread of its own, so that a reader who stalls does not stall calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use crate::text::note;

pub(crate) struct LogWriter {
    lines: SyncSender<String>,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    waiting: AtomicUsize,
    dropped: AtomicUsize,
}

impl LogWriter {
    pub fn start() -> Self {
        let ((lines, queue), counts) = (sync_channel::<String>(8192), Arc::<Counts>::default());
        let shared = Arc::clone(&counts);
        std::thread::spawn(move || {
            while let Ok(first) = queue.recv() {
                let batch = Vec::from_iter(std::iter::once(first).chain(queue.try_iter().take(512)));
                note(batch.join("\n"));
                match shared.dropped.swap(0, Ordering::Relaxed) {
                    0 => {}
                    dropped => note(format_args!(
                        "warning: {dropped} log lines were dropped, since stderr was not read in time"
                    )),
                }
                shared.waiting.fetch_sub(batch.len(), Ordering::Release);
            }
        });
        Self { lines, counts }
    }

    pub fn write(&self, line: String) {
        self.counts.waiting.fetch_add(1, Ordering::Relaxed);
        if self.lines.try_send(line).is_err() {
            self.counts.waiting.fetch_sub(1, Ordering::Relaxed);
            self.counts.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Waits up to a second.
    pub fn flush(&self) {
        for _ in (0..200).take_while(|_| self.counts.waiting.load(Ordering::Acquire) > 0) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for LogWriter {
    fn drop(&mut self) {
        self.flush();
    }
}
