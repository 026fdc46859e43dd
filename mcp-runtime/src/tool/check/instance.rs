//! Lets `jsonschema` read [`Json`] in place, so that numbers are never rounded on their way through the check.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;

use jsonschema::JsonType;
use jsonschema::json::{self as library, NodeIdentity};
use serde_json::Value;

use crate::json::{Json, Members, Number, Object};

pub(super) struct Exact;

thread_local! {
    static STEPS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Lets the validator enter so many lists and objects, and gives `None` if it wanted more.
/// Unions inside unions can make it try every combination.
pub(super) fn within<T>(steps: usize, validate: impl FnOnce() -> T) -> Option<T> {
    STEPS_LEFT.set(steps);
    let outcome = validate();
    (STEPS_LEFT.replace(usize::MAX) > 0).then_some(outcome)
}

fn may_enter() -> bool {
    STEPS_LEFT.replace(STEPS_LEFT.get().saturating_sub(1)) > 0
}

impl library::Json for Exact {
    type Node<'a> = &'a Json;
    type PreparedKey = String;
    type StringBuffer = Json;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(buffer: &mut Json, text: &str, read: impl FnOnce(&Json) -> T) -> T {
        *buffer = text.into();
        read(buffer)
    }
}

impl<'a> library::Node<'a, Exact> for &'a Json {
    type Object = &'a Object;
    type Array = &'a [Json];
    type Number = &'a Number;

    fn as_object(&self) -> Option<&'a Object> {
        Json::as_object(self).filter(|_| may_enter())
    }

    fn as_array(&self) -> Option<&'a [Json]> {
        if let Json::Array(items) = self { Some(items.as_slice()).filter(|_| may_enter()) } else { None }
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        Json::as_str(self).map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<&'a Number> {
        if let Json::Number(number) = self { Some(number) } else { None }
    }

    fn as_boolean(&self) -> Option<bool> {
        if let Json::Bool(flag) = self { Some(*flag) } else { None }
    }

    fn is_null(&self) -> bool {
        Json::is_null(self)
    }

    fn json_type(&self) -> JsonType {
        match self {
            Json::Null => JsonType::Null,
            Json::Bool(_) => JsonType::Boolean,
            Json::Number(_) => JsonType::Number,
            Json::String(_) => JsonType::String,
            Json::Array(_) => JsonType::Array,
            Json::Object(_) => JsonType::Object,
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Owned(Json::to_value(self))
    }

    /// Errors are read by their path, so a copy of the value in each would only cost time.
    fn lazy_value(&self) -> jsonschema_value::LazyInstance<'a> {
        (&Value::Null).into()
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref::<Json>(self).addr()))
    }
}

impl library::JsonNumber for &Number {
    fn as_u64(&self) -> Option<u64> {
        Number::as_str(self).parse().ok()
    }

    fn as_i64(&self) -> Option<i64> {
        Number::as_str(self).parse().ok()
    }

    fn as_f64(&self) -> Option<f64> {
        self.rounded().as_f64()
    }

    fn as_str(&self) -> Cow<'_, str> {
        Cow::Borrowed(Number::as_str(self))
    }

    fn to_number(&self) -> Cow<'_, serde_json::Number> {
        Cow::Owned(self.rounded())
    }

    /// `12.0` fails here, and is then converted to `12`: upstreams and Rust types refuse the point.
    fn is_integer(&self) -> bool {
        Number::is_integer(self)
    }
}

impl<'a> library::Object<'a, Exact> for &'a Object {
    type Node = &'a Json;
    type MemberName = &'a str;
    type MembersIter = Members<'a>;

    fn len(&self) -> usize {
        Object::len(self)
    }

    fn get(&self, key: &String) -> Option<&'a Json> {
        Object::get(self, key)
    }

    fn members(&self) -> Self::MembersIter {
        self.entries()
    }
}

impl<'a> library::Array<'a, Exact> for &'a [Json] {
    type Node = &'a Json;
    type ElementsIter = std::slice::Iter<'a, Json>;

    fn len(&self) -> usize {
        <[Json]>::len(self)
    }

    fn elements(&self) -> Self::ElementsIter {
        self.iter()
    }

    /// By their text, since long numbers that differ may round to one float.
    fn is_unique(&self) -> bool {
        let mut seen = HashSet::new();
        self.iter().all(|item| seen.insert(item.to_text()))
    }
}
