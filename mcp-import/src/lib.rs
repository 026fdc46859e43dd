//! Turns API descriptions and TOML manifests into [`mcp_runtime`] tools.
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), mcp_runtime::Error> {
//! let description = "
//! openapi: 3.1.0
//! servers: [{url: 'https://shop.example/v2'}]
//! paths:
//!   /orders/{id}:
//!     get: {operationId: getOrder}
//! ";
//! let api = mcp_import::Api::parse(description)?;
//! assert_eq!(api.tools[0].name, "getOrder");
//! let server = mcp_runtime::Server::new("shop", "1.0.0").forward(api.upstream, api.tools);
//! # server.start().map(drop) }
//! ```

mod capabilities;
mod document;
mod manifest;
mod openapi;
mod postman;

use document::Documents;
pub use manifest::manifest_schema;
use mcp_runtime::{Auth, Error, Limits, Origin, Secret, Server, Tool, Upstream};

/// One API, read from its description.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Api {
    /// What the description calls it.
    pub title: String,
    /// Its version.
    pub version: String,
    /// Its server and its security schemes, none of which is filled yet.
    pub upstream: Upstream,
    /// A tool for each operation that has a sensible reading.
    pub tools: Vec<Tool>,
    /// What was skipped or mended, and the files that were read.
    pub origin: Origin,
}

/// How sources are fetched.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Loader {
    /// Sent to the origin of a description that is a URL.
    pub source_headers: Vec<(String, Secret)>,
    /// Other hosts to which references and redirects may lead.
    pub allowed_hosts: Vec<String>,
    /// The base URL that the user has given. A manifest's own then need not be set.
    pub base_url: Option<String>,
    /// The API's own headers, which also go with a description that lies on the origin of `base_url`.
    pub api_headers: Vec<(String, Secret)>,
    /// The API's own credentials, likewise.
    pub api_auth: Vec<Auth>,
    /// Of these, `description_bytes` and `timeout` apply.
    pub limits: Limits,
}

impl Loader {
    /// Reads Swagger 2.0, OpenAPI 3.0 to 3.2, a Postman collection or a `capabilities.json`, from a path or a URL.
    pub async fn api(&self, source: &str) -> Result<Api, Error> {
        Api::of(Documents::load(source, self).await?)
    }

    /// A server for any source: a description, or a manifest if its name ends in `.toml`.
    pub async fn server(&self, source: &str) -> Result<Server, Error> {
        if source.to_ascii_lowercase().ends_with(".toml") {
            if source.contains("://") {
                return Err(Error::new(
                    "a manifest can name local files and variables, so it is not fetched: download it",
                ));
            }
            return manifest::load(source, self).await;
        }
        let api = self.api(source).await?;
        Ok(Server::new(api.title, api.version).loaded_from(api.origin).forward(api.upstream, api.tools))
    }
}

/// Reads a JSON file as people save them: with comments, trailing commas or a byte-order mark.
#[doc(hidden)]
pub fn read_json(path: &std::path::Path) -> Result<mcp_runtime::Json, Error> {
    let bytes =
        document::read_file(path, 16 << 20)?.ok_or_else(|| Error::new("it is larger than the limit of 16 MiB"))?;
    document::parse(&document::decode(&bytes)?)
}

impl Api {
    /// Reads a description that is all in `text`, as JSON or YAML.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::of(Documents::of_text(text)?)
    }

    fn of(mut documents: Documents) -> Result<Self, Error> {
        let root = documents.root();
        if capabilities::is_list(root) {
            return capabilities::import(documents);
        } else if postman::is_collection(root) {
            documents.replace_root(postman::to_openapi(root));
        } else if root["paths"].as_object().is_none() && root.get("openapi").or(root.get("swagger")).is_none() {
            let known = [
                ("asyncapi", "AsyncAPI"),
                ("swaggerVersion", "Swagger 1"),
                ("discoveryVersion", "Google Discovery"),
                ("requests", "Postman 1"),
                ("format_version", "a catalogue saved for `diff`"),
            ];
            let problem = match known.into_iter().find(|(key, _)| root.get(key).is_some()) {
                Some((_, format)) => format!("this is {format}, which is not read"),
                None if root.get("mcpServers").is_some() => {
                    return Err(
                        Error::new("this is a client's configuration: give it with --mcp-config").at(documents.name(0))
                    );
                }
                None => "this is not an API description".into(),
            };
            return Err(Error::new(format!(
                "{problem}: give OpenAPI, Swagger 2.0, a Postman 2.1 collection, or a .toml manifest"
            ))
            .at(documents.name(0)));
        }
        openapi::import(&documents)
    }
}
