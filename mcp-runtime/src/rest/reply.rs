//! The one reply reader: from the bytes of a success to an [`Output`]. JSON that is passed on never becomes a tree.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, LOCATION};

use super::body::{Format, charset_of};
use super::exchange::{Answer, Exchange};
use super::failure::{NOT_THE_ARGUMENTS, words_of_page};
use super::stream::Stream;
use crate::json::{Json, Object, Raw};
use crate::text::essence;
use crate::tool::schema::Types;
use crate::tool::{Content, Envelope, Output, ToolError};

pub(super) enum Payload {
    /// Compact, and with credentials masked.
    Json(String),
    Other(Output),
}

/// Subtypes of `application` that are text.
const TEXTS: [&str; 10] = [
    "yaml",
    "javascript",
    "ecmascript",
    "x-www-form-urlencoded",
    "toml",
    "csv",
    "sql",
    "graphql",
    "x-sh",
    "x-pem-file",
];

impl Exchange<'_> {
    /// The text, and whether some of its bytes are not valid in its charset.
    pub fn decode<'a>(&self, answer: &'a Answer) -> (Cow<'a, str>, bool) {
        let declared = answer
            .header(CONTENT_TYPE)
            .and_then(charset_of)
            .or_else(|| Encoding::for_label(xml_charset(&answer.body)?));
        let (text, _, has_errors) = declared.or(self.upstream.config.charset).unwrap_or(UTF_8).decode(&answer.body);
        (text, has_errors)
    }

    pub fn envelope(&self) -> Option<&Envelope> {
        self.plan.endpoint.envelope.as_ref().or(self.upstream.config.envelope.as_ref())
    }

    /// A reply that is not JSON must not slip past what the tool has declared about its JSON.
    pub fn check_not_json(&self, answer: &Answer, output: &Output) -> Result<(), ToolError> {
        let (media_type, text) = (answer.header(CONTENT_TYPE), output.text());
        let is_html = media_type.is_some_and(|kind| kind.contains("html"));
        let is_message = |kind: &str| essence(kind) == "text/plain" || Format::of(kind) == Format::Xml;
        // Other text from an API with an envelope may be a download, but it cannot tell that a write has worked.
        let lacks_envelope = self.envelope().is_some_and(|envelope| !envelope.ok.is_empty())
            && (is_html
                || media_type.is_none_or(|kind| Format::of(kind) == Format::Json)
                || (!self.plan.is_read_only && !text.is_empty() && media_type.is_some_and(is_message)));
        // Such as the log-in page of a gateway.
        let is_stray_page = || {
            let promised =
                self.plan.tool.returns.as_ref().map(|returns| returns.shape().likely_types().without(Types::NULL));
            let start = text.trim_start().get(..5).unwrap_or_default().to_ascii_lowercase();
            matches!(promised, Some(Types::OBJECT | Types::ARRAY)) && matches!(&*start, "<html" | "<!doc")
        };
        let reason = if !self.plan.endpoint.fields.is_empty() {
            "the reply is not JSON, so its fields cannot be chosen".into()
        } else if lacks_envelope || (is_html && self.plan.endpoint.accept.is_none() && is_stray_page()) {
            format!("the reply is not the JSON that was expected: {}", words_of_page(&text))
        } else {
            return Ok(());
        };
        Err(self.failed(None, &reason, NOT_THE_ARGUMENTS))
    }

    pub fn payload(&self, answer: &mut Answer) -> Result<Payload, ToolError> {
        if answer.body.trim_ascii().is_empty()
            && answer.header(CONTENT_TYPE).is_none_or(|kind| answer.body.is_empty() || Format::of(kind) == Format::Json)
        {
            let location =
                answer.header(LOCATION).map(|location| ("location", self.redactor.text(location).as_ref().into()));
            let status =
                Json::object([("status", u64::from(answer.status.as_u16()).into())].into_iter().chain(location));
            return Ok(Payload::Other(Output::of_json(status.to_text())));
        }
        if let Some(coding) = answer.header(CONTENT_ENCODING).filter(|coding| {
            ["br", "zstd", "compress", "gzip", "deflate"].iter().any(|known| coding.to_lowercase().contains(known))
        }) {
            return Err(self.failed(
                None,
                &format!("the reply is compressed with {coding}, which was not asked for"),
                "This is the upstream's fault.",
            ));
        }
        let media_type = answer.header(CONTENT_TYPE).unwrap_or_default();
        let essence = essence(media_type);
        let format = Format::of(&essence);
        let is_text = match essence.split_once('/') {
            Some(("text", _)) => true,
            Some(("image" | "audio", _)) => format == Format::Xml,
            Some((_, subtype)) => {
                !matches!(format, Format::Other | Format::Multipart) || TEXTS.iter().any(|text| subtype.ends_with(text))
            }
            None => std::str::from_utf8(&answer.body).is_ok_and(|text| !text.contains('\0')),
        };
        let expects_json = self.expects_json;
        if is_text || expects_json {
            let (text, has_errors) = self.decode(answer);
            if has_errors && is_text {
                self.context.warn("Some bytes of the reply are not valid in its charset, and are shown as \u{fffd}.");
            }
            let json = match Some(&essence).filter(|_| format != Format::Json).and_then(|essence| Stream::of(essence)) {
                Some(stream) => Some(stream.to_list(&text)),
                None if format == Format::Json || essence.is_empty() || expects_json => {
                    Raw::parse_any_depth(&text).ok().map(Raw::to_compact)
                }
                None => None,
            };
            match json {
                Some(json) => {
                    answer.body = Vec::new();
                    return Ok(Payload::Json(self.redactor.json(json)));
                }
                None if is_text => return Ok(Payload::Other(self.redactor.text(&text).into())),
                None => {}
            }
        }
        let (essence, data) = (essence.into_owned(), std::mem::take(&mut answer.body));
        Ok(Payload::Other(Output::from(match essence.split_once('/') {
            Some(("image", _)) => Content::image(data, essence),
            Some(("audio", _)) => Content::audio(data, essence),
            kind => {
                let uri = self.redactor.text(&answer.url[..url::Position::AfterPath]);
                Content::blob(uri, data, if kind.is_some() { &essence } else { "application/octet-stream" })
            }
        })))
    }

    /// What is inside the envelope, unless that says that the call has failed.
    pub fn open<'a>(&self, reply: Raw<'a>, answer: &Answer) -> Result<Raw<'a>, ToolError> {
        let Some(envelope) = self.envelope() else { return Ok(reply) };
        for (pointer, wanted) in &envelope.ok {
            let found = reply.pointer(pointer);
            if !is_among(found.unwrap_or(Raw::trusted("null")), std::iter::once(wanted).chain(wanted.items())) {
                let mark = found.map_or_else(
                    || format!("it has no `{pointer}`"),
                    |found| format!("`{pointer}` is {}", found.text()),
                );
                let reason = envelope
                    .error
                    .as_ref()
                    .and_then(|pointer| reply.pointer(pointer))
                    .filter(|reason| !reason.is_null())
                    .unwrap_or(reply);
                let reason = format!(
                    "the reply ({}) reports a failure, as {mark}: {}",
                    answer.status.as_u16(),
                    reason.to_plain()
                );
                return Err(self.rejected(&reason));
            }
        }
        // Without the data, the rest of a success is all that there is to tell.
        Ok(envelope.data.as_ref().and_then(|pointer| self.at(reply, pointer)).unwrap_or(reply))
    }

    /// The value at a declared pointer. Its absence is ordinary, unless a member is spelt nearly the same.
    pub fn at<'a>(&self, reply: Raw<'a>, pointer: &str) -> Option<Raw<'a>> {
        reply.pointer(pointer).or_else(|| {
            let (parent, name) = pointer.rsplit_once('/')?;
            let is_near = |other: &str| {
                other.len().abs_diff(name.len()) <= 1
                    && strsim::osa_distance(&other.to_lowercase(), &name.to_lowercase()) <= 1
            };
            let (near, _) = reply.pointer(parent)?.members().find(|(other, _)| is_near(other))?;
            self.context
                .warn(format!("The reply has no `{pointer}`. Does the tool's declaration mean `{parent}/{near}`?"));
            None
        })
    }

    /// The reply as its declared Rust type has it, with the digits that the upstream wrote.
    pub fn retyped(
        &self,
        json: &str,
        retype: fn(&str) -> Result<String, serde_json::Error>,
    ) -> Result<String, ToolError> {
        let misfit = |error: serde_json::Error| {
            self.failed(None, &format!("the reply does not fit its declared type: {error}"), NOT_THE_ARGUMENTS)
        };
        let retyped = retype(json).map_err(misfit)?;
        let mut restored = String::with_capacity(retyped.len());
        restore_digits(&mut restored, Raw::trusted(&retyped), Some(Raw::trusted(json)));
        Ok(restored)
    }

    /// Those that the tool names, and where a new thing is if the `json` does not tell.
    pub fn named_headers(&self, answer: &Answer, json: Option<&str>) -> Option<Json> {
        let value_of = |name: &String| {
            let values: Vec<_> =
                answer.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
            (!values.is_empty()).then(|| (name.clone(), self.redactor.text(&values.join(", ")).as_ref().into()))
        };
        let is_new = |location: &&str| {
            matches!(answer.status.as_u16(), 201 | 202)
                && json.is_none_or(|json| !json.contains(&*self.redactor.text(location)))
        };
        let location = answer.header(LOCATION).filter(is_new).map(|_| "location".to_owned());
        let named = &self.plan.endpoint.response_headers;
        (!named.is_empty() || location.is_some())
            .then(|| named.iter().chain(&location).filter_map(value_of).collect::<Object>().into())
    }
}

