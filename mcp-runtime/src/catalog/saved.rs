//! The `mcp` form of a catalogue, which is also what is saved for `diff`.

use std::io::Read;

use super::{Catalog, definition};
use crate::Error;
use crate::json::{Json, Object, Raw};
use crate::tool::{Kind, Tool};

/// Every later version must still read the earlier ones.
const FORMAT_VERSION: u64 = 1;

impl Catalog<'_> {
    pub fn saved(&self) -> Json {
        let others =
            |keep: fn(&Tool) -> bool| self.others().filter(|entry| keep(&entry.tool)).map(definition).collect();
        let routes =
            self.tools().filter_map(|entry| Some((&entry.tool.name, entry.tool.endpoint.as_ref()?.to_string().into())));
        let mut server =
            Object::from_iter([("name", (&self.core.name).into()), ("version", (&self.core.version).into())]);
        self.core.instructions.iter().for_each(|instructions| server.insert("instructions", instructions));
        Json::object([
            ("format_version", FORMAT_VERSION.into()),
            ("server", server.into()),
            // Also those behind `--search`: they are what a pin is about.
            ("tools", self.visible().map(definition).collect()),
            ("resources", others(|tool| tool.kind != Kind::Prompt && !tool.is_template())),
            ("resourceTemplates", others(Tool::is_template)),
            ("prompts", others(|tool| tool.kind == Kind::Prompt)),
            ("routes", routes.collect::<Object>().into()),
        ])
    }
}

/// `None` if there is no such file, or it is not a catalogue. The result of a `tools/list` counts as one.
pub(crate) fn read(path: &str, limit: usize) -> Result<Option<Json>, Error> {
    let mut bytes = Vec::new();
    if std::fs::File::open(path).and_then(|file| file.take(limit as u64).read_to_end(&mut bytes)).is_err() {
        return Ok(None);
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let saved = match Raw::parse(&text, Json::MAX_DEPTH) {
        Ok(saved) => saved,
        Err(error) if text.contains("\"format_version\"") => {
            return Err(Error::new(format!("the catalogue is damaged: {error}. Save it again with `catalog`")).at(path));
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
