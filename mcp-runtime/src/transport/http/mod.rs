//! Streamable HTTP, served by itself or mounted in the user's router.

mod guard;
mod listen;
mod mcp;

use std::convert::Infallible;

use axum::body::Body;
use bytes::Bytes;
pub(crate) use guard::Guard;
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
pub use listen::listen;

use super::Service;
use crate::Error;
use crate::protocol::{Revision, RpcError};
use crate::tool::Caller;

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub guard: Guard,
    /// Whether it may listen beyond this machine without inbound authentication.
    pub is_open: bool,
    public_url: Option<String>,
}

impl Settings {
    pub fn add_public_url(&mut self, url: &str) -> Result<(), Error> {
        let uri = url.parse::<http::Uri>().ok();
        let host = uri.as_ref().and_then(http::Uri::host);
        let host =
            host.ok_or_else(|| Error::new(format!("`{url}` is no URL: write it like https://mcp.example.com")))?;
        self.guard.hosts.push(host.trim_start_matches('[').trim_end_matches(']').into());
        self.public_url.get_or_insert_with(|| url.trim_end_matches('/').trim_end_matches("/mcp").into());
        Ok(())
    }

    pub fn check_exposure(&self, address: std::net::SocketAddr) -> Result<(), Error> {
        match address.ip().is_loopback() || self.is_open {
            true => Ok(()),
            false => Err(Error::new(format!(
                "anyone who reaches {address} could call every tool: listen on 127.0.0.1, \
                 set up inbound authentication (--token, --issuer), or accept that with --no-auth"
            ))),
        }
    }
}

const JSON: HeaderValue = HeaderValue::from_static("application/json");

impl Service {
    /// A router that serves `/mcp`, with the Host and Origin guard on. Merge it into your own, or nest it.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> axum::Router<S> {
        let service = self.clone();
        let handler = axum::routing::any(move |request: Request<Body>| async move { service.respond(request).await });
        axum::Router::new().route("/mcp", handler)
    }

    async fn respond(&self, request: Request<Body>) -> Response<Body> {
        if let Err(problem) = self.http.guard.check(&request) {
            return refusal(RpcError::new(-32600, 403, problem));
        }
        match request.uri().path() {
            "/mcp" | "/mcp/" => self.mcp(request, Caller::default()).await,
            _ => refusal(RpcError::new(-32600, 404, "Nothing is here. MCP is served at /mcp")),
        }
    }

    /// The body of a POST, if it is JSON, within the limit, and comes in time.
    async fn read_json(&self, headers: &http::HeaderMap, body: Body) -> Result<Bytes, RpcError> {
        // A page of another origin can send other types without asking first.
        let media_type = headers.get(CONTENT_TYPE).and_then(|media_type| media_type.as_bytes().get(..16));
        if !media_type.is_some_and(|media_type| media_type.eq_ignore_ascii_case(b"application/json")) {
            return Err(RpcError::new(-32600, 415, "Send the body with `Content-Type: application/json`"));
        }
        let limit = self.core.limits.message_bytes;
        if axum::body::HttpBody::size_hint(&body).lower() > limit as u64 {
            return Err(RpcError::too_large(limit));
        }
        match tokio::time::timeout(self.core.limits.read_timeout, Limited::new(body, limit).collect()).await {
            Ok(Ok(body)) => Ok(body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(RpcError::too_large(limit)),
            Ok(Err(error)) => Err(RpcError::invalid_request(format!("the body broke off: {error}"))),
            Err(_) => Err(RpcError::new(
                -32600,
                408,
                format!("The body did not come within {}", humantime::format_duration(self.core.limits.read_timeout)),
            )),
        }
    }
}

fn response(status: u16, media_type: HeaderValue, body: impl Into<Body>) -> Response<Body> {
    let mut response = Response::new(body.into());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, media_type);
    response
}

fn with_header(mut response: Response<Body>, name: &'static str, value: &str) -> Response<Body> {
    response
        .headers_mut()
        .extend(HeaderValue::try_from(value).ok().map(|value| (HeaderName::from_static(name), value)));
    response
}

fn refusal(error: RpcError) -> Response<Body> {
    let reply = error.reply(None, Revision::V2026_07_28);
    response(reply.status, JSON, reply.text)
}

type Never = Infallible;
