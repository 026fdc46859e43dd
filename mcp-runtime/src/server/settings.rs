//! What can be said of a server as a whole. The flags of `serve` and a manifest's `[server]` both end here.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::Server;
use crate::{Error, Json, LogFormat, Secret, Token};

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
    /// Let in the caller NAME, whose bearer token is in the variable VAR
    #[cfg_attr(feature = "cli", arg(long = "token", value_name = "NAME=VAR[:SCOPE,…]", value_parser = Unrepeated(parse_token)))]
    #[serde(deserialize_with = "pairs")]
    #[schemars(with = "BTreeMap<String, Token>")]
    tokens: Vec<(String, Token)>,
    /// Let in callers with a JWT of this OAuth issuer
    #[cfg_attr(feature = "cli", arg(long, value_name = "URL"))]
    issuer: Option<String>,
    /// The audience that a JWT must have [default: the public URL, with /mcp]
    #[cfg_attr(feature = "cli", arg(long, value_name = "AUD"))]
    audience: Option<String>,
    /// Where the issuer's keys are, if it publishes no metadata
    #[cfg_attr(feature = "cli", arg(long, value_name = "URL"))]
    keys_url: Option<String>,
    /// The scopes that callers need for some tools: *, read, write, or those with a tag
    #[cfg_attr(feature = "cli", arg(long = "require-scope", value_name = "WHICH=SCOPE,…", value_parser = parse_list))]
    #[serde(deserialize_with = "pairs")]
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    require_scopes: Vec<(String, Vec<String>)>,
    /// Scopes that stand for others too
    #[cfg_attr(feature = "cli", arg(long, value_name = "SCOPE=SCOPE,…", value_parser = parse_list))]
    #[serde(deserialize_with = "pairs")]
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    scope_implies: Vec<(String, Vec<String>)>,
    /// Also serve just the tools with these tags, at /NAME/mcp
    #[cfg_attr(feature = "cli", arg(long = "group", value_name = "NAME=TAG,…", value_parser = parse_list))]
    #[serde(deserialize_with = "pairs")]
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    groups: Vec<(String, Vec<String>)>,
    /// How often each caller may call, such as 10/s
    #[cfg_attr(feature = "cli", arg(long, value_name = "RATE", help_heading = "Limits"))]
    caller_rate: Option<String>,
    /// How many calls of one caller may run at once
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Limits"))]
    caller_concurrency: Option<usize>,
    /// List a few tools that find and call the others, in place of all
    #[cfg_attr(feature = "cli", arg(skip))]
    search: bool,
    /// Write a line to stderr for each call
    #[cfg_attr(feature = "cli", arg(long, value_name = "FORMAT", help_heading = "Running it"))]
    log: Option<LogFormat>,
    /// Put the arguments in that line
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Running it"))]
    log_arguments: bool,
    /// Serve Prometheus metrics at /metrics on this other address, without authentication
    #[cfg_attr(feature = "cli", arg(long, value_name = "ADDR", help_heading = "Running it"))]
    metrics: Option<String>,
    /// Send spans to this OTLP/HTTP collector, and traceparent to upstreams
    #[cfg_attr(feature = "cli", arg(long, value_name = "URL", help_heading = "Running it"))]
    traces: Option<String>,
    /// Share tasks, cut results, approvals and rate counts with replicas, in this Redis or Valkey
    #[cfg_attr(feature = "cli", arg(long, value_name = "redis://…", help_heading = "Running it"))]
    store: Option<Secret>,
    /// The key that replicas share for sealing request state
    #[cfg_attr(feature = "cli", arg(long, value_name = "VAR", value_parser = Unrepeated(Secret::variable), help_heading = "Running it"))]
    sealing_key: Option<Secret>,
}

/// Where a running server reports to.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Outlets {
    pub log: Option<LogFormat>,
    pub log_arguments: bool,
    pub metrics: Option<String>,
    pub traces: Option<String>,
}

fn pairs<'de, D: Deserializer<'de>, T: Deserialize<'de>>(table: D) -> Result<Vec<(String, T)>, D::Error> {
    Ok(BTreeMap::deserialize(table)?.into_iter().collect())
}

/// A parser whose error, unlike clap's own, does not repeat the value: it may be a secret that was pasted in.
#[cfg(feature = "cli")]
#[derive(Clone)]
struct Unrepeated<T>(fn(&str) -> Result<T, Error>);

