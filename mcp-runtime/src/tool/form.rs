//! The flat schemas that the specification allows for a question to a person.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::check::Checker;
use super::schema::{Definitions, Shape, Types};
use super::{Argument, Tool, ToolError};
use crate::json::{Json, Object};

pub(super) fn of<T: JsonSchema>() -> Result<Json, ToolError> {
    let root = Json::from(schemars::schema_for!(T).to_value());
    let definitions = Definitions::new(root["$defs"].clone());
    let shape = Shape::of(&root, &definitions);
    let unfit = |what: &str| {
        let name = std::any::type_name::<T>();
        ToolError::new(format!(
            "`{name}` cannot be asked for: {what}. Use a struct of strings, numbers, booleans and enums."
        ))
    };
    if shape.likely_types() != Types::OBJECT {
        return Err(unfit("it is not a struct"));
    }
    let mut properties = Object::new();
    for (name, member) in shape.members() {
        properties.insert(name, field(&member).ok_or_else(|| unfit(&format!("`{name}` is nested")))?);
    }
    let required = shape.required().into_iter().collect();
    Ok(Json::object([("type", "object".into()), ("properties", properties.into()), ("required", required)]))
}

fn field(shape: &Shape<'_>) -> Option<Object> {
    let mut field = Object::new();
    let options = options(shape);
    let kind = if options.is_some() { "string" } else { shape.likely_types().without(Types::NULL).names().next()? };
    field.insert("type", kind);
    match (kind, options) {
        (_, Some(options)) => write_options(&mut field, "oneOf", options),
        ("array", _) => {
            let mut items = Object::from_iter([("type", "string".into())]);
            write_options(&mut items, "anyOf", self::options(&shape.child("items")?)?);
            field.insert("items", items);
        }
        ("object", _) => return None,
        _ if shape.likely_types() == Types::ANY => return None,
        _ => {}
    }
    for keyword in
        ["title", "description", "default", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"]
    {
        if let Some(value) = shape.get(keyword).filter(|value| !value.is_null()) {
            field.insert(keyword, value.clone());
        }
    }
    if let Some(format) = shape.text("format").filter(|format| ["email", "uri", "date", "date-time"].contains(format)) {
        field.insert("format", format);
    }
    Some(field)
}

/// The texts that it allows, each with its title, if it allows nothing else but null.
fn options<'a>(shape: &Shape<'a>) -> Option<Vec<(&'a str, Option<&'a str>)>> {
    if let Some(branches) = shape.branches() {
        let branches = branches.iter().filter(|branch| branch.types() != Types::NULL).map(options);
        return Some(branches.collect::<Option<Vec<_>>>()?.concat());
    }
    let values = shape.values()?;
    let title = shape.get("const").and_then(|_| shape.text("title").or_else(|| shape.text("description")));
    values.into_iter().filter(|value| !value.is_null()).map(|value| Some((value.as_str()?, title))).collect()
}

fn write_options(field: &mut Object, keyword: &str, options: Vec<(&str, Option<&str>)>) {
    if options.iter().all(|(_, title)| title.is_none()) {
        return field.insert("enum", options.into_iter().map(|(value, _)| value).collect::<Json>());
    }
    let titled = |(value, title): (&str, Option<&str>)| {
        Json::object([("const", value.into()), ("title", title.unwrap_or(value).into())])
    };
    field.insert(keyword, options.into_iter().map(titled).collect::<Json>());
}

/// An answer is checked like the arguments of a call, since a client need not have done so.
pub(super) fn read<T: DeserializeOwned>(schema: &Json, content: Json) -> Result<T, ToolError> {
    let mut form = Tool::new("answer", "");
    form.other_arguments = Some(Json::Bool(true));
    let is_required = |name: &str| schema["required"].items().contains(&name.into());
    let fields = schema["properties"].members();
    form.arguments = fields
        .map(|(name, field)| Argument { required: is_required(name), ..Argument::new(name, field.clone()) })
        .collect();
    let content = if let Json::Object(content) = content { content } else { Object::new() };
    let unfit = |cause: &dyn std::fmt::Display| {
        ToolError::new(format!("The person's answer does not fit the question. {cause}"))
    };
    let checked = Checker::new(&form)?.check(&form, content).map_err(|error| unfit(&error))?;
    Json::Object(checked).deserialize().map_err(|error| unfit(&error))
}
