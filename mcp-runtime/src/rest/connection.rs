//! Sends one request once, over the network or into the user's router, and reads its reply within a limit.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use reqwest::{Certificate, Client, Identity, Proxy};
use tokio::time::Instant;
use tower_service::Service;
use url::{Host, Url};

use super::Upstream;
use super::request::Request;
use super::upstream::Config;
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

pub(super) struct Failure {
    pub kind: FailureKind,
    pub cause: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FailureKind {
    /// Nothing was sent, and another try may work.
    Refused,
    /// Nothing was sent, and another try would only take as long.
    Unreachable,
    /// The request may have arrived.
    Lost,
    TooLarge,
}

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Body,
}

enum Body {
    Network(reqwest::Body),
    InProcess(axum::body::Body),
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

impl Connection {
    pub fn check(&self, config: &Config) -> Result<(), Error> {
        let is_custom = config.ca.is_some() || !config.identity.is_empty() || config.proxy.is_some();
        config.base.as_ref().filter(|_| is_custom).map_or(Ok(()), |base| self.client(config, base).map(drop))
    }

    fn client(&self, config: &Config, url: &Url) -> Result<&Client, Error> {
        let (is_local, is_plain) = (is_loopback(url), url.scheme() == "http");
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
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(Duration::from_secs(30));
    if let Some(file) = &config.ca {
        let certificates =
            Certificate::from_pem_bundle(&read(file)?).ok().filter(|certificates| !certificates.is_empty());
        builder = builder.tls_certs_only(
            certificates.ok_or_else(|| Error::new(format!("{} holds no PEM certificate", file.display())))?,
        );
    } else if is_plain && config.proxy.is_none() {
        builder = builder.tls_certs_only([]);
    }
    if !config.identity.is_empty() {
        let pem = config.identity.iter().map(read).collect::<Result<Vec<_>, _>>()?.join(&b'\n');
        builder = builder.identity(
            Identity::from_pem(&pem).map_err(invalid("the client certificate and its key are not valid PEM"))?,
        );
    }
    builder = match &config.proxy {
        Some(proxy) => builder.proxy(Proxy::all(proxy.reveal()?).map_err(invalid("the proxy is no URL"))?),
        None if is_local => builder.no_proxy(),
        None => builder,
    };
    builder.build().map_err(invalid("no HTTP client can be made"))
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
        match client.execute(outgoing).await {
            Ok(reply) => {
                let (head, body) = http::Response::from(reply).into_parts();
                Ok(Reply { status: head.status, headers: head.headers, body: Body::Network(body) })
            }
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

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

async fn call_router(mut router: axum::Router, request: Request) -> Result<Reply, http::Error> {
    let builder = http::Request::builder().method(request.method).uri(&request.url[url::Position::BeforePath..]);
    let length = request.body.as_ref().map(Bytes::len);
    let mut outgoing = builder.body(axum::body::Body::from(request.body.unwrap_or_default()))?;
    *outgoing.headers_mut() = request.headers;
    outgoing.headers_mut().insert(http::header::HOST, http::HeaderValue::from_static("localhost"));
    outgoing.headers_mut().extend(length.map(|length| (http::header::CONTENT_LENGTH, length.into())));
    let Ok(reply) = router.call(outgoing).await;
    let (head, body) = reply.into_parts();
    Ok(Reply { status: head.status, headers: head.headers, body: Body::InProcess(body) })
}

impl Reply {
    pub fn header(&self, name: impl http::header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let frame = match &mut self.body {
            Body::Network(body) => body.frame().await.transpose().map_err(|error| root_cause(&error)),
            Body::InProcess(body) => body.frame().await.transpose().map_err(|error| root_cause(&error)),
        };
        let frame = frame
            .map_err(|cause| Failure { kind: FailureKind::Lost, cause: format!("the reply broke off: {cause}") })?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// The whole body. `watch` sees all that has come so far, after each chunk.
    pub async fn read(&mut self, limit: usize, watch: &mut (dyn FnMut(&[u8]) + Send)) -> Result<Vec<u8>, Failure> {
        let too_large = || Failure {
            kind: FailureKind::TooLarge,
            cause: format!("the reply is larger than the limit of {limit} bytes"),
        };
        // The hint, unlike the header, is zero for a reply to HEAD.
        let stated = match &self.body {
            Body::Network(body) => axum::body::HttpBody::size_hint(body).lower(),
            Body::InProcess(body) => axum::body::HttpBody::size_hint(body).lower(),
        };
        let mut body =
            Vec::with_capacity(usize::try_from(stated).ok().filter(|stated| *stated <= limit).ok_or_else(too_large)?);
        while let Some(chunk) = self.chunk().await? {
            if body.len() + chunk.len() > limit {
                return Err(too_large());
            }
            body.extend_from_slice(&chunk);
            watch(&body);
        }
        Ok(body)
    }

    /// As much of the body as comes quickly, up to about `limit`: enough to explain a failure.
    pub async fn read_start(&mut self, limit: usize) -> Vec<u8> {
        let (mut body, deadline) = (Vec::new(), Instant::now() + Duration::from_secs(2));
        while body.len() < limit
            && let Ok(Ok(Some(chunk))) = tokio::time::timeout_at(deadline, self.chunk()).await
        {
            body.extend_from_slice(&chunk);
        }
        body
    }
}
