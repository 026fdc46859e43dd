//! What can be said of a server as a whole. The flags of `serve` and a manifest's `[server]` both end here.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Server;
use crate::{Error, Json};

/// The settings of a manifest's `[server]` table.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Exposing it", about = None, long_about = None))]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    /// The name that clients are told
    #[cfg_attr(feature = "cli", arg(skip))]
    name: Option<String>,
    /// The version that clients are told
    #[cfg_attr(feature = "cli", arg(skip))]
    version: Option<String>,
    /// What a model should know about the server as a whole
    #[cfg_attr(feature = "cli", arg(skip))]
    instructions: Option<String>,
    /// Limits by name, such as timeout = "30s"
    #[cfg_attr(feature = "cli", arg(skip))]
    limits: BTreeMap<String, Json>,
    /// A URL under which clients reach the server, if not by this machine's own names
    #[cfg_attr(feature = "cli", arg(long = "public-url", value_name = "URL"))]
    public_urls: Vec<String>,
    /// Take requests from web pages of this origin
    #[cfg_attr(feature = "cli", arg(long = "allow-origin", value_name = "ORIGIN"))]
    allow_origins: Vec<String>,
    /// Listen beyond this machine although anyone may then call
    #[cfg_attr(feature = "cli", arg(long))]
    no_auth: bool,
}

impl ServerSettings {
    /// Takes the files that it names as lying in `folder`.
    pub fn relative_to(self, _folder: &Path) -> Self {
        self
    }

    /// Changes `server` to what is said here.
    pub fn apply(self, mut server: Server) -> Result<Server, Error> {
        server.name = self.name.unwrap_or(server.name);
        server.version = self.version.unwrap_or(server.version);
        server.instructions = self.instructions.or(server.instructions);
        self.limits
            .iter()
            .try_for_each(|(name, value)| server.setup.environment.limits.set(name, &value.to_plain()))?;
        server = self.public_urls.iter().try_fold(server, |server, url| server.public_url(url))?;
        server = self.allow_origins.iter().fold(server, |server, origin| server.allow_origin(origin));
        Ok(if self.no_auth { server.no_auth() } else { server })
    }
}
