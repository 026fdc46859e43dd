//! The ways in which the server proves itself to an upstream.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Secret;
use super::grant::Grants;
use super::redact::{Needles, SHORTEST_IN_DATA};
use crate::text::is_secret_name;
use crate::tool::{Argument, Caller, Place};
use crate::{Error, lock};

/// A credential for an upstream.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Auth {
    /// `Authorization: Bearer …`.
    Bearer(Secret),
    /// HTTP basic authentication, from `user:password`.
    Basic(Secret),
    /// An API key in a header.
    Header { name: String, value: Secret },
    /// An API key in the query.
    Query { name: String, value: Secret },
    /// An API key in a cookie.
    Cookie { name: String, value: Secret },
    /// An OAuth 2 access token, by client credentials or by a refresh token.
    Oauth(OAuth),
    /// A token for the caller, in exchange for the one that they came with (RFC 8693).
    Exchange(OAuth),
    /// A call that yields a cookie or a token.
    Login(Login),
    /// The caller's own credential, from a header of their request.
    Caller(CallerHeader),
}

/// An OAuth 2 client.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    /// The token endpoint.
    pub token_url: String,
    /// The client's id.
    pub client_id: String,
    /// The client's secret, if it has one.
    pub client_secret: Option<Secret>,
    /// Whether the id and the secret go in the form, and not in a basic header.
    #[serde(default)]
    pub secret_in_body: bool,
    /// Used instead of the client credentials grant.
    pub refresh_token: Option<Secret>,
    /// The scopes to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// Further fields of the request, such as `audience` or `resource`.
    #[serde(default)]
    pub params: BTreeMap<String, String>,
}

/// A log-in call. It is made when it is first needed, and again after a 401.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Login {
    /// Its route, below the base URL.
    pub post: String,
    /// The members of its JSON body. A dotted name makes a nested object.
    #[serde(default)]
    pub json: BTreeMap<String, Secret>,
    /// The fields of its form, instead.
    #[serde(default)]
    pub form: BTreeMap<String, Secret>,
    /// A JSON pointer to the token in its reply. Without it, the cookies that it sets are used.
    pub token: Option<String>,
    /// The header that carries the token. By default `Authorization`.
    pub header: Option<String>,
    /// What stands before the token. By default `Bearer ` in `Authorization`, and nothing in another header.
    pub prefix: Option<String>,
}

/// Maps a header of the caller's request to one of the upstream's.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallerHeader {
    /// The header that the caller sends. It cannot be `Authorization`, which is for this server alone.
    pub from: String,
    /// The header that the upstream gets. By default `Authorization`.
    pub header: Option<String>,
    /// What stands before the value. By default `Bearer ` in `Authorization`, and nothing in another header.
    pub prefix: Option<String>,
}

/// A security scheme of a description: how a secret is sent, once the user gives one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Scheme {
    Bearer,
    Basic,
    Header(String),
    Query(String),
    Cookie(String),
}

impl OAuth {
    pub(super) fn url(&self) -> Result<url::Url, Error> {
        let url = url::Url::parse(&Secret::from(self.token_url.as_str()).reveal()?);
        url.map_err(|_| Error::new("`token_url` is no URL: write it like https://login.example/token"))
    }
}

impl Scheme {
    /// The credential that sends `value` in this way.
    pub fn with(&self, value: Secret) -> Auth {
        match self.clone() {
            Self::Bearer => Auth::Bearer(value),
            Self::Basic => Auth::Basic(value),
            Self::Header(name) => Auth::Header { name, value },
            Self::Query(name) => Auth::Query { name, value },
            Self::Cookie(name) => Auth::Cookie { name, value },
        }
    }
}

impl Auth {
    /// Takes the files that it names as lying in `folder`.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.secrets_mut().into_iter().for_each(|secret| *secret = secret.clone().relative_to(folder));
        self
    }

    /// Whether it is a plain value that can be read now.
    pub fn is_at_hand(&self) -> bool {
        let credential = Credential::new(self.clone(), None);
        !credential.is_granted() && credential.resolve(&Caller::default()).is_ok()
    }

    fn secrets_mut(&mut self) -> Vec<&mut Secret> {
        match self {
            Self::Bearer(value) | Self::Basic(value) => vec![value],
            Self::Header { value, .. } | Self::Query { value, .. } | Self::Cookie { value, .. } => vec![value],
            Self::Oauth(client) | Self::Exchange(client) => {
                client.client_secret.iter_mut().chain(&mut client.refresh_token).collect()
            }
            Self::Login(login) => login.json.values_mut().chain(login.form.values_mut()).collect(),
            Self::Caller(_) => Vec::new(),
        }
    }

    /// Where it stands in a request, and what stands before its value.
    pub(super) fn target(&self) -> (Place, &str, &str) {
        const AUTHORIZATION: &str = "Authorization";
        match self {
            Self::Bearer(_) | Self::Oauth(_) | Self::Exchange(_) => (Place::Header, AUTHORIZATION, "Bearer "),
            Self::Basic(_) => (Place::Header, AUTHORIZATION, "Basic "),
            Self::Header { name, .. } => (Place::Header, name, ""),
            Self::Query { name, .. } => (Place::Query, name, ""),
            Self::Cookie { name, .. } => (Place::Cookie, name, ""),
            Self::Login(Login { token: None, .. }) => (Place::Header, "Cookie", ""),
            Self::Login(Login { header, prefix, .. }) | Self::Caller(CallerHeader { header, prefix, .. }) => {
                let header = header.as_deref().unwrap_or(AUTHORIZATION);
                (
                    Place::Header,
                    header,
                    prefix.as_deref().unwrap_or(if header.eq_ignore_ascii_case(AUTHORIZATION) {
                        "Bearer "
                    } else {
                        ""
                    }),
                )
            }
        }
    }
}

