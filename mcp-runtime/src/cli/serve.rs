use std::io::IsTerminal;

use clap::Args;
use tokio::net::TcpListener;

use super::reload::Reloader;
use super::signals::stop_on_signal;
use super::{list, listen};
use crate::policy::Section;
use crate::protocol::Liveness;
use crate::text::note;
use crate::{Error, LogFormat, Server, ServerSettings, Service};

#[derive(Args)]
pub struct Serve {
    /// Serve Streamable HTTP at /mcp, on HOST:PORT or a port of 127.0.0.1
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Load the source again when one of its files changes, as SIGHUP always does
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    settings: ServerSettings,
}

impl Serve {
    /// `is_loaded`: whether `load` reads a source, and so may give something else the next time.
    pub(super) async fn run(
        &self,
        load: impl AsyncFn() -> Result<Server, Error>,
        is_loaded: bool,
    ) -> Result<i32, Error> {
        let load = async || self.settings.clone().apply(load().await?);
        let server = open_outlets(load().await?).await?;
        if self.watch && server.origin.files.is_empty() {
            return Err(Error::new("--watch needs a source that is a file; one that is a URL is read again on SIGHUP"));
        }
        if is_loaded {
            server.live.announce(if self.watch { Liveness::Live } else { Liveness::Reloadable });
        }
        list::report_findings(&server);
        let listener = match &self.http {
            Some(address) => Some(listen(address).await?),
            None => None,
        };
        let address = listener.as_ref().map(TcpListener::local_addr).transpose()?;
        let reloader = is_loaded.then(|| Reloader::new(&server, self.watch, address));
        let blocking = server.setup.environment.blocking.clone();
        let flushes = server.observers.flushes.clone();
        let service = server.start()?;
        list::warn_of_size(&service);
        // A store that cannot be reached says so now, and not at the first task.
        let store = service.core.policy.store.clone();
        tokio::spawn(async move { store.get(Section::Tasks, "").await });
        tokio::select! {
            served = serve(&service, listener) => served?,
            Some(never) = async { Some(reloader?.run(&service, load).await) } => match never {},
        }
        flushes.iter().for_each(|flush| flush());
        // A function that has outlived its deadline would keep the runtime from ending.
        if blocking.is_busy() {
            std::process::exit(0);
        }
        Ok(0)
    }
}

async fn open_outlets(mut server: Server) -> Result<Server, Error> {
    let outlets = server.outlets.clone();
    if let Some(format) = outlets.log.or(outlets.log_arguments.then_some(LogFormat::Text)) {
        server = server.log_to_stderr(format, outlets.log_arguments);
    }
    #[cfg(not(feature = "telemetry"))]
    if outlets.metrics.is_some() || outlets.traces.is_some() {
        return Err(crate::server::settings::needs_feature("telemetry"));
    }
    #[cfg(feature = "telemetry")]
    {
        let expand = |text: &str| crate::Secret::from(text).reveal();
        if let Some(address) = &outlets.metrics {
            let metrics = crate::Metrics::default();
            tokio::spawn(axum::serve(listen(&expand(address)?).await?, metrics.router()).into_future());
            server = server.metrics(&metrics);
        }
        server = outlets.traces.iter().try_fold(server, |server, url| server.traces(&expand(url)?))?;
    }
    Ok(server)
}

/// Serves HTTP or, without a listener, stdio, until a signal comes.
pub async fn serve(service: &Service, listener: Option<TcpListener>) -> Result<(), Error> {
    tokio::spawn(stop_on_signal(service.clone()));
    let Some(listener) = listener else {
        if std::io::stdin().is_terminal() {
            note("Serving MCP on standard input and output. Use --help for the other commands, Ctrl-D to stop.");
        }
        return service.serve_stdio().await;
    };
    service.exposure().check_address(listener.local_addr()?)?;
    note(format_args!(
        "Serving {} at http://{}/mcp",
        service.core.name.replace(char::is_control, " "),
        listener.local_addr()?
    ));
    service.serve_http(listener).await
}
