//! The schema that calls are checked against: whole and self-contained, with `allOf` merged.

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Value, json};

use super::{Shape, Types};
use crate::json::Json;
use crate::tool::{Null, Tool};

/// Shapes past this many, which only explosive schemas reach, are left to the upstream to check.
const MAX_SHAPES: usize = 2000;

const BOUNDS: [&str; 10] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];

pub(crate) fn checked_schema(tool: &Tool) -> Value {
    if let Some(schema) = &tool.input_schema {
        return schema.to_value();
    }
    let mut writer = Writer::default();
    let mut properties = Map::new();
    for argument in tool.offered() {
        let shape = Shape::of(&argument.schema, &tool.definitions);
        let is_merged = argument.null == Null::Merges;
        properties
            .insert(argument.name.clone(), or_null(writer.refer(shape, is_merged), is_merged && !argument.required));
    }
    let required: Vec<&str> = tool.offered().filter(|each| each.is_needed()).map(|each| each.name.as_str()).collect();
    let others = match &tool.other_arguments {
        Some(schema) => writer.refer(Shape::of(schema, &tool.definitions), false),
        None => Value::Bool(false),
    };
    let mut definitions = Map::new();
    while let Some((shape, is_merged)) = writer.waiting.pop_front() {
        let schema = writer.write(&shape, is_merged);
        definitions.insert(definitions.len().to_string(), schema);
    }
    json!({"properties": properties, "required": required, "additionalProperties": others, "$defs": definitions})
}

#[derive(Default)]
struct Writer<'a> {
    numbers: HashMap<(Vec<usize>, bool), usize>,
    waiting: VecDeque<(Shape<'a>, bool)>,
}

impl<'a> Writer<'a> {
    /// A scalar is written in place. Anything that could recur becomes a numbered definition.
    fn refer(&mut self, shape: Shape<'a>, is_merged: bool) -> Value {
        const NESTING: [&str; 14] = [
            "properties",
            "additionalProperties",
            "patternProperties",
            "propertyNames",
            "items",
            "prefixItems",
            "contains",
            "anyOf",
            "oneOf",
            "not",
            "if",
            "then",
            "else",
            "dependentRequired",
        ];
        if NESTING.iter().all(|keyword| shape.get(keyword).is_none()) {
            return self.write(&shape, is_merged);
        }
        let (key, next) = ((shape.identity(), is_merged), self.numbers.len());
        if next >= MAX_SHAPES && !self.numbers.contains_key(&key) {
            return Value::Bool(true);
        }
        let number = *self.numbers.entry(key).or_insert(next);
        if number == next {
            self.waiting.push_back((shape, is_merged));
        }
        json!({"$ref": format!("#/$defs/{number}")})
    }

    /// A branch whose tag does not match is not looked into. In nested unions that would take exponential time.
    fn branch(&mut self, shape: Shape<'a>, is_merged: bool) -> Value {
        let tag = shape.members().into_iter().find_map(|(name, member)| match member.values()?.as_slice() {
            [only] if !is_merged => Some(json!({"properties": {name: {"enum": [only.to_value()]}}})),
            _ => None,
        });
        let whole = self.refer(shape, is_merged);
        tag.map_or(whole.clone(), |tag| json!({"if": tag, "then": whole, "else": tag}))
    }

    /// `is_merged`: inside a merge patch, where any member may be null.
    fn write(&mut self, shape: &Shape<'a>, is_merged: bool) -> Value {
        if shape.is_impossible() {
            return Value::Bool(false);
        }
        if let Some(branches) = shape.branches() {
            let branches: Value = branches.into_iter().map(|branch| self.branch(branch, is_merged)).collect();
            return json!({"anyOf": branches});
        }
        let mut schema = Map::new();
        let mut set = |keyword: &str, value: Option<Value>| value.map(|value| schema.insert(keyword.into(), value));
        set("type", (shape.types() != Types::ANY).then(|| shape.types().names().collect()));
        set("enum", shape.values().map(|values| values.into_iter().map(Json::to_value).collect()));
        for keyword in BOUNDS {
            set(keyword, shape.bound(keyword).map(Json::to_value));
        }
        for keyword in ["pattern", "multipleOf", "uniqueItems", "dependentRequired"] {
            set(keyword, shape.get(keyword).map(Json::to_value));
        }
        for keyword in ["items", "contains", "propertyNames", "not", "if", "then", "else"] {
            set(keyword, shape.child(keyword).map(|child| self.refer(child, false)));
        }
        let mut nested = |schema: &'a Json| self.refer(shape.beside(schema), false);
        set("prefixItems", shape.get("prefixItems").map(|tuple| tuple.items().iter().map(&mut nested).collect()));
        let patterns = shape.get("patternProperties");
        set("patternProperties", patterns.map(|all| all.members().map(|(key, each)| (key, nested(each))).collect()));
        self.write_members(shape, is_merged, &mut schema);
        Value::Object(schema)
    }

    fn write_members(&mut self, shape: &Shape<'a>, is_merged: bool, schema: &mut Map<String, Value>) {
        let (mut required, mut properties) = (shape.required(), Map::new());
        for (name, member) in shape.members() {
            if member.is("readOnly") {
                required.retain(|each| *each != name);
            }
            properties.insert(name.into(), or_null(self.refer(member, is_merged), is_merged));
        }
        // A required name that is not among the members is a slip, and could not be advertised.
        if !properties.is_empty() {
            required.retain(|name| properties.contains_key(*name));
        }
        let others = match shape.is_closed() {
            true => Some(Value::Bool(false)),
            false => {
                shape.child("additionalProperties").map(|others| or_null(self.refer(others, is_merged), is_merged))
            }
        };
        if others.is_some() || !properties.is_empty() {
            schema.insert("properties".into(), properties.into());
        }
        schema.extend(others.map(|others| ("additionalProperties".into(), others)));
        if !required.is_empty() && !is_merged {
            schema.insert("required".into(), required.into());
        }
    }
}

fn or_null(schema: Value, admits_null: bool) -> Value {
    if admits_null { json!({"anyOf": [schema, {"type": "null"}]}) } else { schema }
}
