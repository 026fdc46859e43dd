use std::borrow::Cow;

use super::scan::{end_of_string, next_to_escape};
use super::{Json, Raw};

/// Appends `text` as a JSON string.
pub(crate) fn push_string(out: &mut String, text: &str) {
    out.reserve(text.len() + 2);
    out.push('"');
    push_escaped(out, text);
    out.push('"');
}

/// Appends `text` as a part of a JSON string.
///
/// Escaping is most of the work of passing a large reply on, since the reply is repeated as text. So it writes
/// straight into the message, where `serde_json` would need a buffer that is then checked as UTF-8 again.
pub(crate) fn push_escaped(out: &mut String, text: &str) {
    let mut written = 0;
    loop {
        let at = next_to_escape(text.as_bytes(), written);
        out.push_str(&text[written..at]);
        match text.as_bytes().get(at) {
            None => return,
            Some(b'"') => out.push_str("\\\""),
            Some(b'\\') => out.push_str("\\\\"),
            Some(b'\n') => out.push_str("\\n"),
            Some(b'\r') => out.push_str("\\r"),
            Some(b'\t') => out.push_str("\\t"),
            Some(byte) => out.push_str(&format!("\\u{byte:04x}")),
        }
        written = at + 1;
    }
}

/// Appends `value` without the white space between its tokens.
pub(crate) fn push_compact(out: &mut String, value: Raw<'_>) {
    let text = without_lone_surrogates(value.text());
    let (bytes, mut at, mut written) = (text.as_bytes(), 0, 0);
    out.reserve(text.len());
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = end_of_string(bytes, at),
            ..=b' ' => {
                out.push_str(&text[written..at]);
                at += bytes[at..].iter().take_while(|byte| **byte <= b' ').count();
                written = at;
            }
            _ => at += 1,
        }
    }
    out.push_str(&text[written..]);
}

/// Replaces each escaped half of a surrogate pair that stands alone: strict clients refuse the whole message.
pub(super) fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| json.get(at..at + 6)?.strip_prefix("\\u").and_then(|hex| u16::from_str_radix(hex, 16).ok());
    let (mut mended, mut at) = (Cow::Borrowed(json), 0);
    while let Some(found) = json.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match unit(at) {
            Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => at += 6,
            Some(0xD800..0xE000) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    mended
}

/// Writes one object member by member, and closes it when dropped.
pub(crate) struct ObjectWriter<'a> {
    out: &'a mut String,
    is_empty: bool,
}

impl<'a> ObjectWriter<'a> {
    #[inline]
    pub fn new(out: &'a mut String) -> Self {
        out.push('{');
        Self { out, is_empty: true }
    }

    /// Goes on with the compact object at the end of `out`.
    pub fn reopen(out: &'a mut String) -> Self {
        out.pop();
        Self { is_empty: out.ends_with('{'), out }
    }

    /// Starts a member of any name. The caller appends its value.
    pub fn any_key(&mut self, key: &str) -> &mut String {
        push_string(self.next_member(), key);
        self.out.push(':');
        self.out
    }

    /// Starts a member whose name is written in this crate, and needs no escaping. The caller appends its value.
    #[inline]
    pub fn key(&mut self, key: &'static str) -> &mut String {
        self.next_member().push('"');
        self.out.push_str(key);
        self.out.push_str("\":");
        self.out
    }

    #[inline]
    fn next_member(&mut self) -> &mut String {
        if !std::mem::take(&mut self.is_empty) {
            self.out.push(',');
        }
        self.out
    }

    #[inline]
    pub fn string(&mut self, key: &'static str, text: &str) -> &mut Self {
        push_string(self.key(key), text);
        self
    }

    pub fn optional_string(&mut self, key: &'static str, text: Option<&str>) -> &mut Self {
        if let Some(text) = text {
            self.string(key, text);
        }
        self
    }

    #[inline]
    pub fn raw(&mut self, key: &'static str, json: &str) -> &mut Self {
        self.key(key).push_str(json);
        self
    }

    pub fn json(&mut self, key: &str, value: &Json) -> &mut Self {
        value.push_to(self.any_key(key));
        self
    }

    #[inline]
    pub fn object(&mut self, key: &'static str) -> ObjectWriter<'_> {
        ObjectWriter::new(self.key(key))
    }

    pub fn list<T>(
        &mut self,
        key: &'static str,
        items: impl IntoIterator<Item = T>,
        push: impl FnMut(&mut String, T),
    ) -> &mut Self {
        push_list(self.key(key), items, push);
        self
    }

    pub fn reserve(&mut self, bytes: usize) {
        self.out.reserve(bytes);
    }

    /// The length of all that has been written, this object's surroundings included.
    pub fn written(&self) -> usize {
        self.out.len()
    }
}

impl Drop for ObjectWriter<'_> {
    #[inline]
    fn drop(&mut self) {
        self.out.push('}');
    }
}

pub(crate) fn push_list<T>(out: &mut String, items: impl IntoIterator<Item = T>, mut push: impl FnMut(&mut String, T)) {
    out.push('[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        push(out, item);
    }
    out.push(']');
}
