//! Rewrites a document's schemas as plain JSON Schema 2020-12, and mends what has one sensible reading.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use mcp_runtime::json::Object;
use mcp_runtime::rest::Scheme;
use mcp_runtime::text::shorten;
use mcp_runtime::tool::convert;
use mcp_runtime::tool::schema::{Definitions, Types, is_pattern};
use mcp_runtime::{Error, Finding, Json};

use super::{is_set, servers, text};
use crate::document::{Documents, Node};

/// Bounds what shared parameters and bodies can multiply to.
const MAX_SCHEMAS: usize = 3_000_000;
/// What describes a value wherever it is, and so stays outside when a schema is made nullable.
const ANNOTATIONS: [&str; 6] = ["title", "description", "default", "readOnly", "writeOnly", "xml"];

const HOLD_ONE_SCHEMA: [&str; 7] = ["additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"];

pub struct Mender<'a> {
    pub documents: &'a Documents,
    pub schemes: IndexMap<String, Scheme>,
    /// The name of each schema that has been referred to, by its address.
    names: HashMap<usize, String>,
    taken: HashSet<String>,
    waiting: Vec<(String, Node<'a>)>,
    definitions: Object,
    patterns: HashMap<String, bool>,
    findings: IndexSet<Finding>,
    work: usize,
}

impl<'a> Mender<'a> {
    pub fn new(documents: &'a Documents) -> Self {
        let (names, taken, waiting, definitions, patterns, findings, work) = Default::default();
        Self {
            documents,
            schemes: servers::schemes(documents),
            names,
            taken,
            waiting,
            definitions,
            patterns,
            findings,
            work,
        }
    }

    pub fn warn(&mut self, node: &Node<'_>, problem: impl Into<String>, remedy: &str) {
        let (place, problem) = (self.documents.place(node), shorten(&problem.into(), 400).into_owned());
        self.findings.insert(Finding { is_error: false, rule: "mended", place, problem, remedy: remedy.into() });
    }

    pub fn skip(&mut self, node: &Node<'_>, operation: &str, problem: &str) {
        let (place, problem) = (self.documents.place(node), format!("{operation} is skipped: {problem}"));
        let remedy = "Correct the description, or declare the tool in a manifest.".into();
        self.findings.insert(Finding { is_error: true, rule: "skipped-operation", place, problem, remedy });
    }

