//! Schemas as Rust types. What no type says well is `Json`, and is left to the upstream to check.

use std::collections::HashMap;
use std::fmt::Write;

use super::syntax::{Names, attribute, camel, doc_comment, literal, snake};
use crate::json::Json;
use crate::tool::schema::{Shape, Types as Kinds};

const DERIVE: &str = "#[derive(Deserialize, Serialize, JsonSchema)]\n";
const MAX_DEPTH: usize = 32;

pub(super) struct Types {
    names: Names,
    /// By the schemas that they are made of, or by their values.
    known: HashMap<String, String>,
    /// The structs that are being written. One that holds itself needs a box.
    open: Vec<String>,
    written: Vec<String>,
}

impl Default for Types {
    fn default() -> Self {
        let reserved = "BTreeMap Box Default Deserialize Err File Json JsonSchema None Ok Option Result Self Serialize Some String Vec";
        Self { names: Names::without(reserved), known: HashMap::new(), open: Vec::new(), written: Vec::new() }
    }
}

/// The shape itself, or its only alternative to null.
fn without_null<'a>(shape: &Shape<'a>) -> Shape<'a> {
    let branches = shape.branches().unwrap_or_default();
    match Vec::from_iter(branches.iter().filter(|branch| branch.likely_types() != Kinds::NULL)).as_slice() {
        [only] => (*only).clone(),
        _ => shape.clone(),
    }
}

/// The settings of a `#[schemars]` attribute for what the type does not say.
pub(super) fn constraints(shape: &Shape<'_>) -> Vec<String> {
    let shape = without_null(shape);
    let keywords = "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems pattern uniqueItems";
    let is_text = shape.likely_types().without(Kinds::NULL) == Kinds::STRING;
    let others = [("format", is_text), ("enum", !is_text)]
        .into_iter()
        .filter_map(|(keyword, applies)| applies.then_some(keyword));
    let stated = keywords
        .split(' ')
        .chain(others)
        .filter_map(|keyword| Some(format!("{keyword:?} = {}", literal(shape.get(keyword)?))));
    let stated: Vec<String> = stated.collect();
    Vec::from_iter((!stated.is_empty()).then(|| format!("extend({})", stated.join(", "))))
}

impl Types {
    /// `hint` names the type if it has to be declared and its schema has no name.
    pub fn of(&mut self, shape: &Shape<'_>, hint: &str) -> String {
        self.nested(shape, hint, 0)
    }

    fn nested(&mut self, shape: &Shape<'_>, hint: &str, depth: usize) -> String {
        let shape = without_null(shape);
        let is_too_much = depth > MAX_DEPTH || self.known.len() > 20_000;
        let mut inner =
            |keyword: &str| match shape.child(keyword).map(|inner| (self.nested(&inner, hint, depth + 1), inner)) {
                Some((name, inner)) if inner.admits_null() && name != "Json" => format!("Option<{name}>"),
                Some((name, _)) => name,
                None => "Json".into(),
            };
        let has = |keyword: &str| shape.get(keyword).is_some_and(|value| value.members().next().is_some());
        match shape.likely_types().without(Kinds::NULL) {
            _ if shape.is_union() || is_too_much => "Json".into(),
            Kinds::STRING => self.enumeration(&shape, hint).unwrap_or_else(|| "String".into()),
            Kinds::INTEGER if shape.text("format") == Some("uint64") => "u64".into(),
            Kinds::INTEGER => "i64".into(),
            Kinds::NUMBER => "f64".into(),
            Kinds::BOOLEAN => "bool".into(),
            Kinds::ARRAY => format!("Vec<{}>", inner("items")),
            Kinds::OBJECT if shape.member_schemas().is_empty() => {
                format!("BTreeMap<String, {}>", inner("additionalProperties"))
            }
            Kinds::OBJECT if has("additionalProperties") || has("patternProperties") => "BTreeMap<String, Json>".into(),
            Kinds::OBJECT => self.structure(&shape, hint, depth),
            _ => "Json".into(),
        }
    }

    /// The name for `key`, and whether it has yet to be declared.
    fn name(&mut self, key: String, shape: &Shape<'_>, hint: &str) -> (String, bool) {
        if let Some(name) = self.known.get(&key) {
            return (name.clone(), false);
        }
        let name = self.names.unique(camel(shape.name().as_deref().unwrap_or(hint), "type"), "");
        self.known.insert(key, name.clone());
        (name, true)
    }

    fn enumeration(&mut self, shape: &Shape<'_>, hint: &str) -> Option<String> {
        let values: indexmap::IndexSet<&str> = shape.values()?.into_iter().filter_map(Json::as_str).collect();
        values.first()?;
        let (name, is_new) = self.name(format!("{values:?}"), shape, hint);
        if is_new {
            let mut names = Names::without("Self");
            let variant = |value: &&str| {
                format!("    #[serde(rename = {value:?})]\n    {},\n", names.unique(camel(value, "value"), ""))
            };
            self.written
                .push(format!("{DERIVE}pub enum {name} {{\n{}}}\n", values.iter().map(variant).collect::<String>()));
        }
        Some(name)
    }

    fn structure(&mut self, shape: &Shape<'_>, hint: &str, depth: usize) -> String {
        let key = shape.all("properties").chain(shape.all("required")).map(|part| std::ptr::from_ref(part).addr());
        // Only a named schema is sure to outlive its tool, and so to keep its address.
        let key = shape
            .name()
            .map_or_else(|| self.known.len().to_string(), |name| format!("{name}{:?}", Vec::from_iter(key)));
        let (name, is_new) = self.name(key, shape, hint);
        if !is_new {
            return name;
        }
        self.open.push(name.clone());
        let (required, mut names, mut fields) = (shape.required(), Names::default(), String::new());
        for (member, inner) in shape.members().into_iter().filter(|(_, inner)| !inner.is("readOnly")) {
            let field = names.unique(snake(member, "field"), "_");
            let ty = self.nested(&inner, &format!("{name} {member}"), depth + 1);
            let ty = if self.open.contains(&ty) { format!("Box<{ty}>") } else { ty };
            let mut serde = Vec::from_iter((field != member).then(|| format!("rename = {member:?}")));
            let (is_required, mut schemars) = (required.contains(&member), constraints(&inner));
            if !is_required {
                serde.extend(["default".into(), "skip_serializing_if = \"Option::is_none\"".into()]);
                // Null is not the same as absent to the upstream.
                schemars.extend((!inner.admits_null()).then(|| format!("with = {ty:?}")));
            }
            let ty = if is_required && !inner.admits_null() { ty } else { format!("Option<{ty}>") };
            fields += &doc_comment(inner.text("description").unwrap_or_default(), "    ");
            let _ = writeln!(
                fields,
                "{}{}    pub {field}: {ty},",
                attribute("    ", "serde", &serde),
                attribute("    ", "schemars", &schemars)
            );
        }
        self.open.pop();
        self.written.push(format!("{DERIVE}pub struct {name} {{\n{fields}}}\n"));
        name
    }

    pub fn finish(self) -> String {
        self.written.iter().map(|declaration| format!("\n{declaration}")).collect()
    }
}
