//! Streamable HTTP, served by itself or mounted in the user's router.

mod access;
mod exposure;
mod guard;
#[cfg(feature = "jwt")]
mod issuer;
mod listen;
mod mcp;
mod plain;
mod route;

use std::convert::Infallible;
use std::sync::Arc;

pub use access::Token;
use axum::body::{Body, HttpBody};
use bytes::Bytes;
pub(crate) use exposure::Exposure;
use guard::Guard;
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Response, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
#[cfg(feature = "jwt")]
pub use issuer::Issuer;
pub use listen::listen;

use super::Service;
use crate::lock;
use crate::protocol::{Revision, RpcError};

/// Rides on a refusal, for the layer that knows how to ask for more.
#[derive(Clone)]
struct NeedsScopes(String);

const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// No more room than this is made for a body on the sender's word.
const TRUSTED_LENGTH: u64 = 2 << 20;

impl Service {
    pub(crate) fn exposure(&self) -> Arc<Exposure> {
        Arc::clone(&lock(&self.exposure))
    }

    /// The body of a POST, if it is JSON, within the limit, and comes in time.
    async fn read_json(&self, headers: &http::HeaderMap, body: Body) -> Result<Bytes, RpcError> {
        // A page of another origin can send other types without asking first.
        let media_type = headers.get(CONTENT_TYPE).and_then(|media_type| media_type.as_bytes().get(..16));
        if !media_type.is_some_and(|media_type| media_type.eq_ignore_ascii_case(b"application/json")) {
            return Err(RpcError::new(-32600, 415, "Send the body with `Content-Type: application/json`"));
        }
        let limit = self.core.limits.message_bytes;
        if body.size_hint().lower() > limit as u64 {
            return Err(RpcError::too_large(limit));
        }
        match tokio::time::timeout(self.core.limits.read_timeout, join_frames(Limited::new(body, limit))).await {
            Ok(Ok(body)) => Ok(body),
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

/// Copies each frame as it comes, so that the connection can use its buffer again. `collect` would hold the body twice.
async fn join_frames<B: HttpBody<Data = Bytes> + Unpin>(mut body: B) -> Result<Bytes, B::Error> {
    let mut joined = Vec::new();
    while let Some(frame) = body.frame().await {
        let (data, rest) = (frame?.into_data().unwrap_or_default(), body.size_hint().lower());
        if joined.is_empty() && body.is_end_stream() {
            return Ok(data);
        }
        joined.reserve(data.len() + rest.min(TRUSTED_LENGTH) as usize);
        joined.extend_from_slice(&data);
    }
    Ok(joined.into())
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
