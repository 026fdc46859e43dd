//! Masks credentials that an upstream echoes, without damaging other data.

use std::borrow::Cow;
use std::sync::Arc;

use memchr::memmem::Finder;

use super::style::encode;
use crate::json::{Raw, push_string};
use crate::text::is_secret_name;

pub(super) const MASK: &str = "***";
/// A shorter value could as well be ordinary data.
const SHORTEST_IN_DATA: usize = 12;
/// A message is only read, so there less is at stake.
const SHORTEST_IN_MESSAGES: usize = 6;

/// The forms in which one credential can come back.
#[derive(Clone, Default)]
pub(super) struct Needles(Vec<(String, Finder<'static>)>);

impl Needles {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, secret: &str) {
        let escaped = encode(secret).to_string();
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
        let parts = parts.filter(|part| part.len() >= SHORTEST_IN_DATA);
        let (in_url_in_url, in_xml) = (encode(&escaped), quick_xml::escape::escape(secret));
        let forms =
            [secret, &escaped, &escaped.replace("%20", "+"), &lower_case_escapes(&escaped), &in_url_in_url, &in_xml]
                .map(String::from);
        for form in forms.into_iter().chain(parts.map(String::from)).filter(|form| form.len() >= SHORTEST_IN_MESSAGES) {
            if self.0.iter().all(|(known, _)| *known != form) {
                let finder = Finder::new(&form).into_owned();
                self.0.push((form, finder));
            }
        }
        self.0.sort_by_key(|(form, _)| std::cmp::Reverse(form.len()));
    }
}

fn lower_case_escapes(escaped: &str) -> String {
    let mut parts = escaped.split('%');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |all, part| format!("{all}%{}{}", part[..2].to_ascii_lowercase(), &part[2..]))
}

#[derive(Clone, Default)]
pub(super) struct Redactor(pub Vec<Arc<Needles>>);

impl Redactor {
    fn needles(&self, shortest: usize) -> impl Iterator<Item = &(String, Finder<'static>)> {
        self.0.iter().flat_map(|needles| &needles.0).filter(move |(form, _)| form.len() >= shortest)
    }

    fn mask<'a>(&self, text: &'a str, shortest: usize) -> Cow<'a, str> {
        self.needles(shortest).fold(Cow::Borrowed(text), |text, (form, finder)| match finder.find(text.as_bytes()) {
            Some(_) => text.replace(form, MASK).into(),
            None => text,
        })
    }

    /// For errors, traces and progress, which may quote JSON.
    pub fn message(&self, text: &str) -> String {
        let unescaped = Raw::parse_any_depth(text).ok().map(|json| self.json(json.text().into()));
        self.mask(unescaped.as_deref().unwrap_or(text), SHORTEST_IN_MESSAGES).into_owned()
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask(text, SHORTEST_IN_DATA)
    }

    /// Touches only strings, however they are escaped.
    pub fn json(&self, json: String) -> String {
        let Some(_) = self.needles(SHORTEST_IN_DATA).next() else { return json };
        let has = |needle: &str| memchr::memmem::find(json.as_bytes(), needle.as_bytes()).is_some();
        let may_hide = |form: &str| form.contains(['/', '"', '\\']) || !form.is_ascii();
        let is_suspect =
            |(form, finder): &(String, Finder)| finder.find(json.as_bytes()).is_some() || (may_hide(form) && has("\\"));
        if !self.needles(SHORTEST_IN_DATA).any(is_suspect) && !has("\\u00") {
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
