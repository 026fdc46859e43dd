//! The tool lists of model vendors' APIs.

use std::borrow::Cow;

use super::{Catalog, strict};
use crate::json::{Json, Object, Raw};
use crate::policy::Entry;
use crate::tool::{Tool, schema};

/// Vendors refuse much that MCP allows, so a schema of the tool's own is made portable after all.
fn portable(tool: &Tool) -> Cow<'_, Tool> {
    let Some(own) = &tool.input_schema else { return Cow::Borrowed(tool) };
    let mut tool = Tool { input_schema: None, ..tool.clone() };
    tool.take_arguments_from(own);
    Cow::Owned(tool)
}

fn declaration(entry: &Entry, schema_key: &str) -> Object {
    let (tool, schema) = (&entry.tool, Raw::trusted(&schema::input_schema(&portable(&entry.tool))).to_json());
    Object::from_iter([
        ("name", (&tool.name).into()),
        ("description", tool.advertised_description().as_ref().into()),
        (schema_key, schema),
    ])
}

fn function(declaration: Object) -> Json {
    Json::object([("type", "function".into()), ("function", declaration.into())])
}

impl Catalog<'_> {
    /// The `tools` of a Chat Completions request.
    pub fn openai(&self) -> Json {
        self.listed().map(|entry| function(declaration(entry, "parameters"))).collect()
    }

    /// `fall_back` is told of each tool that cannot be strict, and why.
    pub fn openai_strict(&self, mut fall_back: impl FnMut(&str, String)) -> Json {
        let declare = |entry: &Entry| {
            let mut declaration = declaration(entry, "parameters");
            let schema =
                strict::parameters(&portable(&entry.tool)).map_err(|reason| fall_back(&entry.tool.name, reason));
            declaration.insert("strict", schema.is_ok());
            schema.into_iter().for_each(|schema| declaration.insert("parameters", schema));
            function(declaration)
        };
        self.listed().map(declare).collect()
    }

    /// The `tools` of a Messages request.
    pub fn anthropic(&self) -> Json {
        self.listed().map(|entry| declaration(entry, "input_schema")).collect()
    }

    /// One of the `tools` of a `generateContent` request. Its older `parameters` cannot hold maps or enums of numbers.
    pub fn gemini(&self) -> Json {
        let declarations = self.listed().map(|entry| declaration(entry, "parametersJsonSchema"));
        Json::object([("functionDeclarations", declarations.collect())])
    }
}
