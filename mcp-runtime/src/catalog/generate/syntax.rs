//! Someone else's names and texts as Rust, in which they stay names and texts.

use std::collections::HashSet;

use crate::json::Json;
use crate::text::{is_invisible, words};

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final \
    fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait \
    true try type typeof unsafe unsized use virtual where while yield";

fn ascii_words(text: &str, fallback: &str) -> Vec<String> {
    let mut words = words(&text.replace(|c: char| !c.is_ascii(), " "));
    if words.first().is_none_or(|first| first.starts_with(|c: char| c.is_ascii_digit())) {
        words.insert(0, fallback.into());
    }
    words
}

/// `fallback` goes first if the text does not start with a letter.
pub(super) fn snake(text: &str, fallback: &str) -> String {
    let name = ascii_words(text, fallback).join("_");
    if KEYWORDS.split_whitespace().any(|keyword| keyword == name) { name + "_" } else { name }
}

pub(super) fn camel(text: &str, fallback: &str) -> String {
    ascii_words(text, fallback).iter().map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

/// The names that are taken in one scope.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    pub fn without(reserved: &str) -> Self {
        Self(reserved.split_whitespace().map(String::from).collect())
    }

    pub fn unique(&mut self, wanted: String, separator: &str) -> String {
        let numbered = (2..).map(|number| format!("{}{separator}{number}", wanted.trim_end_matches('_')));
        std::iter::once(wanted.clone()).chain(numbered).find(|name| self.0.insert(name.clone())).unwrap_or_default()
    }
}

pub(super) fn doc_comment(text: &str, indent: &str) -> String {
    // The compiler refuses characters that turn the direction of text.
    let is_refused = |c: char| c.is_control() || is_invisible(c);
    let line = |line: &str| format!("{indent}/// {}", line.replace(is_refused, " ")).trim_end().to_owned() + "\n";
    text.trim().lines().map(line).collect()
}

/// As `json!` and `schemars` read it.
pub(super) fn literal(value: &Json) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Json::String(text) => format!("{text:?}"),
        Json::Array(items) => format!("[{}]", joined(items.iter().map(literal).collect())),
        Json::Object(_) => format!(
            "{{{}}}",
            joined(value.members().map(|(key, value)| format!("{key:?}: {}", literal(value))).collect())
        ),
        Json::Number(number) if number.is_integer() && number.as_str().parse::<i32>().is_err() => {
            let suffix =
                [("i64", number.as_str().parse::<i64>().is_ok()), ("u64", number.as_str().parse::<u64>().is_ok())];
            format!("{value}_{}", suffix.iter().find(|(_, fits)| *fits).map_or("f64", |(suffix, _)| suffix))
        }
        Json::Number(number) if value.as_f64().is_some_and(f64::is_infinite) => number.rounded().to_string(),
        _ => value.to_text(),
    }
}

/// `#[name(a, b)]` and what follows it, or nothing if there is nothing to say.
pub(super) fn attribute(indent: &str, name: &str, settings: &[String]) -> String {
    match format!("{indent}#[{name}({})]\n", settings.join(", ")) {
        _ if settings.is_empty() => String::new(),
        line if line.len() <= 100 || settings.len() == 1 => line,
        _ => format!("{indent}#[{name}(\n{indent}    {}\n{indent})]\n", settings.join(&format!(",\n{indent}    "))),
    }
}
