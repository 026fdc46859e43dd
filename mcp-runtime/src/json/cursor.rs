//! Walks valid JSON text once, from left to right, entering only what its user wants to see.

use std::borrow::Cow;

use super::scan::{end_of_container, end_of_string, next_special};
use super::{Json, Number, Object, Raw};

/// Stands before a value, or inside a container between its parts.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(value: Raw<'a>) -> Self {
        Self { text: value.text(), at: 0 }
    }

    /// Steps into the value, if it opens with `bracket`.
    pub fn enter(&mut self, bracket: u8) -> bool {
        let does = self.first_byte() == bracket;
        self.at += usize::from(does);
        does
    }

    /// Moves to the container's next value or, after the last, out of the container.
    pub fn has_next(&mut self) -> bool {
        loop {
            match self.first_byte() {
                b',' | b':' | ..=b' ' => self.at += 1,
                b'}' | b']' => {
                    self.at += 1;
                    return false;
                }
                _ => return true,
            }
        }
    }

    /// Moves to the value of the object's next member or, after the last, out of the object.
    #[inline]
    pub fn next_key(&mut self) -> Option<Cow<'a, str>> {
        let key = self.has_next().then(|| self.string())?;
        self.has_next().then_some(key)
    }

    /// Moves past the value.
    #[inline]
    pub fn value(&mut self) -> Raw<'a> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        self.at = match self.first_byte() {
            b'"' => end_of_string(bytes, start),
            b'[' | b'{' => end_of_container(bytes, start, usize::MAX).unwrap_or(bytes.len()),
            _ => {
                let length = bytes[start..].iter().position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '));
                length.map_or(bytes.len(), |length| start + length)
            }
        };
        Raw::trusted(&self.text[start..self.at])
    }

    /// Moves past the value, and builds its tree. Of two members with one name the last counts.
    pub fn tree(&mut self) -> Json {
        if self.enter(b'[') {
            return Json::Array(std::iter::from_fn(|| self.has_next().then(|| self.tree())).collect());
        }
        if self.enter(b'{') {
            return Json::Object(Object::from_iter(std::iter::from_fn(|| Some((self.next_key()?, self.tree())))));
        }
        if self.first_byte() == b'"' {
            return Json::String(self.string().into_owned());
        }
        match self.value().text() {
            "null" => Json::Null,
            "true" => Json::Bool(true),
            "false" => Json::Bool(false),
            digits => Json::Number(Number(digits.into())),
        }
    }

    /// Moves past a string, and gives its content.
    #[inline]
    pub fn string(&mut self) -> Cow<'a, str> {
        let (start, end) = (self.at + 1, next_special(self.text.as_bytes(), self.at + 1));
        if self.text.as_bytes().get(end) != Some(&b'"') {
            return self.escaped_string();
        }
        self.at = end + 1;
        Cow::Borrowed(&self.text[start..end])
    }

    #[cold]
    fn escaped_string(&mut self) -> Cow<'a, str> {
        let quoted = self.value().text();
        // Half a surrogate pair is valid JSON but no character.
        serde_json::from_str(&super::write::without_lone_surrogates(quoted)).map_or(Cow::Borrowed(quoted), Cow::Owned)
    }

    /// The end of the text counts as the end of a container.
    fn first_byte(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(b']')
    }
}
