//! The tool lists of model vendors' APIs.

use super::{Catalog, definition, strict};
use crate::json::{Json, Object};
use crate::policy::Entry;

fn declaration(entry: &Entry, schema_key: &str) -> Object {
    let definition = definition(entry);
    let keys = [("name", "name"), ("description", "description"), (schema_key, "inputSchema")];
    keys.into_iter().map(|(theirs, ours)| (theirs, definition[ours].clone())).collect()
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
            let schema = strict::parameters(&entry.tool).map_err(|reason| fall_back(&entry.tool.name, reason));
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
