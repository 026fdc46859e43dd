//! Who may call: from a request's token to a [`Caller`].

use std::sync::{Arc, OnceLock};

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName};
use subtle::ConstantTimeEq;

use crate::digest::digest;
use crate::tool::{Caller, Identity};
use crate::{Error, Secret};

const SHORTEST_TOKEN: usize = 16;

/// A bearer token that lets one caller in.
#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Token {
    /// The token, of at least 16 characters.
    value: Secret,
    /// The scopes that it grants.
    #[serde(default)]
    scopes: Vec<String>,
    #[serde(skip)]
    hash: OnceLock<[u8; 32]>,
}

impl Token {
    /// A token that grants no scopes. It is read when the server starts, and a file again for each request.
    pub fn new(value: impl Into<Secret>) -> Self {
        Self { value: value.into(), scopes: Vec::new(), hash: OnceLock::new() }
    }

    /// Grants these scopes.
    pub fn scopes(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { scopes: scopes.into_iter().map(Into::into).collect(), ..self }
    }

    pub(crate) fn relative_to(self, folder: &std::path::Path) -> Self {
        Self { value: self.value.relative_to(folder), ..self }
    }

    fn hash(&self) -> Result<[u8; 32], Error> {
        if let Some(hash) = self.hash.get() {
            return Ok(*hash);
        }
        let value = self.value.reveal()?;
        if value.len() < SHORTEST_TOKEN {
            return Err(Error::new(format!("it could be guessed: give it at least {SHORTEST_TOKEN} characters")));
        }
        let hash = digest(&[value.as_bytes()]);
        Ok(if self.value.is_file() { hash } else { *self.hash.get_or_init(|| hash) })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Access {
    pub tokens: Vec<(String, Token)>,
    #[cfg(feature = "jwt")]
    pub issuer: Option<super::Issuer>,
    /// Each scope that stands for others, with those.
    pub implied: Vec<(String, Vec<String>)>,
    /// The headers that are mapped to upstream credentials.
    pub caller_headers: Vec<HeaderName>,
}

pub(super) enum Denial {
    Missing,
    Invalid(&'static str),
    /// The token may well be good.
    #[cfg(feature = "jwt")]
    NoKeys,
}

impl Access {
    pub fn is_on(&self) -> bool {
        #[cfg(feature = "jwt")]
        if self.issuer.is_some() {
            return true;
        }
        !self.tokens.is_empty()
    }

    pub fn check_ready(&self) -> Result<(), Error> {
        let mut seen = Vec::new();
        for (name, token) in &self.tokens {
            let hash = token.hash().map_err(|error| error.at(format!("the token `{name}`")))?;
            if seen.contains(&hash) {
                return Err(Error::new(format!("the token `{name}` is the same as another: give each caller its own")));
            }
            seen.push(hash);
        }
        Ok(())
    }

    pub(super) async fn caller(
        &self,
        headers: &HeaderMap,
        group: Option<Arc<[String]>>,
        prefix: &str,
    ) -> Result<Caller, Denial> {
        if !self.is_on() && group.is_none() && self.caller_headers.is_empty() {
            return Ok(Caller::default());
        }
        let mut identity = if self.is_on() { self.identify(headers, prefix).await? } else { Identity::default() };
        let mut next = 0;
        while let Some(scope) = identity.scopes.get(next) {
            let implied = self.implied.iter().filter(|(broad, _)| broad == scope).flat_map(|(_, narrow)| narrow);
            let new: Vec<String> = implied.filter(|scope| !identity.scopes.contains(scope)).cloned().collect();
            identity.scopes.extend(new);
            next += 1;
        }
        // Those who bring different upstream credentials are different callers, even under one token.
        for (name, value) in self.caller_headers.iter().filter_map(|name| Some((name, headers.get(name)?))) {
            let parts = [identity.key.as_bytes(), name.as_ref(), value.as_bytes()];
            identity.key = format!("header:{}", base64_simd::URL_SAFE_NO_PAD.encode_to_string(digest(&parts)));
            identity.headers.insert(name, value.clone());
        }
        Ok(Caller(Some(Arc::new(Identity { group, ..identity }))))
    }

    async fn identify(&self, headers: &HeaderMap, prefix: &str) -> Result<Identity, Denial> {
        let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or(Denial::Missing)?;
        let (token, hash) = (token.trim(), digest(&[token.trim().as_bytes()]));
        // Every token is compared, by its hash and to the last byte, so that the time taken tells nothing.
        let is_given = |known: [u8; 32]| known.ct_eq(&hash).into();
        let matches: Vec<_> = self.tokens.iter().filter(|(_, known)| known.hash().is_ok_and(is_given)).collect();
        if let Some((name, known)) = matches.first() {
            let (subject, scopes, key) = (Some(name.clone()), known.scopes.clone(), format!("token:{name}"));
            return Ok(Identity { subject, scopes, quota: Some(key.clone()), key, ..Identity::default() });
        }
        #[cfg(feature = "jwt")]
        if let Some(issuer) = &self.issuer {
            return Box::pin(issuer.identify(token, &hash, prefix)).await;
        }
        let _ = (token, prefix);
        Err(Denial::Invalid("The token is not known"))
    }
}
