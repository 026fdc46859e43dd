//! A client's configuration file, in the usual `mcpServers` form.

use std::path::Path;

use mcp_runtime::{Error, Json, Secret};

pub enum Place {
    Url { url: String, headers: Vec<(String, Secret)> },
    Command { program: String, arguments: Vec<String>, variables: Vec<(String, String)>, folder: Option<String> },
}

pub fn read(path: &Path) -> Result<Vec<(String, Place)>, Error> {
    let file = mcp_import::read_json(path)?;
    let servers = file.get("mcpServers").or(file.get("servers")).unwrap_or(&Json::Null);
    let enabled = servers.members().filter(|(_, entry)| !entry["disabled"].is_true());
    let places = enabled
        .map(|(name, entry)| Ok((name.to_owned(), place(entry).map_err(|error| error.at(format!("`{name}`")))?)));
    let places: Vec<_> = places.collect::<Result<_, Error>>()?;
    if places.is_empty() {
        return Err(Error::new(r#"it names no server: write {"mcpServers": {"NAME": {"command": "…"}}}"#));
    }
    Ok(places)
}

fn place(entry: &Json) -> Result<Place, Error> {
    let secret = |value: &Json| Secret::from(value.to_plain().replace("${env:", "${"));
    let expand = |value: &Json| secret(value).reveal();
    match (entry.get("command"), entry.get("url").or(entry.get("serverUrl"))) {
        _ if entry["type"].as_str() == Some("sse") => {
            Err(Error::new("the SSE transport of 2024 is not spoken: use the server's Streamable HTTP URL"))
        }
        (Some(program), _) => Ok(Place::Command {
            program: expand(program)?,
            arguments: entry["args"].items().iter().map(expand).collect::<Result<_, _>>()?,
            variables: entry["env"]
                .members()
                .map(|(name, value)| Ok((name.into(), expand(value)?)))
                .collect::<Result<_, Error>>()?,
            folder: entry.get("cwd").map(expand).transpose()?,
        }),
        (None, Some(url)) => Ok(Place::Url {
            url: expand(url)?,
            headers: entry["headers"].members().map(|(name, value)| (name.into(), secret(value))).collect(),
        }),
        (None, None) => Err(Error::new("it needs a `command` or a `url`")),
    }
}
