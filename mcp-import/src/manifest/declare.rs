//! A `tool`, `resource` or `prompt` table: declares one, or adjusts one that was imported.

use mcp_runtime::json::Object;
use mcp_runtime::text::suggestion;
use mcp_runtime::tool::schema::Types;
use mcp_runtime::tool::{Argument, ArgumentSettings, Kind, Settings, convert, route_parts};
use mcp_runtime::{Error, Json, Output, Tool};

use super::Reader;
use super::file::below;
use super::model::{OWN_KEYS, SCHEMA_KEYS};
use crate::document::Documents;
use crate::openapi::mend::Mender;

/// The members whose keys are listed, and the others.
fn split(table: &Json, keys: &[&str]) -> (Json, Json) {
    let part = |is_listed: bool| {
        Json::Object(
            table
                .members()
                .filter(|(key, _)| keys.contains(key) == is_listed)
                .map(|(key, value)| (key, value.clone()))
                .collect(),
        )
    };
    (part(true), part(false))
}

impl Reader<'_> {
    pub(super) fn adjust(
        &mut self,
        tool: &mut Tool,
        table: &Json,
        pointer: &str,
        is_imported: bool,
    ) -> Result<(), Error> {
        let file = self.file;
        let must_be_table = |value: &Json, pointer: &str, example: &str| {
            value
                .as_object()
                .map(drop)
                .ok_or_else(|| file.error(pointer, format!("expected a table, such as {example}")))
        };
        must_be_table(table, pointer, "{ get = \"/orders\" }")?;
        let (own, settings) = split(table, &OWN_KEYS);
        file.read_as::<Settings>(&settings, pointer, &OWN_KEYS)?
            .apply(tool)
            .map_err(|error| file.error(pointer, error))?;
        if let Some(route) = tool
            .endpoint
            .as_ref()
            .map(|endpoint| &endpoint.route)
            .filter(|route| !is_imported && !route.starts_with('/'))
        {
            return Err(
                file.error(pointer, format!("the route `{route}` must start with `/`; the host belongs in `base_url`"))
            );
        }
        let foreign = |route: &&String| route.contains("${") || route.contains("/:");
        if let Some(route) =
            tool.endpoint.as_ref().map(|endpoint| &endpoint.route).filter(|_| !is_imported).filter(foreign)
        {
            return Err(file.error(
                pointer,
                format!(
                    "in `{route}`, write a placeholder as `{{name}}`; to fix its value, pin that argument with `value`"
                ),
            ));
        }
        let template = |tool: &Tool| match &tool.kind {
            Kind::Resource { uri, .. } => uri.clone(),
            _ => String::new(),
        } + tool.endpoint.as_ref().map_or("", |endpoint| &endpoint.route);
        let placeholders: Vec<String> =
            route_parts(&template(tool)).filter_map(|part| part.name()).map(String::from).collect();

        let of_arguments = below(pointer, "args");
        own.get("args")
            .map(|arguments| must_be_table(arguments, &of_arguments, "args.limit = { type = \"integer\" }"))
            .transpose()?;
        for (name, declared) in own["args"].members() {
            let pointer = below(&of_arguments, name);
            must_be_table(declared, &pointer, "{ type = \"integer\" }")?;
            self.argument(
                tool,
                name,
                declared,
                &pointer,
                is_imported,
                placeholders.iter().any(|placeholder| placeholder == name),
            )?;
        }
        for name in &placeholders {
            if tool.arguments.iter().all(|argument| argument.wire_name() != name && argument.name != *name) {
                // A misspelt pin would leave to the model just what was to be kept from it.
                let unplaced = tool.arguments.iter().filter(|each| {
                    each.pinned.is_some() && each.binding.place.is_none() && !placeholders.contains(&each.name)
                });
                if let Some(pin) = unplaced.into_iter().find(|pin| !suggestion(&pin.name, [name.as_str()]).is_empty()) {
                    return Err(file.error(&below(&of_arguments, &pin.name), format!("the route has no `{{{}}}`. Did you mean `{name}`? If not, say where it goes, as in `query = true`", pin.name)));
                }
                self.argument(tool, name, &Json::object([]), pointer, false, true)?;
            }
        }
        tool.place_arguments();
        for argument in tool.arguments.iter_mut().filter(|argument| !argument.is_pinned_credential()) {
            if let Some(Json::String(pinned)) = &argument.pinned {
                let (value, types) = (
                    self.expand(pinned, &below(&of_arguments, &argument.name))?.into(),
                    Types::of(&argument.schema["type"]),
                );
                argument.pinned = convert(&value, types).filter(|_| !types.contains(Types::STRING)).or(Some(value));
            }
        }
        match (own.get("text"), &tool.endpoint) {
            (Some(Json::String(text)), None) => *tool = with_text(std::mem::take(tool), text.clone()),
            (Some(_), _) => {
                return Err(file
                    .error(&below(pointer, "text"), "`text` is a string, for a prompt or a resource without a route"));
            }
            _ => {}
        }
        Ok(())
    }

    fn argument(
        &mut self,
        tool: &mut Tool,
        name: &str,
        declared: &Json,
        pointer: &str,
        is_imported: bool,
        is_placeholder: bool,
    ) -> Result<(), Error> {
        let (keywords, settings) = split(declared, &SCHEMA_KEYS);
        let settings: ArgumentSettings = self.file.read_as(&settings, pointer, &SCHEMA_KEYS)?;
        let known = tool
            .arguments
            .iter()
            .position(|each| each.name == name)
            .or_else(|| tool.arguments.iter().position(|each| each.wire_name() == name));
        let says_where =
            ["path", "query", "header", "cookie", "body", "form", "file"].iter().any(|key| declared.get(key).is_some());
        if known.is_none() && is_imported && !says_where && !is_placeholder {
            let hint = suggestion(name, tool.arguments.iter().map(|argument| argument.name.as_str()));
            return Err(self.file.error(
                pointer,
                format!(
                    "`{}` has no argument `{name}`.{hint} To add one, say where it goes, as in `query = true`",
                    tool.name
                ),
            ));
        }
        let index = known.unwrap_or_else(|| {
            let sample = declared.get("default").or(declared.get("value")).or(keywords["enum"].items().first());
            let implied = [
                ("items", Types::ARRAY),
                ("properties", Types::OBJECT),
                ("minimum", Types::NUMBER),
                ("maximum", Types::NUMBER),
            ];
            let implied = implied.into_iter().find_map(|(key, types)| keywords.get(key).map(|_| types));
            let types = sample.map(Types::of_value).or(implied).unwrap_or(Types::STRING);
            let has_own_type = ["schema", "anyOf"].iter().any(|key| keywords.get(key).is_some());
            let mut argument = Argument::new(
                name,
                Json::object(types.names().next().filter(|_| !has_own_type).map(|kind| ("type", kind.into()))),
            );
            argument.required = is_placeholder || declared.get("path").is_some();
            argument.binding.name = is_placeholder.then(|| name.to_owned());
            tool.arguments.push(argument);
            tool.arguments.len() - 1
        });
        let argument = &mut tool.arguments[index];
        if keywords.members().next().is_some() {
            argument.schema = self.schema(&argument.schema, &keywords, known.is_some(), pointer)?;
        }
        settings.apply(argument, tool.endpoint.as_mut()).map_err(|error| self.file.error(pointer, error))?;
        let types = Types::of(&argument.schema["type"]);
        let is_listed =
            |default: &Json| argument.schema.get("enum").is_none_or(|values| values.items().contains(default));
        let fits = |default: &Json| {
            is_listed(default)
                && (types == Types::NONE
                    || types.contains(Types::of_value(default))
                    || convert(default, types).is_some())
        };
        if let Some(default) =
            declared.get("default").filter(|default| !fits(default) || default.to_plain().contains("${"))
        {
            return Err(self.file.error(
                pointer,
                format!("the default {default} does not fit `{name}`; only a pinned `value` can name a variable"),
            ));
        }
        argument.required_in_body &= argument.is_offered();
        Ok(())
    }

    /// What is said of an imported argument narrows its schema, unless it gives another type.
    fn schema(&self, old: &Json, keywords: &Json, is_known: bool, pointer: &str) -> Result<Json, Error> {
        let narrows = is_known && keywords.get("type").or(keywords.get("schema")).is_none();
        let base = old.members().filter(|(key, _)| !is_known && *key == "type");
        let written: Object = base
            .chain(keywords["schema"].members())
            .chain(keywords.members())
            .map(|(key, value)| (key, value.clone()))
            .collect();
        let documents = Documents::of_value("", written.into());
        let mut mender = Mender::new(&documents);
        let schema = mender.mend(&documents.root_node());
        match mender.take_findings().first() {
            Some(flaw) => Err(self.file.error(pointer, format!("{}: correct it", flaw.problem))),
            None if narrows => Ok(Json::object([("allOf", vec![schema, old.clone()].into())])),
            None => Ok(schema),
        }
    }
}

/// Only the placeholders of declared arguments are filled, and a value is never read as a placeholder.
fn with_text(tool: Tool, text: String) -> Tool {
    let names: Vec<String> = tool.arguments.iter().map(|argument| argument.name.clone()).collect();
    tool.handled_by(move |_, arguments| {
        let mut pieces = text.split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        let filled = pieces.fold(start, |filled, piece| {
            match piece.split_once('}').filter(|(name, _)| names.iter().any(|known| known == name)) {
                Some((name, rest)) => {
                    format!("{filled}{}{rest}", arguments.get(name).map(Json::to_plain).unwrap_or_default())
                }
                None => format!("{filled}{{{piece}"),
            }
        });
        std::future::ready(Ok(Output::from(filled)))
    })
}
