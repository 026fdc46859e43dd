//! Where the tools come from.

use std::path::PathBuf;

use clap::Args;
use mcp_import::Loader;
use mcp_runtime::cli::{self, Options, split_header};
use mcp_runtime::{Error, Secret, Server};

use crate::remote;

#[derive(Args, Clone)]
pub struct Source {
    /// A path or URL of an OpenAPI description, a Postman collection or a capabilities.json, or a .toml manifest
    #[arg(required_unless_present_any = ["mcp", "mcp_config"])]
    source: Option<String>,
    /// Send a header when fetching the description
    #[arg(long, value_name = "'Name: ${VAR}'", help_heading = "Upstream")]
    source_header: Vec<String>,
    /// Instead of a source: a running MCP server
    #[arg(long, value_name = "URL", conflicts_with = "mcp_config")]
    mcp: Option<String>,
    /// Instead of a source: the MCP servers in a client's configuration file
    #[arg(long, value_name = "FILE")]
    mcp_config: Option<PathBuf>,
}

impl cli::Source for Source {
    fn at(&self, place: &str) -> Option<Self> {
        Some(Self {
            source: Some(place.into()),
            source_header: self.source_header.clone(),
            mcp: None,
            mcp_config: None,
        })
    }

    fn is_running_server(&self) -> bool {
        self.mcp.is_some() || self.mcp_config.is_some()
    }

    fn spare_word(&self) -> Option<&str> {
        self.source.as_deref().filter(|_| self.is_running_server())
    }

    fn path(&self) -> Option<&str> {
        self.source.as_deref().filter(|source| !source.contains("://") && !self.is_running_server())
    }
}

impl Source {
    pub async fn load(&self, options: &Options) -> Result<Server, Error> {
        let split = |headers: &[String]| -> Result<Vec<(String, Secret)>, Error> {
            headers.iter().map(|header| split_header(header).map(|(name, value)| (name.to_owned(), value))).collect()
        };
        let mut loader = Loader::default();
        (loader.source_headers, loader.api_headers) = (split(&self.source_header)?, split(&options.header)?);
        (loader.base_url, loader.allowed_hosts) = (options.base_url.clone(), options.allow_host.clone());
        options.change_limits(&mut loader.limits)?;
        match (&self.mcp, &self.mcp_config) {
            (Some(url), _) => remote::at_url(url, [loader.source_headers, loader.api_headers].concat(), options).await,
            (_, Some(_)) if !options.header.is_empty() => {
                Err(Error::new("give each server its own `headers` in the file, instead of --header"))
            }
            (_, Some(path)) => remote::in_config(path, options).await,
            _ => loader.server(&Secret::from(self.source.as_deref().unwrap_or_default()).reveal()?).await,
        }
    }
}
