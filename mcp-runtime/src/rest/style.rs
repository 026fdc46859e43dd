//! Writes a value as text, in the styles of OpenAPI.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::json::Json;
use crate::tool::{Binding, Style};

pub(super) const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn encode(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).into()
}

/// How text is kept from being read as a delimiter: by [`encode`] or, where there is no way, by [`verbatim`].
pub(super) type Escape = for<'a> fn(&'a str) -> Cow<'a, str>;

pub(super) fn verbatim(text: &str) -> Cow<'_, str> {
    Cow::Borrowed(text)
}

/// A value with a media type is written whole, in that type.
fn whole<'a>(value: &'a Json, binding: &Binding) -> Option<Cow<'a, str>> {
    let media_type = binding.media_type.as_ref()?;
    Some(if media_type.contains("json") { value.to_text().into() } else { value.to_plain() })
}

/// The items of a list, or the names and values of an object, with `between` inside each pair.
fn pieces(value: &Json, between: &str, escape: Escape) -> Vec<String> {
    let text = |value: &Json| escape(&value.to_plain()).into_owned();
    match value {
        Json::Array(items) => items.iter().filter(|item| !item.is_null()).map(text).collect(),
        Json::Object(_) => {
            given(value).map(|(name, value)| format!("{}{between}{}", escape(name), text(value))).collect()
        }
        _ => vec![text(value)],
    }
}

fn given(object: &Json) -> impl Iterator<Item = (&str, &Json)> {
    object.members().filter(|(_, value)| !value.is_null())
}

/// For a path or a header.
pub(super) fn text(name: &str, value: &Json, binding: &Binding, escape: Escape) -> String {
    if let Some(whole) = whole(value, binding) {
        return escape(&whole).into_owned();
    }
    let explodes = binding.explode.unwrap_or(false);
    let (name, pieces) = (escape(name), pieces(value, if explodes { "=" } else { "," }, escape));
    match binding.style {
        Some(Style::Label) => format!(".{}", pieces.join(if explodes { "." } else { "," })),
        Some(Style::Matrix) if explodes && value.as_object().is_some() => format!(";{}", pieces.join(";")),
        Some(Style::Matrix) => {
            format!(";{name}={}", pieces.join(&if explodes { format!(";{name}=") } else { ",".into() }))
        }
        style => pieces.join(&delimiter(style, escape)),
    }
}

fn delimiter(style: Option<Style>, escape: Escape) -> Cow<'static, str> {
    match style {
        Some(Style::SpaceDelimited) => escape(" "),
        Some(Style::TabDelimited) => escape("\t"),
        Some(Style::PipeDelimited) => "|".into(),
        _ => ",".into(),
    }
}

/// For a query, a form or cookies: gives `add` each name and value.
pub(super) fn pairs(name: &str, value: &Json, binding: &Binding, escape: Escape, add: &mut dyn FnMut(&str, &str)) {
    let is_form = matches!(binding.style, None | Some(Style::Form));
    if let Some(whole) = whole(value, binding) {
        return add(&escape(name), &escape(&whole));
    }
    match value {
        Json::Array(_) | Json::Object(_) if binding.style == Some(Style::DeepObject) => deep(name, value, escape, add),
        Json::Array(_) | Json::Object(_) if !binding.explode.unwrap_or(is_form) => {
            let delimiter = delimiter(binding.style, escape);
            add(&escape(name), &pieces(value, &delimiter, escape).join(&delimiter));
        }
        Json::Array(_) => repeated(name, value, escape, add),
        Json::Object(_) => given(value).for_each(|(name, member)| match member {
            Json::Object(_) => deep(name, member, escape, add),
            _ => repeated(name, member, escape, add),
        }),
        _ => add(&escape(name), &escape(&value.to_plain())),
    }
}

fn repeated(name: &str, value: &Json, escape: Escape, add: &mut dyn FnMut(&str, &str)) {
    pieces(value, "", escape).iter().for_each(|piece| add(&escape(name), piece));
}

/// `filter[total][gte]=5`. OpenAPI leaves lists open; they are written as PHP and Rails read them.
fn deep(name: &str, value: &Json, escape: Escape, add: &mut dyn FnMut(&str, &str)) {
    match value {
        Json::Object(_) => given(value).for_each(|(key, member)| deep(&format!("{name}[{key}]"), member, escape, add)),
        Json::Array(items) => items.iter().enumerate().for_each(|(index, item)| match item {
            Json::Object(_) | Json::Array(_) => deep(&format!("{name}[{index}]"), item, escape, add),
            _ => deep(&format!("{}[]", name.trim_end_matches("[]")), item, escape, add),
        }),
        Json::Null => {}
        _ => add(&escape(name), &escape(&value.to_plain())),
    }
}

/// Appends `name=value` to a query, a form or a `Cookie` header.
pub(super) fn append(list: &mut String, separator: &str, name: &str, value: &str) {
    list.extend([if list.is_empty() { "" } else { separator }, name, "=", value]);
}
