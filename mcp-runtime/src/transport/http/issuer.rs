//! The JWTs of an OAuth 2.1 issuer, checked with its published keys.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, get_current_timestamp};
use tokio::time::Instant;
use url::Url;

use super::access::Denial;
use crate::address::is_loopback;
use crate::expiring::Expiring;
use crate::json::Json;
use crate::text::note;
use crate::tool::Identity;
use crate::{Error, Upstream, lock};

/// A key that the issuer has withdrawn is trusted for at most this long, and a checked token for a minute more.
const KEY_LIFE: Duration = Duration::from_secs(300);
const CHECK_LIFE: u64 = 60;
/// Tokens with unknown keys cannot make the server ask more often than this.
const LEAST_PAUSE: Duration = Duration::from_secs(2);

/// An OAuth 2.1 authorization server whose JWT access tokens let callers in.
#[derive(Clone)]
pub struct Issuer {
    pub(super) url: String,
    pub(super) audiences: Vec<String>,
    /// Each is good only below its own path.
    pub(super) group_audiences: Vec<(String, String)>,
    keys_url: Option<String>,
    state: Arc<State>,
}

struct State {
    keys: Mutex<Keys>,
    fetching: Arc<tokio::sync::Mutex<()>>,
    checked: Mutex<Expiring<(u64, Identity)>>,
}

#[derive(Clone, Default)]
struct Keys {
    by_id: Arc<[(Option<String>, DecodingKey)]>,
    asked: Option<Instant>,
    has_failed: bool,
}

fn secure(url: &str) -> Result<Url, Error> {
    let parsed = Url::parse(url)
        .ok()
        .filter(|url| url.scheme() == "https" || (url.scheme() == "http" && url.host_str().is_some_and(is_loopback)));
    parsed.ok_or_else(|| Error::new(format!("`{url}` is no https URL, so keys from it could be forged")))
}

async fn fetch(url: &str) -> Result<Json, Error> {
    let upstream = Upstream::new(&secure(url)?.origin().ascii_serialization())?;
    let (_, body) = upstream.download(url, 1 << 20, Duration::from_secs(5)).await.map_err(|error| error.at(url))?;
    String::from_utf8_lossy(&body).parse().map_err(|error| Error::new(error).at(url))
}

impl Issuer {
    /// `url` is the `iss` of its tokens, exactly. Its keys are found through its metadata.
    pub fn new(url: &str) -> Result<Self, Error> {
        secure(url)?;
        let checked = Mutex::new(Expiring::with_capacity(8 << 20));
        let state = Arc::new(State { keys: Mutex::default(), fetching: Arc::default(), checked });
        Ok(Self { url: url.into(), audiences: Vec::new(), group_audiences: Vec::new(), keys_url: None, state })
    }

    /// The `aud` that a token must have. Default: the server's public URL, with `/mcp`.
    pub fn audience(mut self, audience: impl Into<String>) -> Self {
        self.audiences.push(audience.into());
        self
    }

    /// Where its JWKS is, if it publishes no metadata.
    pub fn keys_url(self, url: &str) -> Result<Self, Error> {
        Ok(Self { keys_url: Some(secure(url)?.into()), ..self })
    }

    /// So that a reload does not lock everyone out while the issuer is away.
    pub(super) fn take_keys_of(&self, earlier: &Self) {
        if (&self.url, &self.keys_url) == (&earlier.url, &earlier.keys_url) {
            let keys = lock(&earlier.state.keys).clone();
            *lock(&self.state.keys) = keys;
        }
    }

    /// `prefix` is the path of the group that the request has come to, or empty.
    pub(super) async fn identify(&self, token: &str, hash: &[u8], prefix: &str) -> Result<Identity, Denial> {
        let key = base64_simd::STANDARD.encode_to_string(hash);
        let known = lock(&self.state.checked).get(&key).map(|(checked, _)| checked.clone());
        let (expires, identity) = match known {
            Some(checked) => checked,
            None => {
                let checked = self.check(token).await?;
                lock(&self.state.checked).insert(
                    key,
                    checked.clone(),
                    4 * token.len(),
                    Duration::from_secs(CHECK_LIFE),
                );
                checked
            }
        };
        let of_group = self.group_audiences.iter().filter(|(path, _)| path == prefix).map(|(_, audience)| audience);
        let meant_for =
            || std::iter::once(&identity.claims["aud"]).chain(identity.claims["aud"].items()).filter_map(Json::as_str);
        if !self.audiences.iter().chain(of_group).any(|audience| meant_for().any(|meant| meant == audience)) {
            return Err(Denial::Invalid("The token is for another audience"));
        }
        if expires > get_current_timestamp() { Ok(identity) } else { Err(Denial::Invalid("The token has expired")) }
    }