#[cfg(feature = "cli")]
impl<T: Clone + Send + Sync + 'static> clap::builder::TypedValueParser for Unrepeated<T> {
    type Value = T;

    fn parse_ref(
        &self,
        _: &clap::Command,
        flag: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<T, clap::Error> {
        let flag = flag.map(ToString::to_string).unwrap_or_default();
        self.0(&value.to_string_lossy())
            .map_err(|error| clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{flag}: {error}\n")))
    }
}

fn parse_list(text: &str) -> Result<(String, Vec<String>), Error> {
    let (name, items) = text
        .split_once('=')
        .filter(|(_, items)| !items.is_empty())
        .ok_or_else(|| Error::new("write it as NAME=A,B"))?;
    Ok((name.trim().into(), items.split(',').map(|item| item.trim().into()).collect()))
}

fn parse_token(text: &str) -> Result<(String, Token), Error> {
    let (name, rest) = text.split_once('=').unwrap_or((text, text));
    let (variable, scopes) = rest.split_once(':').unwrap_or((rest, ""));
    Ok((
        name.into(),
        Token::new(Secret::variable(variable)?).scopes(scopes.split(',').filter(|scope| !scope.is_empty())),
    ))
}

pub(crate) fn needs_feature(feature: &str) -> Error {
    Error::new(format!("this program was built without that: turn on the feature `{feature}` of mcp-runtime"))
}

impl ServerSettings {
    /// Takes the files that it names as lying in `folder`.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.tokens = self.tokens.into_iter().map(|(name, token)| (name, token.relative_to(folder))).collect();
        [self.store, self.sealing_key] = [self.store, self.sealing_key].map(|secret| Some(secret?.relative_to(folder)));
        self
    }

    /// Changes `server` to what is said here.
    pub fn apply(self, mut server: Server) -> Result<Server, Error> {
        let expand = |text: &String| Secret::from(text.as_str()).reveal();
        server = self.apply_issuer(server)?;
        server.name = self.name.unwrap_or(server.name);
        server.version = self.version.unwrap_or(server.version);
        server.instructions = self.instructions.or(server.instructions);
        self.limits
            .iter()
            .try_for_each(|(name, value)| server.setup.environment.limits.set(name, &value.to_plain()))?;
        server.caller_rate = self.caller_rate.map(|rate| rate.parse()).transpose()?.or(server.caller_rate);
        server.caller_concurrency = self.caller_concurrency.or(server.caller_concurrency);
        server.has_search |= self.search;
        if server.has_search && !cfg!(feature = "search") {
            return Err(needs_feature("search"));
        }

        server = self.public_urls.iter().try_fold(server, |server, url| server.public_url(&expand(url)?))?;
        server = self.allow_origins.iter().fold(server, |server, origin| server.allow_origin(origin));
        server = self.tokens.into_iter().fold(server, |server, (name, token)| server.token(name, token));
        for (which, scopes) in &self.require_scopes {
            server = scopes.iter().try_fold(server, |server, scope| server.require_scope(which, scope))?;
        }
        server =
            self.scope_implies.into_iter().fold(server, |server, (broad, others)| server.scope_implies(&broad, others));
        server = self.groups.into_iter().try_fold(server, |server, (name, tags)| server.group(&name, tags))?;
        server.exposure.is_open |= self.no_auth;

        let before = server.outlets;
        server.outlets = Outlets {
            log: self.log.or(before.log),
            log_arguments: self.log_arguments || before.log_arguments,
            metrics: self.metrics.or(before.metrics),
            traces: self.traces.or(before.traces),
        };
        server.sealing_key = self.sealing_key.or(server.sealing_key);
        match self.store {
            None => Ok(server),
            #[cfg(feature = "redis")]
            Some(url) => Ok(server.store(url)),
            #[cfg(not(feature = "redis"))]
            Some(_) => Err(needs_feature("redis")),
        }
    }

    fn apply_issuer(&self, server: Server) -> Result<Server, Error> {
        let [url, audience, keys_url] = [&self.issuer, &self.audience, &self.keys_url]
            .map(|text| text.as_deref().map(|text| Secret::from(text).reveal()).transpose());
        match (url?, audience?, keys_url?) {
            (None, None, None) => Ok(server),
            (None, ..) => Err(Error::new("an audience or a keys URL needs the `issuer` beside it")),
            #[cfg(feature = "jwt")]
            (Some(url), audience, keys_url) => {
                let issuer = audience.into_iter().fold(crate::Issuer::new(&url)?, crate::Issuer::audience);
                Ok(server.issuer(keys_url.iter().try_fold(issuer, |issuer, url| issuer.keys_url(url))?))
            }
            #[cfg(not(feature = "jwt"))]
            _ => Err(needs_feature("jwt")),
        }
    }
}
