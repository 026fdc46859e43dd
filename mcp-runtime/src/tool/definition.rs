//! A tool as clients see it in a list.

use std::borrow::Cow;
use std::collections::HashSet;

use super::schema::{self, Shape, Types};
use super::{Argument, Kind, Tool, is_argument_name, is_uri, route_parts};
use crate::Error;
use crate::json::{ObjectWriter, push_string};
use crate::text::shorten;

/// The tools that the runtime may add itself.
pub const BUILT_IN_NAMES: [&str; 5] =
    ["read_result", "search_tools", "describe_tool", "call_read_tool", "call_write_tool"];

/// Whether every host takes `name` as the name of a tool.
pub fn is_tool_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic()) && is_argument_name(name) && !name.contains('.')
}

/// Eight hexadecimal digits that depend on `text` alone, in every version.
pub fn short_hash(text: &str) -> String {
    ring::digest::digest(&ring::digest::SHA256, text.as_bytes()).as_ref()[..4]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// `name` or, if it has more than 64 characters, its start and its end with a hash of the whole.
pub fn fit_name(name: String) -> String {
    match name.len() {
        length @ 65.. if name.is_ascii() => format!("{}_{}_{}", &name[..30], &name[length - 24..], short_hash(&name)),
        _ => name,
    }
}

impl Tool {
    /// Its description as advertised: never empty, and at most 1,024 characters.
    pub fn advertised_description(&self) -> Cow<'_, str> {
        match (self.description.trim(), &self.title, &self.endpoint) {
            ("", Some(title), _) if !title.trim().is_empty() => shorten(title, 1024),
            ("", _, Some(endpoint)) => shorten(&endpoint.to_string(), 1024).into_owned().into(),
            ("", ..) => self.name.replace(['_', '-'], " ").into(),
            (description, ..) => shorten(description, 1024),
        }
    }

    /// Its entry in the list of tools, resources, resource templates or prompts, as compact JSON.
    pub fn definition(&self) -> String {
        let mut out = String::new();
        let mut entry = ObjectWriter::new(&mut out);
        let title = self.title.as_deref().map(|title| shorten(title, 200));
        entry.string("name", &self.name).optional_string("title", title.as_deref());
        entry.string("description", &self.advertised_description());
        match &self.kind {
            Kind::Tool => self.write_tool(&mut entry),
            Kind::Resource { uri, mime_type } => {
                entry.string(if self.is_template() { "uriTemplate" } else { "uri" }, &uri.replace("{*", "{+"));
                entry.optional_string("mimeType", mime_type.as_deref());
            }
            Kind::Prompt => {
                entry.list("arguments", self.offered(), |out, argument| {
                    let mut entry = ObjectWriter::new(out);
                    entry
                        .string("name", &argument.name)
                        .optional_string("description", argument.description.as_deref());
                    entry.json("required", &argument.is_needed().into());
                });
            }
        }
        drop(entry);
        out
    }

    fn write_tool(&self, entry: &mut ObjectWriter<'_>) {
        entry.raw("inputSchema", &schema::input_schema(self));
        if self.returns.as_ref().is_some_and(|returns| returns.is_advertised) {
            entry.raw("outputSchema", &schema::output_schema(self).unwrap_or_default());
        }
        let hints = self.effective_hints();
        // The specification gives these two a meaning only for writes.
        let of_writes = |hint: Option<bool>| hint.filter(|_| hints.read_only != Some(true));
        let named = [
            ("readOnlyHint", hints.read_only),
            ("destructiveHint", of_writes(hints.destructive)),
            ("idempotentHint", of_writes(hints.idempotent)),
            ("openWorldHint", hints.open_world),
        ];
        if named.iter().any(|(_, hint)| hint.is_some()) {
            let mut annotations = entry.object("annotations");
            for (name, hint) in named.into_iter().filter_map(|(name, hint)| Some((name, hint?))) {
                annotations.json(name, &hint.into());
            }
        }
        if self.version.is_some() || !self.tags.is_empty() {
            let mut meta = entry.object("_meta");
            meta.optional_string("version", self.version.as_deref());
            if !self.tags.is_empty() {
                meta.list("tags", self.tags.iter().take(10), |out, tag| push_string(out, &shorten(tag, 64)));
            }
        }
    }

    pub(crate) fn is_template(&self) -> bool {
        matches!(&self.kind, Kind::Resource { uri, .. } if route_parts(uri).any(|part| part.name().is_some()))
    }

    /// Finds what would make a host refuse the tool, or make every call of it fail.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        if let Some(flaw) = &self.flaw {
            return Err(Error::new(flaw));
        }
        if !is_tool_name(&self.name) {
            return Err(Error::new(
                "a name starts with a letter and has at most 64 letters, digits, `_` or `-`: rename it",
            ));
        }
        if self.concurrency == Some(0) {
            return Err(Error::new("a `concurrency` of 0 would refuse every call: give at least 1"));
        }
        if self.timeout > Some(crate::limits::LONGEST) {
            return Err(Error::new("its `timeout` is longer than a year"));
        }
        let (mut names, mut headers) = (HashSet::new(), HashSet::new());
        for argument in &self.arguments {
            let checked = match &argument.mcp_header {
                _ if !names.insert(&argument.name) => Err("two arguments have this name: rename one".into()),
                Some(header) if !headers.insert(header.to_lowercase()) => {
                    Err(format!("`{header}` is the `mcp_header` of two arguments"))
                }
                _ => self.validate_argument(argument),
            };
            checked.map_err(|problem| Error::new(problem).at(format!("argument `{}`", argument.name)))?;
        }
        let Kind::Resource { uri, .. } = &self.kind else { return Ok(()) };
        // What another server lists is its own affair.
        if self.listed_as.is_none() && !is_uri(uri) {
            return Err(Error::new(format!("`{uri}` is no URI: write it like shop://orders/{{id}}, without spaces")));
        }
        let placeholders: Vec<&str> = route_parts(uri).filter_map(|part| part.name()).collect();
        if let Some(name) = placeholders.iter().find(|name| self.argument(name).is_none()) {
            return Err(Error::new(format!("the URI has `{{{name}}}`, but there is no argument of that name")));
        }
        match self.offered().find(|argument| argument.is_needed() && !placeholders.contains(&argument.name.as_str())) {
            Some(argument) => {
                Err(Error::new(format!("nothing gives `{0}` a value: add `{{{0}}}` to the URI", argument.name)))
            }
            None => Ok(()),
        }
    }

    fn validate_argument(&self, argument: &Argument) -> Result<(), String> {
        if argument.is_offered() && !is_argument_name(&argument.name) {
            return Err("a name has at most 64 letters, digits, `_`, `.` or `-`: rename it".into());
        }
        if argument.hidden && argument.required && argument.pinned.is_none() {
            return Err("it is required, so it cannot be hidden: pin it with `value` instead".into());
        }
        if let Some(mistake) = argument.default.as_ref().and_then(|default| argument.type_mistake(default)) {
            return Err(format!("its default does not fit its type: {mistake}"));
        }
        let Some(header) = &argument.mcp_header else { return Ok(()) };
        let types = Shape::of(&argument.schema, &self.definitions).likely_types().without(Types::NULL);
        match http::HeaderName::try_from(header).is_ok()
            && [Types::STRING, Types::INTEGER, Types::BOOLEAN].contains(&types)
        {
            true => Ok(()),
            false => Err("`mcp_header` needs a valid header name, on a string, an integer or a boolean".into()),
        }
    }
}
