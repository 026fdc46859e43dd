//! Sends one request once, over the network or into the user's router.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::HeaderValue;
use http::header::{ACCEPT_ENCODING, RANGE};
use http_body_util::Either;
use reqwest::{Certificate, Client, Identity, Proxy};
use tokio::time::Instant;
use tower_service::Service;
use url::Url;

use super::Upstream;
use super::incoming::{Failure, FailureKind, Reply, root_cause};
use super::request::Request;
use super::upstream::Config;
use crate::address::is_loopback;
use crate::text::with_causes;
use crate::{Error, lock};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// After a host has let a connection time out, calls fail at once for this long.
const REST: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Connection {
    /// For plain HTTP and for HTTPS, on this machine (where no proxy applies) and elsewhere. Each is built on first use,
    /// since loading the system's certificates is slow and fails where there are none.
    clients: [OnceLock<Result<Client, Error>>; 4],
    resting: Mutex<Option<(String, Instant)>>,
}

impl Connection {
    pub fn check(&self, config: &Config) -> Result<(), Error> {
        let is_custom = config.ca.is_some() || !config.identity.is_empty() || config.proxy.is_some();
        config.base.as_ref().filter(|_| is_custom).map_or(Ok(()), |base| self.client(config, base).map(drop))
    }

    fn client(&self, config: &Config, url: &Url) -> Result<&Client, Error> {
        let (is_local, is_plain) = (url.host_str().is_some_and(is_loopback), url.scheme() == "http");
        let client = self.clients[2 * usize::from(is_local) + usize::from(is_plain)]
            .get_or_init(|| build(config, is_local, is_plain));
        client.as_ref().map_err(Error::clone)
    }
}

fn build(config: &Config, is_local: bool, is_plain: bool) -> Result<Client, Error> {
    let read = |file: &std::path::PathBuf| {
        std::fs::read(file).map_err(|error| Error::new(format!("cannot read {}: {error}", file.display())))
    };
    let invalid = |what: &'static str| {
        move |error: reqwest::Error| Error::new(format!("{what}: {}", with_causes(&error.without_url())))
    };
    let mut builder = Client::builder()
        .user_agent(concat!("rest2mcp/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        // Another crate of the build may turn these on.
        .no_gzip()
        .no_deflate()
        .no_brotli()
        .no_zstd()
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(Duration::from_secs(30));
    if let Some(file) = &config.ca {
        let certificates =
            Certificate::from_pem_bundle(&read(file)?).ok().filter(|certificates| !certificates.is_empty());
        builder = builder.tls_certs_only(
            certificates.ok_or_else(|| Error::new(format!("{} holds no PEM certificate", file.display())))?,
        );
    } else if is_plain && config.proxy.is_none() && (is_local || !has_tls_proxy()) {
        builder = builder.tls_certs_only([]);
    }
    if !config.identity.is_empty() {
        let pem = config.identity.iter().map(read).collect::<Result<Vec<_>, _>>()?.join(&b'\n');
        builder = builder.identity(
            Identity::from_pem(&pem).map_err(invalid("the client certificate and its key are not valid PEM"))?,
        );
    }
    builder = match &config.proxy {
        Some(proxy) if proxy.reveal()?.starts_with("socks") => {
            return Err(Error::new("the proxy must be an HTTP proxy: SOCKS is not supported"));
        }
        Some(proxy) => builder.proxy(Proxy::all(proxy.reveal()?).map_err(invalid("the proxy is no URL"))?),
        None if is_local => builder.no_proxy(),
        None => builder,
    };
    builder.build().map_err(invalid("no HTTP client can be made"))
}

fn has_tls_proxy() -> bool {
    let proxies = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"].map(std::env::var);
    proxies.iter().flatten().any(|proxy| proxy.starts_with("https:"))
}

impl Upstream {
    pub(super) async fn send(&self, request: Request) -> Result<Reply, Failure> {
        let unreachable = |cause: String| Failure { kind: FailureKind::Unreachable, cause };
        if let Some(router) = self.config.router.as_ref().filter(|_| request.url.authority() == "localhost") {
            return Box::pin(call_router(router.clone(), request))
                .await
                .map_err(|error| unreachable(error.to_string()));
        }
        let host = request.url.authority();
        if let Some((_, until)) = lock(&self.connection.resting)
            .as_ref()
            .filter(|(resting, until)| resting == host && *until > Instant::now())
        {
            let seconds = until.saturating_duration_since(Instant::now()).as_secs() + 1;
            return Err(unreachable(format!(
                "it did not accept a connection just now, and is tried again in {seconds} s"
            )));
        }
        let client =
            self.connection.client(&self.config, &request.url).map_err(|error| unreachable(error.to_string()))?;
        let mut outgoing = reqwest::Request::new(request.method, request.url);
        (*outgoing.headers_mut(), *outgoing.body_mut()) = (request.headers, request.body.map(Into::into));
        // A range of a compressed body cannot be decompressed.
        let codings = if outgoing.headers().contains_key(RANGE) { "identity" } else { "gzip, deflate" };
        outgoing.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static(codings));
        match client.execute(outgoing).await {
            Ok(reply) => Ok(Reply::new(http::Response::from(reply).map(Either::Left))),
            Err(error) => {
                let kind = match error.is_connect() {
                    true if error.is_timeout() => FailureKind::Unreachable,
                    true => FailureKind::Refused,
                    false if error.is_builder() => FailureKind::Unreachable,
                    false => FailureKind::Lost,
                };
                if let Some(url) = error.url().filter(|_| error.is_connect() && error.is_timeout()) {
                    *lock(&self.connection.resting) = Some((url.authority().into(), Instant::now() + REST));
                }
                Err(Failure { kind, cause: root_cause(&error.without_url()) })
            }
        }
    }
}

async fn call_router(mut router: axum::Router, request: Request) -> Result<Reply, http::Error> {
    let builder = http::Request::builder().method(request.method).uri(&request.url[url::Position::BeforePath..]);
    let length = request.body.as_ref().map(Bytes::len);
    let mut outgoing = builder.body(axum::body::Body::from(request.body.unwrap_or_default()))?;
    *outgoing.headers_mut() = request.headers;
    outgoing.headers_mut().insert(http::header::HOST, HeaderValue::from_static("localhost"));
    outgoing.headers_mut().extend(length.map(|length| (http::header::CONTENT_LENGTH, length.into())));
    let Ok(reply) = router.call(outgoing).await;
    Ok(Reply::new(reply.map(Either::Right)))
}
