//! Writes forwarded tools as a Rust crate of `#[mcp_tool]` declarations.

mod function;
mod syntax;
mod types;

use std::fmt::Write;

use indexmap::IndexMap;
use syntax::{Names, snake};
use types::Types;

use crate::rest::Upstream;
use crate::tool::{Kind, Tool};

pub(crate) struct Crate {
    pub name: String,
    main: String,
    modules: IndexMap<String, String>,
    /// The tools that the macros cannot say, each with the reason.
    pub left_out: Vec<String>,
}

const IMPORTS: &str = "#![allow(unused_imports)]\n\nuse std::collections::BTreeMap;\n\n";

impl Crate {
    pub fn of<'a>(server: &str, version: &str, tools: impl Iterator<Item = (Option<&'a Upstream>, Tool)>) -> Self {
        let (mut types, mut left_out) = (Types::default(), Vec::new());
        let mut modules: IndexMap<String, (String, Names)> = IndexMap::new();
        let mut upstreams: IndexMap<String, Vec<String>> = IndexMap::new();
        for (upstream, mut tool) in tools {
            let Some(upstream) = upstream.filter(|_| tool.kind == Kind::Tool && tool.endpoint.is_some()) else {
                left_out.push(format!("{}: it is not a forwarded tool", tool.name));
                continue;
            };
            upstream.pass_settings_to(&mut tool);
            let module = match snake(tool.tags.first().map_or("", String::as_str), "api") {
                name if ["main", "types", "std", "core", "serde", "schemars", "tokio", "mcp_runtime"]
                    .contains(&&*name) =>
                {
                    name + "_api"
                }
                name => name,
            };
            let (text, names) = modules.entry(module.clone()).or_default();
            let function = names.unique(snake(&tool.name, "tool"), "_");
            match function::declaration(&tool, &function, &mut types) {
                Ok(declaration) => {
                    text.extend(["\n", &upstream.masked_text(&declaration)]);
                    upstreams
                        .entry(upstream.masked_text(&construction(upstream, &tool)))
                        .or_default()
                        .push(format!("{module}::{function}"));
                }
                Err(reason) => left_out.push(format!("{}: {reason}", tool.name)),
            }
        }
        let header = format!("{IMPORTS}use mcp_runtime::{{File, Json, mcp_tool}};\n\nuse crate::types::*;\n");
        let mut modules: IndexMap<_, _> =
            modules.into_iter().map(|(name, (text, _))| (name, format!("{header}{text}"))).collect();
        let header = "use mcp_runtime::Json;\nuse schemars::JsonSchema;\nuse serde::{Deserialize, Serialize};\n";
        modules.insert("types".into(), format!("{IMPORTS}{header}{}", types.finish()));
        modules.sort_keys();
        let name = format!("{}-mcp", snake(server, "api").trim_matches('_').replace('_', "-"));
        Self { name, main: main(server, version, &upstreams), modules, left_out }
    }

    /// `runtime` is what stands after `mcp-runtime =`.
    pub fn manifest(&self, runtime: &str) -> String {
        format!(
            "[package]\nname = \"{}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n[dependencies]\nmcp-runtime = {runtime}\n\
             schemars = \"1\"\nserde = {{ version = \"1\", features = [\"derive\"] }}\n\
             tokio = {{ version = \"1\", features = [\"macros\", \"rt-multi-thread\"] }}\n",
            self.name
        )
    }

    /// The files of `src`.
    pub fn files(&self) -> Vec<(String, String)> {
        let declarations: String = self.modules.keys().map(|name| format!("mod {name};\n")).collect();
        let modules = self.modules.iter().map(|(name, text)| (format!("{name}.rs"), text.clone()));
        modules.chain([("main.rs".into(), format!("{declarations}\n{}", self.main))]).collect()
    }

    /// All of it as one `main.rs`.
    pub fn inline(&self) -> String {
        let indent = |line: &str| if line.is_empty() { "\n".into() } else { format!("    {line}\n") };
        let module = |(name, text): (&String, &String)| {
            format!("\nmod {name} {{\n{}}}\n", text.lines().map(indent).collect::<String>())
        };
        self.main.clone() + &self.modules.iter().map(module).collect::<String>()
    }
}

/// The code that makes the upstream of `tool`. It names security schemes, and never a credential.
fn construction(upstream: &Upstream, tool: &crate::Tool) -> String {
    let mut code = match tool.endpoint.as_ref().and_then(|endpoint| upstream.base_for(endpoint).ok()) {
        Some(url) => format!("Upstream::new({:?})?", url.as_str()),
        None => format!("Upstream::at_path({:?})", upstream.base_path()),
    };
    for (name, scheme) in upstream.schemes() {
        let scheme = format!("{scheme:?}").replace("\")", "\".into())");
        let _ = write!(code, "\n        .scheme({name:?}, mcp_runtime::rest::Scheme::{scheme})");
    }
    code
}

fn main(server: &str, version: &str, upstreams: &IndexMap<String, Vec<String>>) -> String {
    let mut out = String::from(
        "use mcp_runtime::{Error, Server, Upstream, tools};\n\n#[tokio::main]\nasync fn main() -> Result<(), Error> {\n    \
         // Give credentials with --secret or --header, or here, as with `.bearer_from_env(\"TOKEN\")?`.\n",
    );
    let variable = |index: usize| if index == 0 { "api".into() } else { format!("api_{}", index + 1) };
    for (index, code) in upstreams.keys().enumerate() {
        let _ = writeln!(out, "    let {} = {code};", variable(index));
    }
    let _ = writeln!(out, "    Server::new({server:?}, {version:?})");
    for (index, functions) in upstreams.values().enumerate() {
        let functions: String = functions.iter().map(|function| format!("            {function},\n")).collect();
        let _ = writeln!(out, "        .forward({}, tools![\n{functions}        ])", variable(index));
    }
    out + "        .run()\n        .await\n}\n"
}
