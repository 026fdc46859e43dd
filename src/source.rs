//! Where the tools come from.

use clap::Args;
use mcp_import::Loader;
use mcp_runtime::cli::{self, Options, split_header};
use mcp_runtime::{Error, Secret, Server};

#[derive(Args, Clone)]
pub struct Source {
    /// A path or URL of an OpenAPI description or a Postman collection, or a .toml manifest
    source: String,
    /// Send a header when fetching the description
    #[arg(long, value_name = "'Name: ${VAR}'", help_heading = "Upstream")]
    source_header: Vec<String>,
}

impl cli::Source for Source {
    fn path(&self) -> Option<&str> {
        Some(self.source.as_str()).filter(|source| !source.contains("://"))
    }
}

impl Source {
    pub async fn load(&self, options: &Options) -> Result<Server, Error> {
        loader(options, &self.source_header)?.server(&Secret::from(self.source.as_str()).reveal()?).await
    }
}

pub fn loader(options: &Options, source_headers: &[String]) -> Result<Loader, Error> {
    let split = |headers: &[String]| -> Result<Vec<(String, Secret)>, Error> {
        headers.iter().map(|header| split_header(header).map(|(name, value)| (name.to_owned(), value))).collect()
    };
    let mut loader = Loader::default();
    (loader.source_headers, loader.api_headers) = (split(source_headers)?, split(&options.header)?);
    (loader.base_url, loader.allowed_hosts) = (options.base_url.clone(), options.allow_host.clone());
    options.change_limits(&mut loader.limits)?;
    Ok(loader)
}
