//! The flags that every command takes.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::rest::{CallerHeader, is_secret_name};
use crate::tool::Rate;
use crate::{Auth, Error, Secret, Selection, Server, Upstream, parse_duration};

#[derive(Args, Clone, Default)]
pub struct Options {
    /// Send every operation here; without a path, the description's base path is kept
    #[arg(long, value_name = "URL", help_heading = "Upstream")]
    pub base_url: Option<String>,
    /// Send a header with every request
    #[arg(long, value_name = "'Name: ${VAR}'", help_heading = "Upstream")]
    pub header: Vec<String>,
    /// Fill one of the description's security schemes from a variable (user:password for basic)
    #[arg(long, value_name = "SCHEME=VAR", help_heading = "Upstream")]
    secret: Vec<String>,
    /// Let redirects, credentials and references go to this host too
    #[arg(long, value_name = "HOST", help_heading = "Upstream")]
    pub allow_host: Vec<String>,
    /// Let uploads name files below this folder
    #[arg(long, value_name = "DIR", help_heading = "Upstream")]
    upload_dir: Option<PathBuf>,
    /// Have a person approve every call that is not a read
    #[arg(long, help_heading = "Upstream")]
    confirm_writes: bool,

    /// Send the caller's header FROM to the upstream, as the header TO [default: Authorization, as a bearer token]
    #[arg(long, value_name = "FROM[=TO]", help_heading = "Upstream")]
    caller_header: Option<String>,
    /// List a few tools that find and call the others, in place of all
    #[arg(long, help_heading = "Choosing tools")]
    search: bool,
    /// Advertise the output schemas of a description; clients then reject replies that depart from them
    #[arg(long, help_heading = "Choosing tools")]
    output_schemas: bool,

    /// The deadline of a call [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = "Limits")]
    pub timeout: Option<Duration>,
    /// Cut larger results, to be read on with read_result [default: 40000]
    #[arg(long, value_name = "BYTES|off", help_heading = "Limits")]
    result_budget: Option<String>,
    /// How often each upstream may be called, such as 10/s
    #[arg(long, value_name = "RATE", help_heading = "Limits")]
    upstream_rate: Option<Rate>,
    /// How many calls to each upstream may run at once [default: 1024]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    upstream_concurrency: Option<usize>,
    /// How often each tool may be called that has no rate of its own
    #[arg(long, value_name = "RATE", help_heading = "Limits")]
    tool_rate: Option<Rate>,
    /// How many calls of each such tool may run at once
    #[arg(long, value_name = "N", help_heading = "Limits")]
    tool_concurrency: Option<usize>,
    /// Change another limit, such as reply_bytes=100MB or task_timeout=2h
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Limits")]
    pub limit: Vec<String>,

    /// Write every raw message and upstream exchange to stderr, with credentials masked
    #[arg(long, help_heading = "Upstream")]
    pub trace: bool,
    #[command(flatten)]
    selection: Selection,
}

/// Splits `Name: value`. The error does not repeat the text, which may hold a credential.
pub fn split_header(text: &str) -> Result<(&str, Secret), Error> {
    let (name, value) =
        text.split_once(':').ok_or_else(|| Error::new("a header is written 'Name: value' or 'Name: ${VAR}'"))?;
    if value.trim().is_empty() || ["bearer", "basic", "token"].contains(&value.trim().to_lowercase().as_str()) {
        return Err(Error::new(format!(
            "the header {name} has no value: put it in single quotes, so that the shell leaves ${{VAR}} alone"
        )));
    }
    Ok((name.trim(), value.trim().into()))
}

impl Options {
    pub(super) async fn load<S: super::Source>(
        &self,
        source: &S,
        load: &impl AsyncFn(&S, &Self) -> Result<Server, Error>,
    ) -> Result<Server, Error> {
        let mut server = load(source, self).await?;
        if !source.is_running_server() {
            self.apply_to_upstreams(&mut server)?;
        }
        let limits = &mut server.setup.environment.limits;
        limits.timeout = self.timeout.unwrap_or(limits.timeout);
        self.result_budget.iter().try_for_each(|budget| limits.set("result_budget", budget))?;
        self.change_limits(limits)?;
        server.setup.trace |= self.trace;
        self.select(if self.search { server.search() } else { server })
    }

