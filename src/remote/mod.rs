//! Running MCP servers as a source, through the official SDK's client.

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
    let about = mcp_runtime::Json::from_serialize(&remote.service.peer_info().as_deref()).map_err(Error::new)?;
    let info = |key: &str| about["serverInfo"][key].as_str().unwrap_or("unknown").to_owned();
    let server = about["instructions"]
        .as_str()
        .into_iter()
        .fold(Server::new(info("name"), info("version")), Server::instructions);
    Ok(server.tools(tools::of(remote, "").await?))
}

/// With several servers, each one's name goes before those of its tools.
pub async fn in_config(path: &Path, options: &Options) -> Result<Server, Error> {
    let places = config::read(path).map_err(|error| error.at(path.display()))?;
    let mut server = Server::new(path.file_stem().unwrap_or_default().to_string_lossy(), "0");
    for (name, place) in &places {
        let prefix = if places.len() > 1 { format!("{name}_") } else { String::new() };
        let tools = async { tools::of(connect::open(place, options).await?, &prefix).await };
        server = server.tools(tools.await.map_err(|error| error.at(format!("the server `{name}`")))?);
    }
    Ok(server)
}
