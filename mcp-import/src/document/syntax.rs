//! From bytes to a tree.

use std::borrow::Cow;

use mcp_runtime::json::Raw;
use mcp_runtime::{Error, Json};

use super::yaml;

pub(super) const MAX_DEPTH: usize = 200;

/// UTF-8, or what a byte-order mark says.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text),
        (text, ..) => {
            let line = text.split(['\u{fffd}', '\0']).next().unwrap_or_default().matches('\n').count() + 1;
            Err(Error::new(format!("line {line} is not UTF-8 text: save the file as UTF-8")))
        }
    }
}

pub fn parse(text: &str) -> Result<Json, Error> {
    let start = text.trim_start_matches('\u{feff}').trim_start();
    match start.as_bytes() {
        [] => Err(Error::new("the file is empty")),
        [b'<', ..] => Err(Error::new(
            "this is a web page or XML, not a description: give the URL of its JSON or YAML, often /openapi.json or /swagger.json",
        )),
        // JSON is YAML too, so what is left of it can still be YAML in flow style.
        [b'{' | b'[', ..] | [b'/', b'/' | b'*', ..] => {
            let not_json = |error| Error::new(format!("this is not valid JSON: {error}"));
            relaxed_json(text).or_else(|error| {
                yaml::parse(text).ok().filter(|_| !start.contains("\":")).ok_or_else(|| not_json(error))
            })
        }
        _ => yaml::parse(text),
    }
}

/// JSON, also with comments and trailing commas.
pub fn relaxed_json(text: &str) -> Result<Json, serde_json::Error> {
    let text = text.trim_start_matches('\u{feff}');
    Raw::parse(text, MAX_DEPTH).map(Raw::to_json).or_else(|error| {
        let mut stripped = text.to_owned();
        json_strip_comments::strip(&mut stripped).map_err(|_| error)?;
        Raw::parse(&stripped, MAX_DEPTH).map(Raw::to_json)
    })
}
