use std::fmt::Write;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use url::Url;

use super::body::Format;
use super::redact::MASK;
use super::style;
use crate::text::shorten;
use crate::tool::Place;

const PREFER_JSON: HeaderValue = HeaderValue::from_static("application/json, */*;q=0.8");

#[derive(Clone, Debug)]
pub(super) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, PREFER_JSON);
        Self { method, url, headers, body: None }
    }

    /// Sets a header, a query parameter or a cookie, instead of any of that name. Tells whether it could.
    pub fn stamp(&mut self, place: Place, name: &str, value: &str) -> bool {
        let (name_of_header, value) = match place {
            Place::Query => {
                let name = style::encode(name);
                let others = self
                    .url
                    .query()
                    .unwrap_or_default()
                    .split('&')
                    .filter(|pair| !pair.is_empty() && pair.split('=').next() != Some(&name));
                let mut query = others.collect::<Vec<_>>().join("&");
                style::append(&mut query, "&", &name, &if value == MASK { value.into() } else { style::encode(value) });
                self.url.set_query(Some(&query));
                return true;
            }
            Place::Cookie => (Ok(COOKIE), format!("{name}={value}").into()),
            _ => (HeaderName::try_from(name), std::borrow::Cow::from(value)),
        };
        let Ok(name) = name_of_header else { return false };
        let value = match self.headers.get(COOKIE).filter(|_| name == COOKIE) {
            Some(cookies) => HeaderValue::from_bytes(&[value.as_bytes(), b"; ", cookies.as_bytes()].concat()),
            None => HeaderValue::from_bytes(value.as_bytes()),
        };
        value.map(|value| self.headers.insert(name, value)).is_ok()
    }

    /// Stamps what is configured for every request. A `Content-Type` among that can only be meant for JSON bodies.
    pub fn configure(&mut self, place: Place, name: &str, value: &str) {
        let is_json = |kind: &HeaderValue| kind.to_str().is_ok_and(|kind| Format::of(kind) == Format::Json);
        if !name.eq_ignore_ascii_case("content-type") || self.headers.get(CONTENT_TYPE).is_none_or(is_json) {
            self.stamp(place, name, value);
        }
    }

    /// For people to read. The body has at most `limit` characters.
    pub fn show(&self, limit: usize) -> String {
        show(&format!("{} {}", self.method, self.url), &self.headers, self.body.as_deref().unwrap_or_default(), limit)
    }
}

pub(super) fn show(first_line: &str, headers: &HeaderMap, body: &[u8], limit: usize) -> String {
    let mut shown = first_line.to_owned();
    for (name, value) in headers {
        let value =
            if name == http::header::SET_COOKIE { MASK.into() } else { String::from_utf8_lossy(value.as_bytes()) };
        let _ = write!(shown, "\n{name}: {value}");
    }
    if !body.is_empty() {
        let text = String::from_utf8_lossy(body).replace(|c: char| c.is_control() && !c.is_whitespace(), "\u{fffd}");
        let _ = write!(shown, "\n\n{}", shorten(&text, limit));
    }
    shown
}
