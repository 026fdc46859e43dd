//! OpenAI's strict mode: every object is closed and all its members are required, so null has to stand for absent.

use std::collections::HashSet;

use crate::json::{Json, Object, Raw};
use crate::tool::schema::{self, Shape, Types};
use crate::tool::{Null, Place, Tool};

const MAX_LEVELS: usize = 10;
const MAX_ENUM_VALUES: usize = 1000;
/// The keywords that strict mode knows. The server goes on checking the others.
const KEPT: &str = "type description enum pattern format multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minItems maxItems";

/// The strict form of the tool's input schema, or the reason why it would change what can be said.
pub(super) fn parameters(tool: &Tool) -> Result<Json, String> {
    if tool.other_arguments.is_some() {
        return Err("it takes arguments that it does not name".into());
    }
    let whole = schema::whole_input_schema(tool).ok_or("its schema is too large to be shown whole")?;
    for argument in tool.offered() {
        let shape = Shape::of(&argument.schema, &tool.definitions);
        // Elsewhere, a null that the schema allows is not sent, or is read as `None`.
        let is_sent = matches!(argument.binding.place, Some(Place::Member | Place::Body)) || tool.listed_as.is_some();
        let differs = |shape: &Shape| argument.null != Null::Ordinary || (is_sent && shape.admits_null());
        let has_own_meaning = differs(&shape) || (argument.default.is_some() && shape.admits_null());
        if (!argument.is_needed() && has_own_meaning) || has_optional(&shape, &differs, &mut HashSet::new(), 0) {
            return Err(format!("null must differ from absent in `{}`", argument.name));
        }
    }
    close(&Raw::trusted(&whole).to_json(), "", 1, &mut 0)
}

fn has_optional(
    shape: &Shape<'_>,
    differs: &dyn Fn(&Shape) -> bool,
    seen: &mut HashSet<Vec<usize>>,
    depth: usize,
) -> bool {
    // What lies deeper is not advertised.
    if depth > 4 * MAX_LEVELS || !seen.insert(shape.identity()) {
        return false;
    }
    // A null that one alternative rules out may well pass as a member that another does not name.
    let objects = Vec::from_iter(
        shape.branches().into_iter().flatten().filter(|branch| branch.likely_types().contains(Types::OBJECT)),
    );
    let is_tagged = |object: &Shape| {
        object.members().iter().any(|(_, member)| member.values().is_some_and(|values| values.len() == 1))
    };
    let could_pass = |(at, object): (usize, &Shape)| {
        let members = object.member_schemas();
        let takes_it = |(other, sibling): (usize, &Shape)| {
            other != at && !is_tagged(sibling) && sibling.required().iter().all(|name| members.contains_key(name))
        };
        members.len() > object.required().len() && objects.iter().enumerate().any(takes_it)
    };
    if objects.iter().enumerate().any(could_pass) {
        return true;
    }
    let (required, mut members) = (shape.required(), shape.members());
    members.retain(|(_, member)| !member.is("readOnly"));
    members.iter().any(|(name, member)| !required.contains(name) && differs(member))
        || (members.into_iter().map(|(_, member)| member))
            .chain(shape.child("items"))
            .chain(shape.branches().into_iter().flatten())
            .any(|inner| has_optional(&inner, differs, seen, depth + 1))
}

fn close(schema: &Json, name: &str, level: usize, enum_values: &mut usize) -> Result<Json, String> {
    let kept = schema.members().filter(|(key, _)| KEPT.split(' ').any(|known| known == *key));
    let mut strict: Object = kept.map(|(key, value)| (key, value.clone())).collect();
    *enum_values += schema["enum"].items().len();
    if level > MAX_LEVELS || *enum_values > MAX_ENUM_VALUES {
        return Err(format!("it has more than {MAX_LEVELS} levels or {MAX_ENUM_VALUES} enum values"));
    }
    if let Some(default) = schema.get("default") {
        let described = schema["description"].as_str().unwrap_or_default();
        strict.insert("description", format!("{described} Default: {default}.").trim_start());
    }
    if let Some(items) = schema.get("items") {
        strict.insert("items", close(items, name, level + 1, enum_values)?);
    }
    if let Some(branches) = schema.get("anyOf") {
        let branches = branches.items().iter().map(|branch| close(branch, name, level, enum_values));
        strict.insert("anyOf", branches.collect::<Result<Json, _>>()?);
    }
    if schema["type"].as_str() == Some("object") {
        if schema.get("properties").is_none() || schema.get("additionalProperties").is_some() {
            return Err(format!("`{name}` takes members that it does not name"));
        }
        let mut properties = Object::new();
        for (name, member) in schema["properties"].members() {
            let member = close(member, name, level + 1, enum_values)?;
            properties
                .insert(name, if schema["required"].items().contains(&name.into()) { member } else { or_null(member) });
        }
        strict.insert("required", properties.iter().map(|(name, _)| name).collect::<Json>());
        strict.insert("properties", properties);
        strict.insert("additionalProperties", false);
    }
    Ok(strict.into())
}

fn or_null(schema: Json) -> Json {
    let Json::Object(mut inner) = schema else { return schema };
    let description = inner.remove("description").map(|text| ("description", text));
    let mut branches = inner.remove("anyOf").map_or_else(|| vec![inner.into()], |union| union.items().to_vec());
    branches.push(Json::object([("type", "null".into())]));
    Json::object([("anyOf", branches.into())].into_iter().chain(description))
}