    pub fn take_findings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.findings).into_iter().collect()
    }

    pub fn mend_referenced(&mut self) {
        while let Some((name, node)) = self.waiting.pop() {
            let schema = self.mend(&node);
            self.definitions.insert(name, schema);
        }
    }

    pub fn finish(mut self) -> Result<Definitions, Error> {
        self.mend_referenced();
        match self.work > MAX_SCHEMAS {
            true => {
                Err(Error::new(format!("its references expand beyond the limit of {MAX_SCHEMAS} schemas and values")))
            }
            false => Ok(Definitions::new(self.definitions)),
        }
    }

    /// Counts work, and tells whether more may be done.
    pub fn spend(&mut self, amount: usize) -> bool {
        self.work += amount;
        self.work <= MAX_SCHEMAS
    }

    pub fn mend(&mut self, node: &Node<'a>) -> Json {
        let source = match node.value {
            Json::Object(_) if self.spend(1 + node.value["enum"].items().len()) => node.value,
            Json::Bool(false) => return Json::Bool(false),
            // `items: string`
            Json::String(name) => return Json::object(type_named(name).map(|name| ("type", name.into()))),
            _ => return Json::object([]),
        };
        let mut schema = Object::new();
        let types = self.types(node);
        if types != Types::ANY {
            let mut names: Vec<Json> = types.names().map(Json::from).collect();
            schema.insert("type", if names.len() == 1 { names.remove(0) } else { names.into() });
        }
        for (keyword, value) in source.members() {
            if let Some(mended) = self.keyword(node, keyword, value, types) {
                schema.insert(
                    if keyword == "items" && matches!(value, Json::Array(_)) { "prefixItems" } else { keyword },
                    mended,
                );
            }
        }
        if source["type"].as_str() == Some("file") {
            schema.insert("format", "binary");
        }
        gather_required(source, &mut schema);
        self.values(node, types, &mut schema);
        self.bounds(node, &mut schema);
        if is_set(&source["nullable"]) || is_set(&source["x-nullable"]) { nullable(schema) } else { schema.into() }
    }

    fn types(&mut self, node: &Node<'a>) -> Types {
        let stated = &node.value["type"];
        let names = if let Json::Array(names) = stated { names.as_slice() } else { std::slice::from_ref(stated) };
        let named = names
            .iter()
            .map(|name| if name.is_null() && !stated.is_null() { Some("null") } else { type_named(name.as_str()?) });
        match named.collect::<Option<Vec<_>>>().filter(|names| !names.is_empty()) {
            // Generators write `object` beside a reference to anything.
            Some(_) if node.value.get("$ref").is_some() && stated.as_str() == Some("object") => Types::ANY,
            Some(names) => names.into_iter().map(Types::named).fold(Types::NONE, Types::or),
            None if stated.is_null() || stated.as_str() == Some("any") => Types::ANY,
            None => {
                self.warn(
                    node,
                    format!("{stated} is no type"),
                    "Any value is accepted. Use string, integer, number, boolean, array or object.",
                );
                Types::ANY
            }
        }
    }

    fn keyword(&mut self, node: &Node<'a>, keyword: &str, value: &'a Json, types: Types) -> Option<Json> {
        let here = || node.child(keyword, value);
        match (keyword, value) {
            ("$ref", Json::String(reference)) => self.reference(node, reference),
            ("title" | "description" | "format" | "contentMediaType" | "contentEncoding", _) => {
                Some(shorten(&text(value)?, 1024).as_ref().into())
            }
            ("readOnly" | "writeOnly" | "uniqueItems", _) => is_set(value).then_some(true.into()),
            ("xml", Json::Object(_)) | ("additionalProperties", Json::Bool(_)) => Some(value.clone()),
            ("discriminator", _) => Some(true.into()),
            ("dependentRequired", Json::Object(_)) => {
                value.members().all(|(_, names)| is_names(names)).then(|| value.clone())
            }
            ("default", _) => fit(value, types).filter(|default| is_allowed(default, node.value["enum"].items())),
            ("pattern", _) => self.pattern(node, &text(value)?).map(Json::from),
            ("properties", Json::Object(_)) => {
                Some(Json::object(here().members().map(|(name, member)| (name, self.mend(&member)))))
            }
            ("patternProperties", Json::Object(_)) => {
                let mend = |(pattern, member)| Some((self.pattern(node, pattern)?, self.mend(&member)));
                Some(Json::Object(here().members().filter_map(mend).collect()))
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Json::Array(parts)) if !parts.is_empty() => {
                Some(here().items().map(|part| self.mend(&part)).collect())
            }
            ("allOf" | "anyOf" | "oneOf", Json::Object(_)) => Some(vec![self.mend(&here())].into()),
            ("items", Json::Object(_) | Json::Bool(_) | Json::String(_)) => Some(self.mend(&here())),
            (_, Json::Object(_)) if HOLD_ONE_SCHEMA.contains(&keyword) => Some(self.mend(&here())),
            _ => None,
        }
    }

    fn reference(&mut self, node: &Node<'a>, reference: &str) -> Option<Json> {
        let target = self.documents.target(reference, node.document);
        let mut target = target.map_err(|problem| self.warn(node, problem, "Any value is accepted there.")).ok()?;
        // A parameter or a response is sometimes named where its schema is meant.
        if target.value["schema"].as_object().is_some() && target.value.get("type").is_none() {
            target = target.get("schema");
        }
        let name = self.names.entry(std::ptr::from_ref(target.value).addr()).or_insert_with(|| {
            let own = self.documents.schema_name(&target).replace(['/', '~', '%', '#'], "_");
            let name = if self.taken.contains(&own) { format!("{own}.{}", self.taken.len()) } else { own };
            self.taken.insert(name.clone());
            self.waiting.push((name.clone(), target));
            name
        });
        Some(format!("#/$defs/{name}").into())
    }

    fn pattern(&mut self, node: &Node<'a>, written: &str) -> Option<String> {
        let between_slashes = written
            .strip_prefix('/')
            .and_then(|rest| rest.strip_suffix('/'))
            .filter(|inner| inner.starts_with('^') || inner.ends_with('$'));
        let pattern = between_slashes.unwrap_or(written);
        // With flags, as in `/^a$/i`, it is valid but matches nothing.
        let can_match = !pattern.starts_with("/^");
        if can_match && *self.patterns.entry(pattern.into()).or_insert_with(|| is_pattern(pattern)) {
            return Some(pattern.into());
        }
        self.warn(node, format!("the pattern `{written}` is not valid"), "It is not enforced.");
        None
    }

    fn values(&mut self, node: &Node<'a>, types: Types, schema: &mut Object) {
        let stated = match (node.value.get("const"), node.value.get("enum")) {
            (Some(only), _) => std::slice::from_ref(only),
            (_, Some(values)) => values.items(),
            _ => return,
        };
        // The values of a list's items are often written on the list.
        let is_of_items =
            types.without(Types::NULL) == Types::ARRAY && !stated.iter().any(|value| matches!(value, Json::Array(_)));
        let item_types =
            schema.get("items").map(|items| Types::of(&items["type"])).filter(|types| *types != Types::NONE);
        let types = if is_of_items { item_types.unwrap_or(Types::ANY) } else { types };
        let mut seen = HashSet::new();
        let values: Vec<Json> = stated
            .iter()
            .filter_map(|value| if value.is_null() { Some(Json::Null) } else { fit(value, types) })
            .filter(|value| seen.insert(value.to_string()))
            .collect();
        if values.is_empty() || (values.iter().all(Json::is_null) && !types.contains(Types::NULL)) {
            return self.warn(node, "no value of its `enum` has its type", "The enum is not enforced.");
        }
        if is_of_items || stated.iter().any(|value| !value.is_null() && !types.contains(Types::of_value(value))) {
            self.warn(node, "its `enum` does not have its type", "The values were converted.");
        }
        match schema.get_mut("items").filter(|_| is_of_items) {
            Some(Json::Object(items)) if items.get("enum").is_none() => items.insert("enum", values),
            None if !is_of_items => schema.insert("enum", values),
            _ => {}
        }
    }

    fn bounds(&mut self, node: &Node<'a>, schema: &mut Object) {
        for (low, high) in [
            ("minimum", "maximum"),
            ("minLength", "maxLength"),
            ("minItems", "maxItems"),
            ("minProperties", "maxProperties"),
        ] {
            let is_count = low != "minimum";
            let read = |keyword: &str| {
                let bound = fit(node.value.get(keyword)?, if is_count { Types::INTEGER } else { Types::NUMBER })?;
                bound
                    .as_f64()
                    .filter(|size| size.is_finite() && (!is_count || (0.0..1e15).contains(size)))
                    .map(|_| bound)
            };
            let (least, most) = (read(low), read(high));
            if least.as_ref().zip(most.as_ref()).is_some_and(|(least, most)| least.as_f64() > most.as_f64()) {
                self.warn(node, format!("`{low}` is above `{high}`"), "Neither is enforced.");
                continue;
            }
            for (keyword, exclusive, bound) in [(low, "exclusiveMinimum", least), (high, "exclusiveMaximum", most)] {
                let is_exclusive = !is_count && is_set(&node.value[exclusive]);
                bound
                    .into_iter()
                    .for_each(|bound| schema.insert(if is_exclusive { exclusive } else { keyword }, bound));
                read(exclusive).filter(|_| !is_count).into_iter().for_each(|bound| schema.insert(exclusive, bound));
            }
        }
        let step = node.value.get("multipleOf").and_then(|step| fit(step, Types::NUMBER));
        step.filter(|step| step.as_f64().is_some_and(|step| step > 0.0 && step.is_finite()))
            .into_iter()
            .for_each(|step| schema.insert("multipleOf", step));
    }
}

