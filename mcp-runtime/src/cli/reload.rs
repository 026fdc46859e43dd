//! Loads the source again, and swaps its tools and its rules of access in. A broken one changes nothing.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::signals::Signal;
use crate::text::note;
use crate::{Error, Live, Server, Service, lock};

/// Looking, unlike being told by the system, also works on network drives and through swapped links.
const LOOK_EVERY: Duration = Duration::from_millis(250);

type Stamps = Vec<Option<(Option<SystemTime>, u64)>>;

pub(super) struct Reloader {
    live: Live,
    address: Option<SocketAddr>,
    hang_up: Signal,
    is_watching: bool,
    files: Vec<PathBuf>,
    stamps: Stamps,
    has_same_fixed_settings: Box<dyn Fn(&Server) -> bool + Send>,
}

fn stamps(files: &[PathBuf]) -> Stamps {
    files.iter().map(|file| file.metadata().ok().map(|metadata| (metadata.modified().ok(), metadata.len()))).collect()
}

impl Reloader {
    pub fn new(server: &Server, is_watching: bool, address: Option<SocketAddr>) -> Self {
        let (files, fixed) = (server.origin.files.clone(), server.fixed_settings());
        let has_same_fixed_settings = Box::new(move |other: &Server| other.fixed_settings() == fixed);
        Self {
            live: server.live.clone(),
            address,
            hang_up: Signal::hang_up(),
            is_watching,
            has_same_fixed_settings,
            stamps: stamps(&files),
            files,
        }
    }

    pub async fn run(mut self, service: &Service, load: impl AsyncFn() -> Result<Server, Error>) -> Infallible {
        loop {
            tokio::select! {
                Some(()) = self.hang_up.next() => {}
                () = changed(&self.files, &self.stamps), if self.is_watching => {}
                else => std::future::pending().await,
            }
            self.stamps = stamps(&self.files);
            match load().await.and_then(|server| self.swap_in(server, service)) {
                Ok(()) => note("Reloaded."),
                Err(error) => note(format_args!("warning: not reloaded, the last good one stays: {error}")),
            }
        }
    }

    fn swap_in(&mut self, mut server: Server, service: &Service) -> Result<(), Error> {
        server.check_ready()?;
        self.address.iter().try_for_each(|address| server.exposure.check_address(*address))?;
        server.exposure.follow(&service.exposure())?;
        if !(self.has_same_fixed_settings)(&server) {
            note("warning: limits, instructions, search, logs, metrics, traces and the store need a restart to change");
        }
        super::list::report_findings(&server);
        let (setup, registry) = self.live.prepare(server.setup, server.groups)?;
        // No request sees the new tools under the old rules of access.
        *lock(&service.exposure) = Arc::new(server.exposure);
        self.live.install(setup, registry);
        if server.origin.files != self.files {
            (self.stamps, self.files) = (stamps(&server.origin.files), server.origin.files);
        }
        Ok(())
    }
}

/// Waits until the files differ and have come to rest, so that a half-written one is not read.
async fn changed(files: &[PathBuf], loaded: &Stamps) {
    let mut last = loaded.clone();
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let now = stamps(files);
        if now == last && now != *loaded {
            return;
        }
        last = now;
    }
}
