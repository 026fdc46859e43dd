//! Running MCP servers as a source, through the official SDK's client.

mod call;
mod config;
mod connect;
mod handler;
mod tools;

use std::path::Path;

use config::Place;
use mcp_runtime::cli::Options;
use mcp_runtime::{Error, Secret, Server};

pub async fn at_url(url: &str, headers: Vec<(String, Secret)>, options: &Options) -> Result<Server, Error> {
    let remote = connect::open(&Place::Url { url: Secret::from(url).reveal()?, headers }, options).await?;
    let (about, tools) = (remote.about(), tools::of(remote, "").await?);
    let info = |key: &str| about["serverInfo"][key].as_str().unwrap_or("unknown").to_owned();
    Ok(about["instructions"]
        .as_str()
        .into_iter()
        .fold(Server::new(info("name"), info("version")), Server::instructions)
        .tools(tools))
}

/// With several servers, each one's name goes before those of its tools.
pub async fn in_config(path: &Path, options: &Options) -> Result<Server, Error> {
    let places = config::read(path).map_err(|error| error.at(path.display()))?;
    let mut server = Server::new(path.file_stem().unwrap_or_default().to_string_lossy(), "0");
    let mut instructions = Vec::new();
    for (name, place) in &places {
        let prefix = if places.len() > 1 { format!("{name}_") } else { String::new() };
        let tools = async {
            let remote = connect::open(place, options).await?;
            instructions.extend(remote.about()["instructions"].as_str().map(|text| format!("{name}: {text}")));
            tools::of(remote, &prefix).await
        };
        server = server.tools(tools.await.map_err(|error| error.at(format!("the server `{name}`")))?);
    }
    Ok(if instructions.is_empty() { server } else { server.instructions(instructions.join("\n\n")) })
}