    async fn check(&self, token: &str) -> Result<(u64, Identity), Denial> {
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| Denial::Invalid("The token is not a signed JWT"))?;
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[&self.url]);

        // The leeway is for an issuer whose clock is ahead. Audience and expiry are checked for each request.
        (validation.validate_nbf, validation.validate_aud, validation.leeway) = (true, false, 30);

        let (keys, mut outcome) = (self.keys(header.kid.as_deref()).await?, Err(ErrorKind::InvalidSignature));
        for (_, key) in keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid) {
            if matches!(outcome, Err(ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm)) {
                outcome = jsonwebtoken::decode::<Json>(token, key, &validation).map_err(|error| error.into_kind());
            }
        }
        let claims = outcome.map(|token| token.claims).map_err(|kind| {
            Denial::Invalid(match kind {
                ErrorKind::ExpiredSignature => "The token has expired",
                ErrorKind::ImmatureSignature => "The token is not valid yet",

                ErrorKind::InvalidIssuer => "The token is from another issuer",
                ErrorKind::MissingRequiredClaim(_) => "The token lacks exp, iss or aud",
                _ => "The token is not signed with a key of the issuer",
            })
        })?;
        let subject = ["sub", "client_id", "azp"]
            .iter()
            .find_map(|claim| claims[*claim].as_str().filter(|name| !name.is_empty()));
        let subject = subject.ok_or(Denial::Invalid("The token names no subject"))?.to_owned();
        let granted =
            ["scope", "scp"].iter().flat_map(|claim| std::iter::once(&claims[*claim]).chain(claims[*claim].items()));
        let scopes = granted.filter_map(Json::as_str).flat_map(str::split_whitespace).map(String::from).collect();
        // What one application has stored for a person is not for another to read.
        let client = Json::from(claims.get("client_id").or(claims.get("azp")).cloned());
        let (expires, quota) = (claims["exp"].as_f64().unwrap_or_default() as u64, format!("jwt:{subject}"));
        let key = format!("{client}{quota}");
        Ok((
            expires,
            Identity {
                subject: Some(subject),
                scopes,
                key,
                quota: Some(quota),
                token: Some(token.into()),
                claims,
                ..Identity::default()
            },
        ))
    }

    /// The last good keys stay in use while the issuer is away.
    async fn keys(&self, wanted: Option<&str>) -> Result<Arc<[(Option<String>, DecodingKey)]>, Denial> {
        let has_wanted = |keys: &Keys| keys.by_id.iter().any(|(id, _)| wanted.is_none() || id.as_deref() == wanted);
        let is_older = |keys: &Keys, age: Duration| keys.asked.is_none_or(|asked| asked.elapsed() > age);
        let keys = lock(&self.state.keys).clone();
        if has_wanted(&keys) && !is_older(&keys, KEY_LIFE) {
            return Ok(keys.by_id);
        }
        let turn = Arc::clone(&self.state.fetching).lock_owned().await;
        if is_older(&lock(&self.state.keys), LEAST_PAUSE) {
            let issuer = self.clone();
            // It goes on if the client leaves, or leaving would be a way to ask without a pause.
            let _ = tokio::spawn(async move {
                let fetched = issuer
                    .fetch_keys()
                    .await
                    .map_err(|error| note(format_args!("warning: no keys from the issuer: {error}")));
                let mut keys = lock(&issuer.state.keys);
                *keys = Keys {
                    has_failed: fetched.is_err(),
                    by_id: fetched.unwrap_or_else(|()| Arc::clone(&keys.by_id)),
                    asked: Some(Instant::now()),
                };
                drop(turn);
            })
            .await;
        }
        let keys = lock(&self.state.keys).clone();
        if keys.has_failed && !has_wanted(&keys) { Err(Denial::NoKeys) } else { Ok(keys.by_id) }
    }

    async fn fetch_keys(&self) -> Result<Arc<[(Option<String>, DecodingKey)]>, Error> {
        let url = match &self.keys_url {
            Some(url) => url.clone(),
            None => self.discover().await?,
        };
        let usable = |key: &Json| {
            let decoding = DecodingKey::from_jwk(&key.deserialize::<Jwk>().ok()?).ok()?;
            let signs = key["use"].as_str().is_none_or(|purpose| purpose == "sig")
                && decoding.family() != AlgorithmFamily::Hmac;
            signs.then(|| (key["kid"].as_str().map(String::from), decoding))
        };
        Ok(fetch(&url).await?["keys"].items().iter().filter_map(usable).collect())
    }

    async fn discover(&self) -> Result<String, Error> {
        let url = secure(&self.url)?;
        let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let metadata = match fetch(&format!("{origin}{path}/.well-known/openid-configuration")).await {
            Ok(metadata) => metadata,
            Err(_) => fetch(&format!("{origin}/.well-known/oauth-authorization-server{path}")).await?,
        };
        if metadata["issuer"].as_str() != Some(&self.url) {
            return Err(Error::new(format!("it calls itself {}: configure it by exactly that", metadata["issuer"])));
        }
        metadata["jwks_uri"]
            .as_str()
            .map(String::from)
            .ok_or_else(|| Error::new("its metadata has no `jwks_uri`: give --keys-url"))
    }
}
