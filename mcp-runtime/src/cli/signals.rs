use crate::Service;

/// A signal that this system may not have, and that then never comes.
pub(super) struct Signal(#[cfg(unix)] Option<tokio::signal::unix::Signal>);

#[cfg(unix)]
impl Signal {
    fn terminate() -> Self {
        Self(tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok())
    }

    pub fn hang_up() -> Self {
        Self(tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).ok())
    }

    pub async fn next(&mut self) -> Option<()> {
        self.0.as_mut()?.recv().await
    }
}

#[cfg(not(unix))]
impl Signal {
    fn terminate() -> Self {
        Self()
    }

    pub fn hang_up() -> Self {
        Self()
    }

    pub async fn next(&mut self) -> Option<()> {
        None
    }
}

/// The first signal lets the calls in flight finish. The second does not wait.
pub(super) fn stop_on_signal(service: Service) -> impl Future<Output = ()> {
    let mut terminate = Signal::terminate();
    async move {
        for is_second in [false, true] {
            tokio::select! {
                Ok(()) = tokio::signal::ctrl_c() => {}
                Some(()) = terminate.next() => {}
                else => return,
            }
            if is_second {
                std::process::exit(130);
            }
            service.shut_down();
        }
    }
}
