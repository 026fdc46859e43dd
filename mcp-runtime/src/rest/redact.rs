//! Masks credentials that an upstream echoes, without damaging other data.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use memchr::memmem::Finder;
use regex::Regex;

use crate::json::{Raw, push_string};
use crate::text::is_secret_name;

pub(super) const MASK: &str = "***";
/// A shorter value could as well be ordinary data.
pub(super) const SHORTEST_IN_DATA: usize = 12;
/// A message is only read, so there less is at stake.
const SHORTEST_IN_MESSAGES: usize = 6;

/// The texts of one credential that must not come back, the longest first.
#[derive(Clone, Default)]
pub(super) struct Needles(Vec<Needle>);

#[derive(Clone)]
struct Needle {
    secret: String,
    is_for_data: bool,
    /// Its longest run of letters and digits, which no way of escaping changes.
    core: Finder<'static>,
    /// Made only when the core has been seen. `None` if there is nothing to escape.
    escaped: OnceLock<Option<Regex>>,
}

impl Needle {
    fn mask<'a>(&self, text: Cow<'a, str>) -> Cow<'a, str> {
        if self.core.find(text.as_bytes()).is_none() {
            return text;
        }
        let text = if text.contains(&self.secret) { text.replace(&self.secret, MASK).into() } else { text };
        match self.escaped.get_or_init(|| any_escaping(&self.secret)).as_ref().map(|any| any.replace_all(&text, MASK)) {
            Some(Cow::Owned(masked)) => masked.into(),
            _ => text,
        }
    }
}

/// Matches `secret` with each sign as itself or as an escape of JSON, of a URL or of HTML, also several times over.
fn any_escaping(secret: &str) -> Option<Regex> {
    let sign = |sign: char| {
        let (own, bytes, units) = (regex::escape(&sign.to_string()), sign.len_utf8(), sign.len_utf16());
        let (hex, plus) = ("[0-9a-fA-F]", if sign == ' ' { r"|\+" } else { "" });
        format!(
            r"(?:\\*{own}|(?:\\+u{hex}{{4}}){{{units}}}|(?:%(?:25)*{hex}{{2}}){{{bytes}}}|&(?:amp;)*#?[0-9a-zA-Z]+;{plus})"
        )
    };
    let pattern: String = secret.chars().map(|c| if c.is_ascii_alphanumeric() { c.into() } else { sign(c) }).collect();
    Regex::new(Some(&pattern).filter(|pattern| *pattern != secret)?).ok()
}

impl Needles {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, secret: &str) {
        // `Bearer x` is echoed without its scheme, and `a=x; b=y` in parts.
        let is_preference = |part: &&str| {
            let is_wordy = |value: &str| value.len() < 32 && !value.contains(|c: char| c.is_ascii_digit());
            secret.contains(';')
                && part.split_once('=').is_some_and(|(name, value)| {
                    is_wordy(value) && !is_secret_name(name) && !name.to_lowercase().contains("sess")
                })
        };
        let parts = secret.split([' ', ';', ',']).filter(|part| !is_preference(part));
        let parts = parts.flat_map(|part| [part, part.split_once('=').map_or(part, |(_, value)| value)]);
        for part in parts.filter(|part| part.len() >= SHORTEST_IN_DATA).chain([secret]) {
            self.insert(part, part.len() >= SHORTEST_IN_DATA);
        }
    }

    /// For what could as well be ordinary data, however long: a password may be a word or a name.
    pub fn add_for_messages(&mut self, secret: &str) {
        self.insert(secret, false);
    }

    fn insert(&mut self, secret: &str, is_for_data: bool) {
        if secret.len() >= SHORTEST_IN_MESSAGES && self.0.iter().all(|known| known.secret != secret) {
            let core = secret.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|run| run.len());
            let core = Finder::new(core.unwrap_or_default()).into_owned();
            self.0.push(Needle { secret: secret.into(), is_for_data, core, escaped: OnceLock::new() });
            self.0.sort_by_key(|needle| std::cmp::Reverse(needle.secret.len()));
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Redactor(pub Vec<Arc<Needles>>);

impl Redactor {
    fn needles(&self) -> impl Iterator<Item = &Needle> {
        self.0.iter().flat_map(|needles| &needles.0)
    }

    fn for_data(&self) -> impl Iterator<Item = &Needle> {
        self.needles().filter(|needle| needle.is_for_data)
    }

    /// For errors, traces and progress, which may quote JSON.
    pub fn message(&self, text: &str) -> String {
        let unescaped = Raw::parse_any_depth(text).map_or(text.into(), |json| self.json(json.text().into()).into());
        self.needles().fold(unescaped, |text, needle| needle.mask(text)).into_owned()
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.for_data().fold(text.into(), |text, needle| needle.mask(text))
    }

    /// Touches only strings, however they are escaped.
    pub fn json(&self, json: String) -> String {
        let may_hide_letters = || memchr::memmem::find(json.as_bytes(), b"\\u00").is_some();
        let is_suspect = self.for_data().any(|needle| needle.core.find(json.as_bytes()).is_some());
        if !is_suspect && (self.for_data().next().is_none() || !may_hide_letters()) {
            return json;
        }
        let (mut masked, mut written) = (String::new(), 0);
        for range in Raw::trusted(&json).strings().filter(|range| range.len() >= SHORTEST_IN_DATA) {
            if let Cow::Owned(text) = self.text(&Raw::trusted(&json[range.clone()]).to_plain()) {
                masked.push_str(&json[written..range.start]);
                push_string(&mut masked, &text);
                written = range.end;
            }
        }
        if written == 0 { json } else { masked + &json[written..] }
    }
}
