//! The entry that makes a client start this server. Secrets appear in it only as the names of variables.

use clap::{Args, ValueEnum};
use indexmap::IndexSet;

use super::print;
use crate::json::{Json, Object};
use crate::rest::is_secret_name;
use crate::text::note;
use crate::{Error, Secret, Server};

#[derive(Args)]
pub struct Config {
    /// The client whose file it is for
    #[arg(long, default_value = "claude")]
    client: ClientKind,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ClientKind {
    Claude,
    Cursor,
    Vscode,
    Codex,
}

impl Config {
    pub(super) fn run(&self, server: &Server, source_path: Option<&str>) -> Result<i32, Error> {
        let name: String = server
            .name
            .to_lowercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), " ")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join("-");
        let name = if name.is_empty() { "api".into() } else { name };
        let words = std::env::args_os().skip(2).map(|word| word.into_string()).collect::<Result<Vec<_>, _>>();
        let words = words.map_err(|word| {
            Error::new(format!("{} is not UTF-8, which a client's configuration must be", word.display()))
        })?;
        let arguments = serve_arguments(words.into_iter(), source_path, &name)?;
        let of_upstreams =
            server.groups.iter().filter_map(|group| group.upstream.as_ref()).flat_map(crate::Upstream::variables);
        let of_pins =
            server.groups.iter().flat_map(|group| group.pinned_secrets()).flat_map(|secret| secret.variables());
        let of_flags = arguments.iter().flat_map(|argument| Secret::from(argument.as_str()).variables());
        let variables: IndexSet<String> =
            of_upstreams.chain(of_pins).chain(of_flags).chain(server.origin.variables.iter().cloned()).collect();
        let command = std::env::current_exe()?.to_string_lossy().into_owned();
        let mut entry = Object::from_iter([("command", command.into()), ("args", arguments.into_iter().collect())]);
        let reference = |pattern: &str| {
            variables.iter().map(|name| (name, pattern.replace("NAME", name).into())).collect::<Object>()
        };
        match self.client {
            _ if variables.is_empty() => {}
            ClientKind::Claude => entry.insert("env", reference("${NAME}")),
            ClientKind::Cursor | ClientKind::Vscode => entry.insert("env", reference("${env:NAME}")),
            ClientKind::Codex => entry.insert("env_vars", variables.iter().collect::<Json>()),
        }
        note(format_args!("Add this to {}:", self.client.file()));
        print(self.client.wrap(&name, "stdio", entry))
    }
}

/// The entry for a server that is already running.
pub fn entry_for_url(client: ClientKind, name: &str, url: &str) -> String {
    client.wrap(name, "http", Object::from_iter([("url", url.into())]))
}

impl ClientKind {
    fn file(self) -> &'static str {
        match self {
            Self::Claude => ".mcp.json (Claude Code) or claude_desktop_config.json (which needs the values in `env`)",
            Self::Cursor => ".cursor/mcp.json",
            Self::Vscode => ".vscode/mcp.json",
            Self::Codex => "~/.codex/config.toml",
        }
    }

    fn wrap(self, name: &str, transport: &str, entry: Object) -> String {
        // Strings and lists of them are written alike in JSON and TOML.
        if let Self::Codex = self {
            return entry
                .iter()
                .fold(format!("[mcp_servers.{name}]\n"), |toml, (key, value)| format!("{toml}{key} = {value}\n"));
        }
        let typed = Json::object(
            [("type", transport.into())].into_iter().chain(entry.iter().map(|(key, value)| (key, value.clone()))),
        );
        let key = if let Self::Vscode = self { "servers" } else { "mcpServers" };
        format!("{:#}\n", Json::object([(key, Json::object([(name, typed)]))]))
    }
}

/// The words after `config`, as `serve` needs them in another folder.
fn serve_arguments(
    words: impl Iterator<Item = String>,
    source_path: Option<&str>,
    server: &str,
) -> Result<Vec<String>, Error> {
    let split = |word: String| match word.split_once('=').filter(|(flag, _)| flag.starts_with("--")) {
        Some((flag, value)) => vec![flag.to_owned(), value.to_owned()],
        None => vec![word],
    };
    let variable = |suffix: &str| {
        let name = format!("{server}_{suffix}").to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        note(format_args!("A credential was given in the clear. It is left out: put it in the variable {name}."));
        format!("${{{name}}}")
    };
    let (mut arguments, mut flag) = (vec!["serve".to_owned()], String::new());
    for word in words.flat_map(split) {
        let has_credential = || {
            url::Url::parse(&word)
                .is_ok_and(|url| !url.username().is_empty() || url.query_pairs().any(|(name, _)| is_secret_name(&name)))
        };
        let rewritten = match (flag.as_str(), word.split_once(':')) {
            _ if word == "--client" || flag == "--client" => None,
            _ if word.contains("${") => Some(word.clone()),
            ("--header" | "--source-header", Some((name, _))) if is_secret_name(name) => {
                Some(format!("{name}: {}", variable(name)))
            }
            _ if has_credential() => Some(variable(if flag == "--base-url" { "url" } else { "source" })),
            _ if flag == "--upload-dir" || Some(word.as_str()) == source_path => {
                Some(std::path::absolute(&word)?.to_string_lossy().into_owned())
            }
            _ => Some(word.clone()),
        };
        arguments.extend(rewritten);
        flag = word;
    }
    Ok(arguments)
}
