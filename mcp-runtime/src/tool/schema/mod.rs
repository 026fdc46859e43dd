//! The one schema pass: from a faithful JSON Schema to the form that is advertised and the form that is checked.

mod portable;
mod shape;
mod strict;

use std::sync::Arc;

pub(crate) use portable::{input_schema, output_schema, whole_input_schema};
pub use shape::{Shape, Types};
pub(crate) use strict::checked_schema;

use crate::json::{Json, steps};

/// Whether the argument check can use `pattern` as a regular expression.
pub fn is_pattern(pattern: &str) -> bool {
    jsonschema::options().offline().build(&serde_json::json!({"pattern": pattern})).is_ok()
}

/// The schemas that `{"$ref": "#/$defs/NAME"}` names. The tools of one API share them.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    schemas: Arc<Json>,
    /// Whether an object refuses members that it does not name. Rust types would drop those in silence.
    closed: bool,
}

impl Definitions {
    /// Definitions from an object of schemas by name.
    pub fn new(schemas: impl Into<Json>) -> Self {
        Self { schemas: Arc::new(schemas.into()), closed: false }
    }

    /// Those that stand in a self-contained schema.
    pub fn within(schema: &Json) -> Self {
        Self::new(schema.get("$defs").unwrap_or(&schema["definitions"]).clone())
    }

    /// As they are saved with a catalogue.
    pub(crate) fn to_json(&self) -> Json {
        Json::object([("closed", self.closed.into()), ("$defs", Json::clone(&self.schemas))])
    }

    pub(crate) fn from_json(saved: &Json) -> Self {
        Self { closed: saved["closed"].is_true(), ..Self::within(saved) }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.closed == other.closed && (Arc::ptr_eq(&self.schemas, &other.schemas) || self.schemas == other.schemas)
    }

    pub(crate) fn of_rust_types(schemas: Json) -> Self {
        Self { closed: true, ..Self::new(schemas) }
    }

    /// The schema that a reference names.
    pub fn resolve(&self, reference: &str) -> Option<&Json> {
        let pointer = reference.strip_prefix("#/$defs").or_else(|| reference.strip_prefix("#/definitions"))?;
        match pointer.contains(['%', '~']) {
            true => self.schemas.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8_lossy()),
            false => self.schemas.get(pointer.get(1..)?),
        }
    }

    /// The name of the definition that `schema` refers to.
    pub fn name_in(schema: &Json) -> Option<String> {
        steps(schema["$ref"].as_str()?).last()
    }
}
