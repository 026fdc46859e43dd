use std::borrow::Cow;

use serde::de::{Error as _, IgnoredAny};

use super::{Json, Number, Object, steps};

/// The text of one valid JSON value, read in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw<'a>(&'a str);

impl<'a> Raw<'a> {
    /// Checks that `text` is one JSON value, nested no deeper than `max_depth`.
    pub fn parse(text: &'a str, max_depth: usize) -> Result<Self, serde_json::Error> {
        let raw = Self::parse_any_depth(text)?;
        if raw.is_deeper_than(max_depth) {
            return Err(serde_json::Error::custom(format!("nested deeper than the limit of {max_depth} levels")));
        }
        Ok(raw)
    }

    /// For text that is only passed on, and so is never walked recursively.
    pub(crate) fn parse_any_depth(text: &'a str) -> Result<Self, serde_json::Error> {
        serde_json::from_str::<IgnoredAny>(text)?;
        Ok(Self(text.trim_ascii()))
    }

    /// Wraps text that this crate has written or checked before.
    pub(crate) fn trusted(text: &'a str) -> Self {
        Self(text)
    }

    /// The value as it was written.
    pub fn text(self) -> &'a str {
        self.0
    }

    /// Whether this is an object.
    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// Whether this is an array.
    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// Whether this is a string.
    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// Whether this is `null`.
    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    /// The content of a string.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| unquote(self.0))
    }

    /// The content of a string, or any other value as it was written.
    pub fn to_plain(self) -> Cow<'a, str> {
        self.as_str().unwrap_or(Cow::Borrowed(self.0))
    }

    /// The members of an object; none for any other value.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Raw<'a>)> {
        let mut parts = self.parts(self.is_object());
        std::iter::from_fn(move || Some((unquote(parts.next()?.0), parts.next()?)))
    }

    /// The items of an array; none for any other value.
    pub fn items(self) -> impl Iterator<Item = Raw<'a>> {
        self.parts(self.is_array())
    }

    /// The member called `key`.
    pub fn get(self, key: &str) -> Option<Raw<'a>> {
        self.members().find_map(|(name, value)| (name == key).then_some(value))
    }

    /// The value that a JSON pointer names.
    pub fn pointer(self, pointer: &str) -> Option<Raw<'a>> {
        steps(pointer).try_fold(self, |value, step| match value.is_array() {
            true => value.items().nth(step.parse().ok()?),
            false => value.get(&step),
        })
    }

    /// Builds the tree. Of two members with one name the last counts.
    pub fn to_json(self) -> Json {
        build(self.0, &mut 0)
    }

    /// The text without white space between its tokens.
    pub fn to_compact(self) -> String {
        let mut compact = String::new();
        super::push_compact(&mut compact, self);
        compact
    }

    pub(crate) fn is_deeper_than(self, limit: usize) -> bool {
        memchr::memchr2_iter(b'[', b'{', self.0.as_bytes()).nth(limit).is_some()
            && end_of_container(self.0.as_bytes(), 0, limit).is_none()
    }

    /// Where each string, keys included, stands in the text, with its quotes.
    pub(crate) fn strings(self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let (bytes, mut at) = (self.0.as_bytes(), 0);
        std::iter::from_fn(move || {
            let start = at + memchr::memchr(b'"', &bytes[at..])?;
            at = end_of_string(bytes, start);
            Some(start..at)
        })
    }

    /// The values directly inside a container: its items, or its keys and values in turn.
    fn parts(self, is_container: bool) -> impl Iterator<Item = Raw<'a>> {
        let mut at = if is_container { 1 } else { self.0.len() };
        std::iter::from_fn(move || {
            let start = next_value(self.0.as_bytes(), &mut at)?;
            at = end_of_value(self.0.as_bytes(), start);
            Some(Raw(&self.0[start..at]))
        })
    }
}

/// Moves to the start of the next value in a container, or to the container's closing bracket.
fn next_value(bytes: &[u8], at: &mut usize) -> Option<usize> {
    loop {
        match bytes.get(*at)? {
            b'}' | b']' => return None,
            b',' | b':' | ..=b' ' => *at += 1,
            _ => return Some(*at),
        }
    }
}

fn end_of_value(bytes: &[u8], start: usize) -> usize {
    match bytes[start] {
        b'"' => end_of_string(bytes, start),
        b'[' | b'{' => end_of_container(bytes, start, usize::MAX).unwrap_or(bytes.len()),
        _ => {
            let length = bytes[start..].iter().position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '));
            length.map_or(bytes.len(), |length| start + length)
        }
    }
}

pub(super) fn end_of_string(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    bytes.len()
}

/// `None` if the container is nested deeper than `limit`.
fn end_of_container(bytes: &[u8], start: usize, limit: usize) -> Option<usize> {
    let (mut at, mut depth) = (start, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = end_of_string(bytes, at) - 1,
            b'[' | b'{' if depth == limit => return None,
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 1 => return Some(at + 1),
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    Some(bytes.len())
}

fn unquote(quoted: &str) -> Cow<'_, str> {
    let inside = &quoted[1..quoted.len() - 1];
    if !inside.contains('\\') {
        return Cow::Borrowed(inside);
    }
    // Half a surrogate pair is valid JSON but no character.
    let mended = super::write::without_lone_surrogates(quoted);
    serde_json::from_str(&mended).map_or(Cow::Borrowed(inside), Cow::Owned)
}

/// One pass over the text, where going through `members` would read it once for each level.
fn build(text: &str, at: &mut usize) -> Json {
    let (bytes, start) = (text.as_bytes(), *at);
    if !matches!(bytes[start], b'[' | b'{') {
        *at = end_of_value(bytes, start);
        return match &text[start..*at] {
            "null" => Json::Null,
            "true" => Json::Bool(true),
            "false" => Json::Bool(false),
            quoted if quoted.starts_with('"') => Json::String(unquote(quoted).into_owned()),
            digits => Json::Number(Number(digits.into())),
        };
    }
    *at += 1;
    let mut parts = std::iter::from_fn(|| next_value(bytes, at).map(|_| build(text, at)));
    let container = if bytes[start] == b'[' {
        Json::Array(parts.collect())
    } else {
        let mut object = Object::new();
        while let (Some(Json::String(key)), Some(value)) = (parts.next(), parts.next()) {
            object.insert(key, value);
        }
        Json::Object(object)
    };
    *at += 1;
    container
}