fn type_named(name: &str) -> Option<&'static str> {
    Some(match name.trim().to_ascii_lowercase().as_str() {
        "string" | "str" | "text" | "file" | "date" | "datetime" | "date-time" | "uuid" => "string",
        "integer" | "int" | "int32" | "int64" | "long" => "integer",
        "number" | "float" | "double" | "decimal" => "number",
        "boolean" | "bool" => "boolean",
        "array" | "list" => "array",
        "object" | "map" | "dict" => "object",
        "null" => "null",
        _ => return None,
    })
}

fn is_names(value: &Json) -> bool {
    matches!(value, Json::Array(names) if names.iter().all(|name| name.as_str().is_some()))
}

fn is_allowed(value: &Json, allowed: &[Json]) -> bool {
    allowed.is_empty() || allowed.iter().any(|allowed| allowed.to_plain() == value.to_plain())
}

fn fit(value: &Json, types: Types) -> Option<Json> {
    if types.contains(Types::of_value(value)) { Some(value.clone()) } else { convert(value, types) }
}

/// Older documents mark a member as required on the member itself.
fn gather_required(source: &Json, schema: &mut Object) {
    let marked = source["properties"]
        .members()
        .filter(|(_, member)| member["required"].is_true())
        .map(|(name, _)| name.to_owned());
    let required: IndexSet<String> = source["required"].items().iter().filter_map(text).chain(marked).collect();
    if !required.is_empty() {
        schema.insert("required", required.into_iter().collect::<Json>());
    }
}

/// Admits null wherever the keyword stands, as its author meant, and not only beside a `type`.
fn nullable(mut schema: Object) -> Json {
    let is_plain = ["$ref", "allOf", "anyOf", "oneOf"].iter().all(|keyword| schema.get(keyword).is_none());
    if !is_plain {
        let mut outer: Object =
            ANNOTATIONS.iter().filter_map(|keyword| Some((*keyword, schema.remove(keyword)?))).collect();
        outer.insert("anyOf", vec![schema.into(), Json::object([("type", "null".into())])]);
        return outer.into();
    }
    if let Some(types) = schema.get_mut("type") {
        *types = Types::of(types).or(Types::NULL).names().collect();
    }
    if let Some(Json::Array(values)) = schema.get_mut("enum").filter(|values| !values.items().contains(&Json::Null)) {
        values.push(Json::Null);
    }
    schema.into()
}
