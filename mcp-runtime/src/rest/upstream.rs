use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use url::Url;

use super::auth::Credential;
use super::connection::Connection;
use super::redact::{Needles, Redactor};
use super::{Auth, Scheme, Secret, is_secret_name};
use crate::text::{listing, note, suggestion};
use crate::tool::{Envelope, Rate, Tool, ToolError, check_pointers};
use crate::{Error, Limits};

type Signer = Arc<dyn Fn(&mut http::Request<Vec<u8>>) -> Result<(), ToolError> + Send + Sync>;

/// A REST API that calls are forwarded to. Clones share their connections and tokens.
///
/// Credentials are only named here. They are read when `serve` or `call` starts.
#[derive(Clone, Default)]
pub struct Upstream {
    pub(super) config: Arc<Config>,
    pub(super) connection: Arc<Connection>,
}

#[derive(Clone, Default)]
pub(super) struct Config {
    pub name: Option<String>,
    pub base: Option<Url>,
    /// The base path of a description that names no host.
    base_path: String,
    /// Set once the user has given the base URL, which then takes every operation. True if it has a path.
    pub is_rebased: Option<bool>,
    pub credentials: Vec<Arc<Credential>>,
    /// Secrets that are sent as part of something else, such as a path.
    pub masks: Needles,
    declared_at: Option<String>,
    pub schemes: IndexMap<String, Scheme>,
    pub allowed_hosts: Vec<String>,
    pub envelope: Option<Envelope>,
    pub charset: Option<&'static encoding_rs::Encoding>,
    pub confirms_writes: bool,
    pub upload_dir: Option<PathBuf>,
    pub rate: Option<Rate>,
    pub concurrency: Option<usize>,
    pub ca: Option<PathBuf>,
    pub identity: Vec<PathBuf>,
    pub proxy: Option<Secret>,
    pub signer: Option<Signer>,
    pub router: Option<axum::Router>,
    pub limits: Limits,
    pub trace: bool,
}

impl Upstream {
    /// The API at `base_url`, whose path is kept before every route.
    pub fn new(base_url: &str) -> Result<Self, Error> {
        Self::default().with_url(base_url)
    }

    /// The user's own service, called in process and not over a socket.
    pub fn in_process(router: axum::Router) -> Self {
        Self::default()
            .changed(|config| (config.base, config.router) = (Url::parse("http://localhost").ok(), Some(router)))
    }

    /// An API whose description gives this base path but no host. It needs a [`base_url`](Self::base_url).
    pub fn at_path(base_path: &str) -> Self {
        Self::default().changed(|config| config.base_path = base_path.into())
    }

    fn changed(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(Arc::make_mut(&mut self.config));
        Self { connection: Arc::default(), ..self }
    }

