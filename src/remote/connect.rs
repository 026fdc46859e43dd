//! Opens the connection, and says why when that fails.

use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use mcp_runtime::cli::Options;
use mcp_runtime::json::Raw;
use mcp_runtime::text::{note, shorten, with_causes};
use mcp_runtime::{Error, Json, Secret};
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService, RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::{Child, ChildStdout, Command};

use super::config::Place;
use super::handler::Handler;

const LONGEST_LINE: u64 = 256 << 20;

pub struct Remote {
    pub service: RunningService<RoleClient, Handler>,
    pub patience: Duration,
    _process: Option<Child>,
}

impl Remote {
    /// What it has said of itself.
    pub fn about(&self) -> Json {
        Json::from_serialize(&self.service.peer_info().as_deref()).unwrap_or_default()
    }
}

pub async fn open(place: &Place, options: &Options) -> Result<Remote, Error> {
    let patience = options.timeout.unwrap_or(Duration::from_secs(60));
    match place {
        Place::Url { url, headers } => {
            let shown = mcp_runtime::address::shown(url);
            let service = greet(over_http(url, headers).map_err(|error| error.at(shown))?, options.trace, patience)
                .await
                .map_err(|cause| {
                    let is_refused =
                        ["401", "403", "uth required", "uthorization required"].iter().any(|sign| cause.contains(sign));
                    let remedy = if is_refused {
                        "Give its token with --header 'Authorization: Bearer ${VAR}'"
                    } else {
                        "Check that it runs, and that the URL ends as it should, often in /mcp"
                    };
                    Error::new(format!(
                        "no MCP server answers at {shown}: {}. {remedy}",
                        shorten(&cause.replace(url, shown), 300)
                    ))
                })?;
            Ok(Remote { service, patience, _process: None })
        }
        Place::Command { program, arguments, variables, folder } => {
            let mut command = Command::new(program);
            command
                .args(arguments)
                .envs(variables.clone())
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .kill_on_drop(true);
            folder.iter().for_each(|folder| _ = command.current_dir(folder));
            let process = command
                .spawn()
                .map_err(|error| Error::new(format!("cannot start `{program}`: {error}. Check `command`")))?;
            over_pipes(process, options.trace, patience).await
        }
    }
}

fn over_http(url: &str, headers: &[(String, Secret)]) -> Result<impl Transport<RoleClient> + use<>, Error> {
    let parsed = reqwest::Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let parsed = parsed.ok_or_else(|| Error::new("this is no URL: write it like http://127.0.0.1:8080/mcp"))?;
    let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if parsed.host_str().is_some_and(mcp_runtime::address::is_loopback) {
        builder = builder.no_proxy();
    }
    if parsed.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    let header = |(name, value): &(String, Secret)| {
        let invalid = || Error::new(format!("the header `{name}` is not valid"));
        Ok((name.parse::<http::HeaderName>().map_err(|_| invalid())?, value.reveal()?.parse().map_err(|_| invalid())?))
    };
    let client = builder.default_headers(headers.iter().map(header).collect::<Result<_, Error>>()?).build();
    Ok(StreamableHttpClientTransport::with_client(
        client.map_err(Error::new)?,
        StreamableHttpClientTransportConfig::with_uri(url),
    ))
}

async fn over_pipes(mut process: Child, is_traced: bool, patience: Duration) -> Result<Remote, Error> {
    let (input, output) =
        process.stdin.take().zip(process.stdout.take()).ok_or_else(|| Error::new("it has no pipes"))?;
    let ((messages, sieve), stray) = (tokio::io::duplex(64 << 10), Arc::new(OnceLock::new()));
    tokio::spawn(sift(output, sieve, Arc::clone(&stray)));
    let cause = match greet(AsyncRwTransport::new_client(messages, input), is_traced, patience).await {
        Ok(service) => return Ok(Remote { service, patience, _process: Some(process) }),
        Err(cause) => cause,
    };
    let ending = match tokio::time::timeout(Duration::from_secs(1), process.wait()).await {
        Ok(Ok(status)) if !cause.starts_with(SILENT) => format!("it exited before it answered ({status})"),
        _ => cause,
    };
    Err(Error::new(match stray.get() {
        Some(line) => format!(
            "it printed something other than MCP on stdout ({line:?}), and {ending}. Check `command` and `args`"
        ),
        None => format!("{ending}. Run its command by hand to see why"),
    }))
}

/// Passes on the lines that are JSON, and keeps the first that is not. The SDK would drop it in silence.
async fn sift(output: ChildStdout, mut messages: DuplexStream, stray: Arc<OnceLock<String>>) -> std::io::Result<()> {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while (&mut output).take(LONGEST_LINE).read_until(b'\n', &mut line).await? > 0 {
        let text = String::from_utf8_lossy(&line);
        if Raw::parse(&text, usize::MAX).is_ok_and(|message| message.get("jsonrpc").is_some()) {
            messages.write_all(&line).await?;
        } else if !text.trim().is_empty() && stray.set(shorten(text.trim(), 200).into()).is_ok() {
            note(format_args!(
                "warning: the server prints on stdout, which is for MCP alone: {:?}",
                shorten(text.trim(), 200)
            ));
        }
        line.clear();
    }
    Ok(())
}

const SILENT: &str = "it did not answer";

async fn greet(
    transport: impl Transport<RoleClient> + 'static,
    is_traced: bool,
    patience: Duration,
) -> Result<RunningService<RoleClient, Handler>, String> {
    let either_era = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    match tokio::time::timeout(
        patience,
        Handler::default().serve_with_lifecycle(Traced(transport, is_traced), either_era),
    )
    .await
    {
        Ok(greeted) => greeted.map_err(|error| {
            // The SDK's own wrapping names Rust types.
            let all = with_causes(&error);
            all.rsplit_once("] error: ").map_or(all.as_str(), |(_, cause)| cause).to_owned()
        }),
        Err(_) => Err(format!("{SILENT} within {} s", patience.as_secs())),
    }
}

struct Traced<T>(T, bool);

impl<T> Traced<T> {
    fn trace(&self, direction: &str, message: &impl serde::Serialize) {
        if self.1 {
            note(format_args!("{direction} {}", serde_json::to_string(message).unwrap_or_default()));
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Traced<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.trace("-->", &message);
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        self.0.receive().await.inspect(|message| self.trace("<--", message))
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}