/// Old APIs write `0` and `"0"` interchangeably.
pub(super) fn is_among<'a>(found: Raw<'_>, wanted: impl IntoIterator<Item = &'a Json>) -> bool {
    wanted.into_iter().any(|wanted| wanted.to_plain() == found.to_plain())
}

fn xml_charset(body: &[u8]) -> Option<&[u8]> {
    let declaration = body.strip_prefix(b"<?xml")?.split(|byte| *byte == b'>').next()?;
    let value = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    // Were it UTF-16, as such declarations often wrongly say, it could not have been read so far.
    value
        .split(|byte| matches!(byte, b'"' | b'\''))
        .nth(1)
        .filter(|label| !label.to_ascii_lowercase().starts_with(b"utf-16"))
}

/// Writes `typed`, but each number as the `original` has it, where the two are the same but for a float's rounding.
fn restore_digits(out: &mut String, typed: Raw<'_>, original: Option<Raw<'_>>) {
    let Some(original) = original.filter(|original| original.text() != typed.text()) else {
        return out.push_str(typed.text());
    };
    if typed.is_array() {
        let mut originals = original.items();
        crate::json::push_list(out, typed.items(), |out, item| restore_digits(out, item, originals.next()));
    } else if typed.is_object() {
        let originals: std::collections::HashMap<_, _> = original.members().collect();
        let mut object = crate::json::ObjectWriter::new(out);
        typed
            .members()
            .for_each(|(name, member)| restore_digits(object.any_key(&name), member, originals.get(&name).copied()));
    } else {
        let is_float = typed.text().contains(['.', 'e']);
        let [new, old] = [typed, original].map(|number| number.text().parse::<f64>().ok());
        let is_same =
            is_float && new.is_some() && (new == old || new.map(|new| new as f32) == old.map(|old| old as f32));
        out.push_str(if is_same { original.text() } else { typed.text() });
    }
}