    pub fn change_limits(&self, limits: &mut crate::Limits) -> Result<(), Error> {
        self.limit.iter().try_for_each(|setting| {
            let (name, value) = setting.split_once('=').ok_or_else(|| Error::new("--limit is written NAME=VALUE"))?;
            limits.set(name, value)
        })
    }

    fn apply_to_upstreams(&self, server: &mut Server) -> Result<(), Error> {
        let mut upstreams: Vec<&mut Upstream> =
            server.groups.iter_mut().filter_map(|group| group.upstream.as_mut()).collect();
        if upstreams.is_empty() && (self.base_url.is_some() || !self.header.is_empty() || !self.secret.is_empty()) {
            return Err(Error::new(
                "--base-url, --header and --secret are for an upstream, and this server forwards to none",
            ));
        }
        for upstream in &mut upstreams {
            **upstream = self.configure(upstream.clone())?;
        }
        let has_several_origins = upstreams.windows(2).any(|pair| pair[0].origin() != pair[1].origin());
        let has_credential = self.caller_header.is_some()
            || self.header.iter().any(|header| header.split(':').next().is_some_and(is_secret_name));
        if has_several_origins && has_credential {
            return Err(Error::new(
                "that flag would send one credential to several APIs: give each its own `auth` instead",
            ));
        }
        for secret in &self.secret {
            let (scheme, variable) =
                secret.split_once('=').ok_or_else(|| Error::new("--secret is written SCHEME=VAR"))?;
            let owners: Vec<usize> =
                (0..upstreams.len()).filter(|index| upstreams[*index].has_scheme(scheme)).collect();
            if owners.len() > 1 {
                return Err(Error::new(format!(
                    "several APIs have the scheme `{scheme}`: fill it under `secrets` in the manifest"
                )));
            }
            let owner = &mut upstreams[owners.first().copied().unwrap_or_default()];
            **owner = owner
                .clone()
                .secret(scheme, Secret::variable(variable.trim_start_matches("${").trim_end_matches('}'))?)?;
        }
        Ok(())
    }

    fn configure(&self, mut upstream: Upstream) -> Result<Upstream, Error> {
        if let Some(url) = &self.base_url {
            let url = Secret::from(url.as_str());
            upstream = upstream
                .mask_variables(&url.variables())
                .base_url(&url.reveal()?)
                .map_err(|error| error.at("--base-url"))?;
        }
        for header in &self.header {
            let (name, value) = split_header(header)?;
            upstream = upstream.header(name, value)?;
        }
        if let Some(mapping) = &self.caller_header {
            let (from, header) =
                mapping.split_once('=').map_or((mapping.as_str(), None), |(from, to)| (from, Some(to.into())));
            upstream = upstream.auth(Auth::Caller(CallerHeader { from: from.into(), header, prefix: None }))?;
        }
        upstream = self.upstream_rate.into_iter().fold(upstream, Upstream::rate);
        upstream = self.upstream_concurrency.into_iter().fold(upstream, Upstream::concurrency);
        upstream = self.allow_host.iter().fold(upstream, Upstream::allow_host);
        Ok(self.upload_dir.iter().fold(upstream, Upstream::upload_dir))
    }

    fn select(&self, server: Server) -> Result<Server, Error> {
        let select =
            self.selection.clone().compile(&server.groups.iter().flat_map(|group| &group.tools).collect::<Vec<_>>())?;
        let Self { confirm_writes, output_schemas, tool_rate, tool_concurrency, .. } = *self;
        Ok(server.select(move |tool| {
            tool.confirm |= confirm_writes && !tool.is_read_only();
            tool.returns.iter_mut().for_each(|returns| returns.is_advertised |= output_schemas);
            (tool.rate, tool.concurrency) = (tool.rate.or(tool_rate), tool.concurrency.or(tool_concurrency));
            select(tool)
        }))
    }
}
