use std::borrow::Cow;

use serde::de::{Error as _, IgnoredAny};

use super::scan::{end_of_container, end_of_string};
use super::{Cursor, Json, steps};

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
        self.is_string().then(|| Cursor::new(self).string())
    }

    /// The content of a string, or any other value as it was written.
    pub fn to_plain(self) -> Cow<'a, str> {
        self.as_str().unwrap_or(Cow::Borrowed(self.0))
    }

    /// The members of an object; none for any other value.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Raw<'a>)> {
        let mut cursor = self.inside(b'{');
        std::iter::from_fn(move || Some((cursor.next_key()?, cursor.value())))
    }

    /// The items of an array; none for any other value.
    pub fn items(self) -> impl Iterator<Item = Raw<'a>> {
        let mut cursor = self.inside(b'[');
        std::iter::from_fn(move || cursor.has_next().then(|| cursor.value()))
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
        Cursor::new(self).tree()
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

    fn inside(self, bracket: u8) -> Cursor<'a> {
        let mut cursor = Cursor::new(self);
        if cursor.enter(bracket) { cursor } else { Cursor::new(Raw("")) }
    }
}
