//! The keys of a manifest. The words for tools and arguments are the runtime's own, shared with the macros.

use std::path::PathBuf;

use indexmap::IndexMap;
use mcp_runtime::tool::{ArgumentSettings, Envelope, Settings};
use mcp_runtime::{Auth, Json, Secret, ServerSettings};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};

/// A rest2mcp manifest: REST APIs, and what a model sees of them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    /// The server as a whole.
    #[serde(default)]
    #[schemars(!default)]
    pub server: Option<ServerSettings>,
    /// The APIs, by name.
    #[serde(default)]
    pub api: IndexMap<String, Api>,
    /// Prompts, by name.
    #[serde(default)]
    #[schemars(schema_with = "declarations")]
    pub prompt: IndexMap<String, Json>,
    /// Resources with a fixed text, by name.
    #[serde(default)]
    #[schemars(schema_with = "declarations")]
    pub resource: IndexMap<String, Json>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Api {
    /// Where the API is. If it has no path, the description's base path is kept.
    pub base_url: Option<String>,
    /// A description: a URL, or a path relative to the manifest.
    pub openapi: Option<String>,
    /// Headers for fetching that description.
    pub source_headers: IndexMap<String, Secret>,
    /// Put before the name of each tool.
    pub prefix: Option<String>,
    /// A credential, or a list of them.
    #[schemars(with = "Option<OneOrMore>")]
    pub auth: Option<Json>,
    /// Values for the description's security schemes, by scheme.
    pub secrets: IndexMap<String, Secret>,
    /// Headers for every request.
    pub headers: IndexMap<String, Secret>,
    /// How every reply is wrapped.
    pub envelope: Option<Envelope>,
    /// The charset of replies that declare none.
    pub charset: Option<String>,
    /// Other hosts to which redirects, credentials and references may go.
    pub allow_hosts: Vec<String>,
    /// The folder below which uploads may name files.
    pub upload_dir: Option<PathBuf>,
    /// Have a person approve every call that is not a read.
    pub confirm_writes: bool,
    /// The deadline of its tools, such as `30s`, apart from tasks and polled jobs.
    pub timeout: Option<String>,
    /// How often its tools may be called, all together, such as `10/s`.
    pub rate: Option<String>,
    /// How many calls of its tools may run at once.
    pub concurrency: Option<usize>,
    /// A PEM file of certificates to trust, instead of the system's.
    pub ca: Option<PathBuf>,
    /// A PEM file with the certificate for mutual TLS.
    pub client_certificate: Option<PathBuf>,
    /// A PEM file with its key, if that is another.
    pub client_key: Option<PathBuf>,
    /// The URL of a proxy.
    pub proxy: Option<Secret>,
    /// Keep only the tools whose name matches one of these globs.
    pub include: Vec<String>,
    /// Leave out the tools whose name matches one of these globs.
    pub exclude: Vec<String>,
    /// Keep only the tools with one of these tags.
    pub tags: Vec<String>,
    /// Keep only the tools with one of these HTTP methods.
    pub methods: Vec<String>,
    /// Leave out every tool that is not a read.
    pub read_only: bool,
    /// Declares tools, or adjusts the imported ones, by name.
    #[schemars(schema_with = "declarations")]
    pub tool: IndexMap<String, Json>,
    /// Resources that are read from this API, by name.
    #[schemars(schema_with = "declarations")]
    pub resource: IndexMap<String, Json>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[allow(dead_code)]
enum OneOrMore {
    One(Box<Auth>),
    More(Vec<Auth>),
}

/// The keys of a tool that are not among its [`Settings`].
pub(super) const OWN_KEYS: [&str; 2] = ["args", "text"];

/// The keys of an argument that make up its schema.
pub(super) const SCHEMA_KEYS: [&str; 22] = [
    "type",
    "enum",
    "const",
    "format",
    "nullable",
    "items",
    "properties",
    "additionalProperties",
    "anyOf",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "xml",
    "schema",
];

fn declarations(generator: &mut SchemaGenerator) -> Schema {
    let (mut tool, mut argument) =
        (Settings::json_schema(generator).to_value(), ArgumentSettings::json_schema(generator).to_value());
    for key in SCHEMA_KEYS {
        argument["properties"][key] = json!({"description": format!("`{key}`, as in JSON Schema.")});
    }
    argument["properties"]["type"]["examples"] = json!(["string", "integer", "number", "boolean", "array", "object"]);
    argument["properties"]["schema"] =
        json!({"type": "object", "description": "The whole schema, where it needs its own `required`."});
    tool["properties"]["args"] =
        json!({"type": "object", "description": "The arguments, by name.", "additionalProperties": argument});
    tool["properties"]["text"] =
        json!({"type": "string", "description": "The text of a prompt or a resource, with `{name}` for an argument."});
    generator.definitions_mut().insert("Declaration".into(), tool);
    schemars::json_schema!({"type": "object", "additionalProperties": {"$ref": "#/definitions/Declaration"}})
}

/// The JSON Schema of a manifest, for editors.
pub fn manifest_schema() -> Json {
    let schema: Value =
        schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Manifest>().to_value();
    let mut schema = Json::from(schema);
    schema.sort_keys();
    schema
}
