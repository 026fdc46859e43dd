//! A reply as it comes in: decompressed, and read within a limit.

use std::io::Write;
use std::time::Duration;

use axum::body::HttpBody;
use bytes::Bytes;
use flate2::write::{MultiGzDecoder, ZlibDecoder};
use http::header::CONTENT_ENCODING;
use http::{HeaderMap, StatusCode};
use http_body_util::{BodyExt, Either};
use tokio::time::Instant;

/// This much can grow to 4 MiB before the limit is looked at again.
const COMPRESSED_PIECE: usize = 4096;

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

/// From the network, or from the user's router.
type Body = Either<reqwest::Body, axum::body::Body>;

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Body,
    /// What has come, and is not decompressed yet.
    compressed: Bytes,
    decoder: Option<Box<Decoder>>,
    has_begun: bool,
}

/// Not reqwest's own, which ends in silence after the first member of a gzip file.
enum Decoder {
    Gzip(MultiGzDecoder<Vec<u8>>),
    Deflate(ZlibDecoder<Vec<u8>>),
}

impl Decoder {
    fn named(coding: &str) -> Option<Self> {
        match coding.trim().to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" => Some(Self::Gzip(MultiGzDecoder::new(Vec::new()))),
            "deflate" => Some(Self::Deflate(ZlibDecoder::new(Vec::new()))),
            _ => None,
        }
    }

    /// What a further piece gives or, without one, the end.
    fn decode(&mut self, piece: Option<&[u8]>) -> std::io::Result<Vec<u8>> {
        let feed = |decoder: &mut dyn Write, piece: &[u8]| decoder.write_all(piece).and_then(|()| decoder.flush());
        match (&mut *self, piece) {
            (Self::Gzip(decoder), Some(piece)) => feed(decoder, piece),
            (Self::Deflate(decoder), Some(piece)) => feed(decoder, piece),
            (Self::Gzip(decoder), None) => decoder.try_finish(),
            (Self::Deflate(decoder), None) => decoder.try_finish(),
        }?;
        Ok(std::mem::take(match self {
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Deflate(decoder) => decoder.get_mut(),
        }))
    }
}

pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

fn broke_off(error: &(dyn std::error::Error + 'static)) -> Failure {
    Failure { kind: FailureKind::Lost, cause: format!("the reply broke off: {}", root_cause(error)) }
}

impl Reply {
    pub fn new(reply: http::Response<Body>) -> Self {
        let (mut head, body) = reply.into_parts();
        let decoder = head.headers.get(CONTENT_ENCODING).and_then(|coding| Decoder::named(coding.to_str().ok()?));
        let decoder = decoder.map(Box::new).inspect(|_| drop(head.headers.remove(CONTENT_ENCODING)));
        Self { status: head.status, headers: head.headers, body, compressed: Bytes::new(), decoder, has_begun: false }
    }

    pub fn header(&self, name: impl http::header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        while self.compressed.is_empty() {
            let Some(frame) = self.body.frame().await else {
                let rest = self.decoder.take().filter(|_| self.has_begun).map(|mut decoder| decoder.decode(None));
                return Ok(rest.transpose().map_err(|error| broke_off(&error))?.map(Bytes::from));
            };
            self.compressed = frame.map_err(|error| broke_off(&*error))?.into_data().unwrap_or_default();
        }
        self.has_begun = true;
        let Some(decoder) = &mut self.decoder else { return Ok(Some(std::mem::take(&mut self.compressed))) };
        let piece = self.compressed.split_to(self.compressed.len().min(COMPRESSED_PIECE));
        Ok(Some(decoder.decode(Some(&piece)).map_err(|error| broke_off(&error))?.into()))
    }

    /// The whole body. `watch` sees all that has come so far, after each chunk.
    pub async fn read(&mut self, limit: usize, watch: &mut (dyn FnMut(&[u8]) + Send)) -> Result<Vec<u8>, Failure> {
        let too_large = || Failure {
            kind: FailureKind::TooLarge,
            cause: format!("the reply is larger than the limit of {limit} bytes"),
        };
        // The hint, unlike the header, is zero for a reply to HEAD.
        let stated = usize::try_from(self.body.size_hint().lower()).ok();
        let mut body = Vec::with_capacity(stated.filter(|stated| *stated <= limit).ok_or_else(too_large)?);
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
