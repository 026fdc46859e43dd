//! The `mcp` form of a catalogue, which is also what is saved for `diff`.

use std::io::Read;

use super::{Catalog, definition};
use crate::Error;
use crate::json::{Json, Object, Raw};
use crate::policy::Entry;
use crate::tool::schema::Definitions;
use crate::tool::{Argument, Kind, Place, TaskMode, Tool};

/// Every later version must still read the earlier ones.
const FORMAT_VERSION: u64 = 1;

/// More than a description may nest, with what a catalogue puts around its schemas.
const MAX_DEPTH: usize = 640;

impl Catalog<'_> {
    pub fn saved(&self) -> Json {
        let others = |keep: fn(&Tool) -> bool| self.others().filter(|entry| keep(&entry.tool)).map(listing).collect();
        let mut server =
            Object::from_iter([("name", (&self.core.name).into()), ("version", (&self.core.version).into())]);
        self.core.instructions.iter().for_each(|instructions| server.insert("instructions", instructions));
        server.insert("search", self.core.lists_only_built_in);
        let mut definitions = Vec::new();
        let own = self.tools().map(|entry| &entry.tool).filter(|tool| tool.listed_as.is_none());
        let contracts: Object = own.map(|tool| (&tool.name, contract(tool, &mut definitions))).collect();
        Json::object([
            ("format_version", FORMAT_VERSION.into()),
            ("server", server.into()),
            // Also those behind `--search`: they are what a pin is about.
            ("tools", self.visible().map(listing).collect()),
            ("resources", others(|tool| tool.kind != Kind::Prompt && !tool.is_template())),
            ("resourceTemplates", others(Tool::is_template)),
            ("prompts", others(|tool| tool.kind == Kind::Prompt)),
            ("contracts", contracts.into()),
            ("definitions", definitions.into_iter().map(Definitions::to_json).collect()),
        ])
    }
}

fn listing(entry: &Entry) -> Json {
    let Some(Json::Object(mut listed)) = entry.tool.listed_as.clone() else { return definition(entry) };
    listed.insert("name", &entry.tool.name);
    listed.into()
}

/// What calls are held to, of which the listed definition shows only a part.
fn contract<'a>(tool: &'a Tool, definitions: &mut Vec<&'a Definitions>) -> Json {
    let shared = definitions.iter().position(|known| known.is_same(&tool.definitions)).unwrap_or_else(|| {
        definitions.push(&tool.definitions);
        definitions.len() - 1
    });
    let property = |argument: &Argument| match &argument.default {
        Some(default) => Json::object([("default", default.clone()), ("allOf", vec![argument.schema.clone()].into())]),
        None => argument.schema.clone(),
    };
    let input = Json::object([
        ("properties", tool.offered().map(|argument| (&argument.name, property(argument))).collect::<Object>().into()),
        ("required", tool.offered().filter(|argument| argument.is_needed()).map(|argument| &argument.name).collect()),
        ("additionalProperties", tool.other_arguments.clone().unwrap_or(false.into())),
    ]);
    // Not the values that are pinned: they may come from the environment.
    let places = tool.arguments.iter().filter(|argument| !argument.hidden).filter_map(|argument| {
        let (place, pin) = (
            argument.binding.place.filter(|place| *place != Place::Runtime)?,
            argument.pinned.as_ref().map_or("", |_| "pinned "),
        );
        Some((
            &argument.name,
            format!("{pin}{} `{}`", format!("{place:?}").to_lowercase(), argument.wire_name()).into(),
        ))
    });
    let members = [
        ("route", tool.endpoint.as_ref().map(ToString::to_string).into()),
        ("request", tool.endpoint.as_ref().map(|_| places.collect::<Object>()).into()),
        ("confirm", tool.confirm.then_some(true).into()),
        ("task_required", (tool.task == TaskMode::Required).then_some(true).into()),
        ("scopes", tool.scopes.iter().collect()),
        ("fields", tool.endpoint.iter().flat_map(|endpoint| &endpoint.fields).collect()),
        ("input", tool.input_schema.is_none().then_some(input).into()),
        ("definitions", shared.into()),
    ];
    Json::object(
        members.into_iter().filter(|(_, value): &(_, Json)| !value.is_null() && *value != Json::Array(Vec::new())),
    )
}

/// `None` if there is no such file, or it is not a catalogue. The result of a `tools/list` counts as one.
pub(crate) fn read(path: &str, limit: usize) -> Result<Option<Json>, Error> {
    let mut bytes = Vec::new();
    if std::fs::File::open(path)
        .and_then(|file| file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes))
        .is_err()
    {
        return Ok(None);
    }
    if bytes.len() > limit {
        return Err(
            Error::new(format!("it is larger than the limit of {limit} bytes (--limit description_bytes=…)")).at(path)
        );
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let saved = match Raw::parse(&text, MAX_DEPTH) {
        Ok(saved) => saved,
        Err(error) if text.contains("\"format_version\"") => {
            return Err(
                Error::new(format!("the catalogue is not plain JSON: {error}. Save it again with `catalog`")).at(path)
            );
        }
        Err(_) => return Ok(None),
    };
    match saved.get("format_version").map(Raw::text) {
        Some(version) if version != FORMAT_VERSION.to_string() => Err(Error::new(format!(
            "the catalogue has format version {version}, and this release reads {FORMAT_VERSION}: upgrade it"
        ))
        .at(path)),
        _ => Ok(saved.get("tools").is_some_and(Raw::is_array).then(|| saved.to_json())),
    }
}
