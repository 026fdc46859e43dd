use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use compact_str::CompactString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Object, Raw, push_list, push_string, steps};

/// A JSON value whose numbers keep their digits and whose objects keep their order.
///
/// `{}` prints it compactly and `{:#}` indented. Indexing gives `Null` for what is not there.
#[derive(Clone, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Json>),
    Object(Object),
}

/// A JSON number, as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number(pub(super) CompactString);

impl Json {
    /// How deep `parse` lets a value nest.
    pub const MAX_DEPTH: usize = 128;

    /// An object with these members.
    pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, Json)>) -> Self {
        Self::Object(members.into_iter().collect())
    }

    /// Serialises any value.
    pub fn from_serialize<T: Serialize + ?Sized>(value: &T) -> Result<Self, serde_json::Error> {
        serde_json::to_string(value)?.parse()
    }

    /// Reads this as a `T`.
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        match self {
            Self::Number(number) => serde_json::from_str(number.as_str()),
            _ => serde_json::from_str(&self.to_text()),
        }
    }

    /// Whether this is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether this is `true`.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// The content of a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The nearest float to a number.
    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { number.as_str().parse().ok() } else { None }
    }

    /// The members of an object.
    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// The items of an array; none for any other value.
    pub fn items(&self) -> &[Json] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    /// The members of an object; none for any other value.
    pub fn members(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.as_object().into_iter().flat_map(Object::iter)
    }

    /// The member called `key`.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.as_object()?.get(key)
    }

    /// The value that a JSON pointer names.
    pub fn pointer(&self, pointer: &str) -> Option<&Json> {
        steps(pointer).try_fold(self, |value, step| match value {
            Self::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => value.get(&step),
        })
    }

    /// The value that a JSON pointer names, to change it.
    pub fn pointer_mut(&mut self, pointer: &str) -> Option<&mut Json> {
        steps(pointer).try_fold(self, |value, step| match value {
            Self::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
            Self::Object(object) => object.get_mut(&step),
            _ => None,
        })
    }

    /// The content of a string, or any other value as compact JSON.
    pub fn to_plain(&self) -> Cow<'_, str> {
        match self {
            Self::String(text) => Cow::Borrowed(text),
            Self::Number(number) => Cow::Borrowed(number.as_str()),
            _ => Cow::Owned(self.to_text()),
        }
    }

    /// The nearest `serde_json` value: long numbers are rounded and keys may be sorted.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Number(number) => Value::Number(number.rounded()),
            Self::String(text) => Value::String(text.clone()),
            Self::Array(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(object) => object.iter().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }

    /// Sorts the members of every object by name.
    pub fn sort_keys(&mut self) {
        match self {
            Self::Array(items) => items.iter_mut().for_each(Self::sort_keys),
            Self::Object(object) => {
                object.sort_keys();
                object.iter_mut().for_each(|(_, member)| member.sort_keys());
            }
            _ => {}
        }
    }

    pub(crate) fn to_text(&self) -> String {
        let mut text = String::new();
        self.push_to(&mut text);
        text
    }

    pub(crate) fn push_to(&self, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
            Self::Number(number) => out.push_str(number.as_str()),
            Self::String(text) => push_string(out, text),
            Self::Array(items) => push_list(out, items, |out, item| item.push_to(out)),
            Self::Object(object) => object.push_to(out),
        }
    }

    fn push_indented(&self, out: &mut String, depth: usize) {
        let (brackets, entries): (_, Vec<(Option<&str>, &Json)>) = match self {
            Self::Array(items) if !items.is_empty() => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
            Self::Object(object) if !object.is_empty() => {
                (['{', '}'], object.iter().map(|(key, value)| (Some(key), value)).collect())
            }
            _ => return self.push_to(out),
        };
        for (index, (key, value)) in entries.into_iter().enumerate() {
            out.extend([if index == 0 { brackets[0] } else { ',' }, '\n']);
            out.extend(std::iter::repeat_n("  ", depth + 1));
            if let Some(key) = key {
                push_string(out, key);
                out.push_str(": ");
            }
            value.push_indented(out, depth + 1);
        }
        out.push('\n');
        out.extend(std::iter::repeat_n("  ", depth));
        out.push(brackets[1]);
    }
}

impl Number {
    /// `text`, if it is a JSON number and nothing else.
    pub fn parse(text: &str) -> Option<Self> {
        let is_numeric = text.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        (is_numeric && Raw::parse(text, 0).is_ok_and(|raw| raw.text() == text)).then(|| Self(text.into()))
    }

    /// The digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is written with neither a point nor an exponent.
    pub fn is_integer(&self) -> bool {
        !self.0.contains(['.', 'e', 'E'])
    }

    pub(crate) fn rounded(&self) -> serde_json::Number {
        let beyond_floats = || serde_json::Number::from_f64(if self.0.starts_with('-') { f64::MIN } else { f64::MAX });
        self.0.parse().ok().or_else(beyond_floats).unwrap_or_else(|| 0.into())
    }
}

impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl std::ops::Index<&str> for Json {
    type Output = Json;

    fn index(&self, key: &str) -> &Json {
        self.get(key).unwrap_or(&Json::Null)
    }
}

impl FromStr for Json {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Raw::parse(text, Self::MAX_DEPTH).map(Raw::to_json)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        match formatter.alternate() {
            true => self.push_indented(&mut text, 0),
            false => self.push_to(&mut text),
        }
        formatter.write_str(&text)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer)?.get().parse().map_err(serde::de::Error::custom)
    }
}

impl Serialize for Json {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.to_text()).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl schemars::JsonSchema for Json {
    fn schema_name() -> Cow<'static, str> {
        "Json".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Number(number) => Self::Number(Number(number.to_string().into())),
            Value::String(text) => Self::String(text),
            Value::Array(items) => items.into_iter().collect(),
            Value::Object(members) => {
                Self::Object(members.into_iter().map(|(key, value)| (key, value.into())).collect())
            }
        }
    }
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

macro_rules! conversions {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for Json {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    bool => Self::Bool,
    String => Self::String,
    Object => Self::Object,
    Vec<Json> => Self::Array,
    &str => |text: &str| Self::String(text.to_owned()),
    &String => |text: &String| Self::String(text.clone()),
    i32 => |number| Value::from(number).into(),
    i64 => |number| Value::from(number).into(),
    u64 => |number| Value::from(number).into(),
    usize => |number| Value::from(number).into(),
    f64 => |number| Value::from(number).into(),
}