    fn with_url(mut self, text: &str) -> Result<Self, Error> {
        let parsed =
            Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
        let shown = crate::address::shown(text);
        let mut url = parsed
            .ok_or_else(|| Error::new(format!("`{shown}` is no base URL: write it like https://api.example.com/v1")))?;
        // Credentials in the URL become ordinary ones, which are masked.
        if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            self = self
                .auth(Auth::Basic(Secret::literal(&percent_encoding::percent_decode_str(&pair).decode_utf8_lossy())))?;
            let _ = (url.set_username(""), url.set_password(None));
        }
        let (keys, others): (Vec<_>, Vec<_>) =
            url.query_pairs().into_owned().partition(|(name, _)| is_secret_name(name));
        for (name, value) in keys {
            self = self.auth(Auth::Query { name, value: Secret::literal(&value) })?;
            url.query_pairs_mut().clear().extend_pairs(&others);
        }
        url.set_fragment(None);
        Ok(self.changed(|config| (config.base, config.router) = (Some(url), None)))
    }

    /// Sends every operation to `url`, also those with a server of their own. If it has no path, the old one is kept.
    pub fn base_url(self, url: &str) -> Result<Self, Error> {
        let old_path = self.config.base.as_ref().map_or(&*self.config.base_path, Url::path).to_owned();
        Ok(self.with_url(url)?.changed(|config| {
            let has_path = config.base.as_ref().is_some_and(|base| base.path() != "/");
            config.is_rebased = Some(has_path);
            config.base.iter_mut().filter(|_| !has_path).for_each(|base| base.set_path(&old_path));
        }))
    }

    /// What messages call this API.
    pub fn named(self, name: impl Into<String>) -> Self {
        self.changed(|config| config.name = Some(name.into()))
    }

    /// Sends `Authorization: Bearer` with the value of an environment variable.
    pub fn bearer_from_env(self, variable: &str) -> Result<Self, Error> {
        self.auth(Auth::Bearer(Secret::variable(variable)?))
    }

    /// Sends HTTP basic authentication, from two environment variables.
    pub fn basic_from_env(self, user_variable: &str, password_variable: &str) -> Result<Self, Error> {
        Secret::variable(user_variable).and(Secret::variable(password_variable))?;
        self.auth(Auth::Basic(format!("${{{user_variable}}}:${{{password_variable}}}").into()))
    }

    /// Sends the value of an environment variable in `header`.
    pub fn api_key_from_env(self, header: &str, variable: &str) -> Result<Self, Error> {
        self.auth(Auth::Header { name: header.into(), value: Secret::variable(variable)? })
    }

    /// Adds a credential of any kind.
    pub fn auth(self, auth: Auth) -> Result<Self, Error> {
        self.with_credential(Credential::new(auth, None))
    }

    /// Sends a header with every request. If its name says auth, key, token, secret or cookie, it is a credential.
    pub fn header(self, name: &str, value: impl Into<Secret>) -> Result<Self, Error> {
        self.with_credential(Credential::header(name, value.into()))
    }

    /// Masks `secret` wherever it shows, like a credential. For one that stands in the base URL or in a body.
    pub fn mask(self, secret: &str) -> Self {
        self.changed(|config| config.masks.add(secret))
    }

    /// Masks the values of those of these environment variables whose names say that they are secret.
    pub fn mask_variables(self, variables: &[String]) -> Self {
        let secrets =
            variables.iter().filter(|name| is_secret_name(name)).filter_map(|name| Secret::env(name).reveal().ok());
        secrets.fold(self, |upstream, secret| upstream.mask(&secret))
    }

    pub(crate) fn masked_text(&self, text: &str) -> String {
        Redactor(vec![Arc::new(self.config.masks.clone())]).message(text)
    }

    /// Makes a security scheme of the API's description known, for [`secret`](Self::secret) to fill.
    pub fn scheme(self, name: impl Into<String>, scheme: Scheme) -> Self {
        self.changed(|config| drop(config.schemes.insert(name.into(), scheme)))
    }

    /// Fills a security scheme. It is sent with the operations that name it.
    pub fn secret(self, scheme: &str, value: impl Into<Secret>) -> Result<Self, Error> {
        let names = || self.config.schemes.keys().map(String::as_str);
        let unknown = || match self.config.schemes.is_empty() {
            true => Error::new(format!(
                "there is no security scheme `{scheme}`, nor any other: send the credential with --header"
            )),
            false => Error::new(format!(
                "there is no security scheme `{scheme}`.{} There are: {}",
                suggestion(scheme, names()),
                listing(names(), 20)
            )),
        };
        let auth = self.config.schemes.get(scheme).ok_or_else(unknown)?.with(value.into());
        self.with_credential(Credential::new(auth, Some(scheme.into())))
    }

    fn with_credential(self, mut credential: Credential) -> Result<Self, Error> {
        let (place, name, _) = credential.auth.target();
        if place != crate::tool::Place::Query && http::HeaderName::try_from(name).is_err() {
            return Err(Error::new(format!("`{name}` is not a valid name in a header")));
        }
        if place == crate::tool::Place::Header
            && ["content-length", "transfer-encoding", "accept-encoding"].contains(&name.to_lowercase().as_str())
        {
            return Err(Error::new(format!("the header `{name}` is the transport's own business: remove it")));
        }
        if let Auth::Login(login) = &credential.auth {
            check_pointers(&login.token)?;
        }
        if let Auth::Caller(mapping) = &credential.auth
            && http::HeaderName::try_from(&mapping.from).ok().is_none_or(|from| from == http::header::AUTHORIZATION)
        {
            return Err(Error::new(
                "`from` must be a header other than Authorization: MCP forbids passing the caller's token on",
            ));
        }
        credential.place.clone_from(&self.config.declared_at);
        Ok(self.changed(|config| config.credentials.push(Arc::new(credential))))
    }

    /// Says where the credentials that follow are written, such as `shop.toml:4`, for errors about them.
    pub fn declared_at(self, place: Option<String>) -> Self {
        self.changed(|config| config.declared_at = place)
    }

    /// Lets redirects lead to `host` (or `host:port`), and credentials go to operations that are served there.
    pub fn allow_host(self, host: impl Into<String>) -> Self {
        self.changed(|config| config.allowed_hosts.push(host.into()))
    }

    /// Opens this wrapper around every reply.
    pub fn envelope(self, envelope: Envelope) -> Result<Self, Error> {
        check_pointers(envelope.pointers())?;
        Ok(self.changed(|config| config.envelope = Some(envelope)))
    }

    /// Reads replies that declare no charset in this one, instead of UTF-8.
    pub fn charset(self, label: &str) -> Result<Self, Error> {
        let charset = encoding_rs::Encoding::for_label(label.as_bytes());
        let charset = charset
            .ok_or_else(|| Error::new(format!("`{label}` is no known charset: write it like windows-1252 or gbk")))?;
        Ok(self.changed(|config| config.charset = Some(charset)))
    }

    /// Has a person approve every call that is not a read.
    pub fn confirm_writes(self) -> Self {
        self.changed(|config| config.confirms_writes = true)
    }

    /// Lets uploads name a `path` below this folder.
    pub fn upload_dir(self, folder: impl Into<PathBuf>) -> Self {
        self.changed(|config| config.upload_dir = Some(folder.into()))
    }

    /// Limits how often its tools are called, all together.
    pub fn rate(self, rate: Rate) -> Self {
        self.changed(|config| config.rate = Some(rate))
    }

    /// Limits how many calls of its tools run at once. Default: 1,024.
    pub fn concurrency(self, calls: usize) -> Self {
        self.changed(|config| config.concurrency = Some(calls))
    }

    /// Trusts the certificates in this PEM file, instead of the system's.
    pub fn ca(self, file: impl Into<PathBuf>) -> Self {
        self.changed(|config| config.ca = Some(file.into()))
    }

    /// Presents a client certificate (mutual TLS). Both files are PEM, and may be the same.
    pub fn client_certificate(self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.changed(|config| config.identity = vec![certificate.into(), key.into()])
    }

    /// Goes through this proxy, instead of the one that the environment names.
    pub fn proxy(self, url: impl Into<Secret>) -> Self {
        self.changed(|config| config.proxy = Some(url.into()))
    }

    /// Lets `sign` change each request last of all, also when it is sent again.
    pub fn sign(
        self,
        sign: impl Fn(&mut http::Request<Vec<u8>>) -> Result<(), ToolError> + Send + Sync + 'static,
    ) -> Self {
        self.changed(|config| config.signer = Some(Arc::new(sign)))
    }

    /// The base URL, if there is one.
    pub fn url(&self) -> Option<&str> {
        self.config.base.as_ref().map(Url::as_str)
    }

    pub(crate) fn in_server(self, limits: &Limits, trace: bool) -> Self {
        self.changed(|config| (config.limits, config.trace) = (limits.clone(), trace))
    }

    pub(crate) fn name(&self) -> String {
        let host = || Some(self.config.base.as_ref()?.authority().to_owned());
        self.config.name.clone().or_else(host).unwrap_or_else(|| "the API".into())
    }

    pub(crate) fn origin(&self) -> Option<url::Origin> {
        self.config.base.as_ref().map(Url::origin)
    }

    /// How often, and how many at once, all its tools may be called.
    pub(crate) fn load_limits(&self) -> (Option<Rate>, usize) {
        (self.config.rate, self.config.concurrency.unwrap_or(1024))
    }

    pub(crate) fn base_path(&self) -> &str {
        &self.config.base_path
    }

    pub(crate) fn schemes(&self) -> &IndexMap<String, Scheme> {
        &self.config.schemes
    }

    /// Says on a tool what has been said for all tools of this API.
    pub(crate) fn pass_settings_to(&self, tool: &mut Tool) {
        tool.confirm |= self.config.confirms_writes && !tool.is_read_only();
        if let Some(endpoint) = tool.endpoint.as_mut().filter(|endpoint| endpoint.envelope.is_none()) {
            endpoint.envelope.clone_from(&self.config.envelope);
        }
    }

    pub(crate) fn has_scheme(&self, name: &str) -> bool {
        self.config.schemes.contains_key(name)
    }

    /// The schemes that it has, if nothing is configured that could fill any.
    pub(crate) fn unfilled_schemes(&self) -> Vec<&str> {
        let has_credential =
            self.config.signer.is_some() || self.config.credentials.iter().any(|credential| credential.is_secret);
        self.config.schemes.keys().map(String::as_str).filter(|_| !has_credential).collect()
    }

    pub(crate) fn variables(&self) -> Vec<String> {
        let secrets =
            self.config.credentials.iter().flat_map(|credential| &credential.secrets).chain(&self.config.proxy);
        secrets.flat_map(Secret::variables).collect()
    }

    pub(crate) fn caller_headers(&self) -> impl Iterator<Item = http::HeaderName> {
        self.config
            .credentials
            .iter()
            .filter_map(|each| if let Auth::Caller(mapping) = &each.auth { mapping.from.parse().ok() } else { None })
    }

    pub(super) fn trace(&self, line: impl FnOnce() -> String) {
        if self.config.trace {
            note(line());
        }
    }
}

impl std::fmt::Debug for Upstream {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Upstream").field("url", &self.url()).finish_non_exhaustive()
    }
}
