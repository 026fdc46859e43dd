use std::io::IsTerminal;

use clap::Args;

use super::{list, listen};
use crate::text::note;
use crate::{Error, Server, ServerSettings, Service};

#[derive(Args)]
pub struct Serve {
    /// Serve Streamable HTTP at /mcp, on HOST:PORT or a port of 127.0.0.1
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    #[command(flatten)]
    settings: ServerSettings,
}

impl Serve {
    pub(super) async fn run(&self, mut server: Server) -> Result<i32, Error> {
        server = self.settings.clone().apply(server)?;
        let blocking = server.setup.environment.blocking.clone();
        list::report_findings(&server);
        let service = server.start()?;
        list::warn_of_size(&service);
        match &self.http {
            Some(address) => serve_http(&service, listen(address).await?).await?,
            None => {
                if std::io::stdin().is_terminal() {
                    note(
                        "Serving MCP on standard input and output. Use --help for the other commands, Ctrl-D to stop.",
                    );
                }
                tokio::spawn(stop_on_signal(service.clone()));
                service.serve_stdio().await?;
            }
        }
        // A function that has outlived its deadline would keep the runtime from ending.
        if blocking.is_busy() {
            std::process::exit(0);
        }
        Ok(0)
    }
}

/// Serves until a signal comes.
pub async fn serve_http(service: &Service, listener: tokio::net::TcpListener) -> Result<(), Error> {
    service.http.check_exposure(listener.local_addr()?)?;
    tokio::spawn(stop_on_signal(service.clone()));
    note(format_args!("Serving {} at http://{}/mcp", service.core.name, listener.local_addr()?));
    service.serve_http(listener).await
}

/// The first signal lets the calls in flight finish. The second does not wait.
fn stop_on_signal(service: Service) -> impl Future<Output = ()> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok();
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close().ok();
    async move {
        for is_second in [false, true] {
            tokio::select! {
                Ok(()) = tokio::signal::ctrl_c() => {}
                Some(()) = async { terminate.as_mut()?.recv().await } => {}
                else => return,
            }
            if is_second {
                std::process::exit(130);
            }
            service.shut_down();
        }
    }
}