/// An [`Auth`] in use, or a header that is configured like one.
pub(super) struct Credential {
    pub auth: Auth,
    /// The security scheme that it fills.
    pub scheme: Option<String>,
    pub is_secret: bool,
    /// Where it was configured, for errors.
    pub place: Option<String>,
    pub secrets: Vec<Secret>,
    pub grants: Grants,
    fixed: OnceLock<Arc<Resolved>>,
    /// What a file held last, and what was made of it.
    rotating: Mutex<Option<(String, Arc<Resolved>)>>,
}

/// A credential's value as it is sent, with its prefix, and what must be masked of it.
pub(super) struct Resolved {
    pub value: String,
    pub needles: Arc<Needles>,
}

impl Credential {
    pub fn new(mut auth: Auth, scheme: Option<String>) -> Self {
        let mut secrets: Vec<Secret> = auth.secrets_mut().into_iter().map(|secret| secret.clone()).collect();
        if let Auth::Oauth(client) | Auth::Exchange(client) = &auth {
            secrets.extend([client.token_url.as_str().into(), client.client_id.as_str().into()]);
            secrets.extend(client.params.values().map(|value| value.as_str().into()));
        }
        Self {
            auth,
            scheme,
            is_secret: true,
            place: None,
            secrets,
            grants: Grants::default(),
            fixed: OnceLock::new(),
            rotating: Mutex::default(),
        }
    }

    pub fn header(name: &str, value: Secret) -> Self {
        Self { is_secret: is_secret_name(name), ..Self::new(Auth::Header { name: name.into(), value }, None) }
    }

    pub fn pinned(argument: &Argument) -> Self {
        let (name, value) = (
            argument.wire_name().to_owned(),
            argument.pinned.as_ref().and_then(|value| value.as_str()).unwrap_or_default().into(),
        );
        let auth = match argument.binding.place {
            Some(Place::Header) => Auth::Header { name, value },
            Some(Place::Cookie) => Auth::Cookie { name, value },
            _ => Auth::Query { name, value },
        };
        Self::new(auth, None)
    }

    pub fn fills(&self, argument: &Argument) -> bool {
        let (place, name, _) = self.auth.target();
        argument.binding.place == Some(place)
            && (argument.wire_name() == name
                || place == Place::Header && argument.wire_name().eq_ignore_ascii_case(name))
    }

    pub fn located(&self, error: Error) -> Error {
        self.place.iter().fold(error, Error::at)
    }

    /// Whether it has to be fetched before it can be sent.
    pub fn is_granted(&self) -> bool {
        matches!(self.auth, Auth::Oauth(_) | Auth::Exchange(_) | Auth::Login(_))
    }

    /// The value of one that is not [granted](Self::is_granted).
    pub fn resolve(&self, caller: &Caller) -> Result<Arc<Resolved>, Error> {
        if let Some(fixed) = self.fixed.get() {
            return Ok(Arc::clone(fixed));
        }
        if let Auth::Caller(CallerHeader { from, .. }) = &self.auth {
            let given = caller
                .0
                .as_ref()
                .and_then(|identity| identity.headers.get(from)?.to_str().ok())
                .filter(|value| !value.is_empty());
            let missing =
                || Error::new(format!("this API acts as the caller, whose request must have the header `{from}`"));
            return self.resolved(given.ok_or_else(missing)?, Needles::default());
        }
        let secret = self.secrets.first().ok_or_else(|| Error::new("the credential has no value"))?;
        let value = secret.reveal().map_err(|error| self.located(error))?;
        let mut rotating = lock(&self.rotating);
        if let Some((_, resolved)) = rotating.as_ref().filter(|(last, _)| *last == value) {
            return Ok(Arc::clone(resolved));
        }
        let resolved = match &self.auth {
            Auth::Basic(_) => self.basic(&value),
            _ => self.resolved(&value, Needles::default()),
        };
        let resolved = resolved.map_err(|error| self.located(error))?;
        match secret.is_file() {
            true => *rotating = Some((value, Arc::clone(&resolved))),
            false => drop(self.fixed.set(Arc::clone(&resolved))),
        }
        Ok(resolved)
    }

    fn basic(&self, pair: &str) -> Result<Arc<Resolved>, Error> {
        let (user, password) =
            pair.split_once(':').ok_or_else(|| Error::new("basic authentication needs `user:password`"))?;
        let mut needles = Needles::default();
        // Some APIs take their key as the user, with no password to speak of.
        match password.len() <= 1 || ["x-oauth-basic", "api_token"].contains(&password) {
            true => needles.add(user),
            false => needles.add_for_messages(password),
        }
        needles.add(pair);
        self.resolved(&base64_simd::STANDARD.encode_to_string(pair), needles)
    }

    /// `needles` has the secrets by which the value was got.
    pub fn resolved(&self, value: &str, mut needles: Needles) -> Result<Arc<Resolved>, Error> {
        let (place, name, prefix) = self.auth.target();
        if value.contains(char::is_control) {
            return Err(Error::new(format!("the value for `{name}` has a line break or a control character in it")));
        }
        // People paste a token with its scheme as often as without.
        let has_prefix =
            value.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)) && prefix.ends_with(' ');
        let sent = format!("{}{value}", if has_prefix { "" } else { prefix });
        if self.is_secret {
            needles.add(value);
            // Too short to be told from data by itself, it is still known by what stands before it.
            if value.len() < SHORTEST_IN_DATA {
                needles.add(&if place == Place::Header { sent.clone() } else { format!("{name}={value}") });
            }
        }
        Ok(Arc::new(Resolved { value: sent, needles: Arc::new(needles) }))
    }
}
