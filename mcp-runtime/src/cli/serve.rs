use std::io::IsTerminal;

use clap::Args;

use super::{list, listen};
use crate::text::note;
use crate::{Error, Server, Service};

#[derive(Args)]
pub struct Serve {
    /// Serve Streamable HTTP at /mcp, on HOST:PORT or a port of 127.0.0.1
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// A URL under which clients reach the server, if not by this machine's own names
    #[arg(long, value_name = "URL", help_heading = "Exposing it")]
    public_url: Vec<String>,
    /// Take requests from web pages of this origin
    #[arg(long, value_name = "ORIGIN", help_heading = "Exposing it")]
    allow_origin: Vec<String>,
    /// Listen beyond this machine although anyone may then call
    #[arg(long, help_heading = "Exposing it")]
    no_auth: bool,
}

impl Serve {
    pub(super) async fn run(&self, mut server: Server) -> Result<i32, Error> {
        server = self.public_url.iter().try_fold(server, |server, url| server.public_url(url))?;
        server = self.allow_origin.iter().fold(server, |server, origin| server.allow_origin(origin));
        server.http.is_open |= self.no_auth;
        let blocking = server.setup.environment.blocking.clone();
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
