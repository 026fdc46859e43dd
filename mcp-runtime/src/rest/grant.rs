//! Credentials that are fetched: OAuth 2 tokens and log-in sessions. They are kept until they expire or are refused.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::header::SET_COOKIE;
use http::{HeaderMap, Method};
use tokio::time::Instant;

use super::auth::{Credential, Resolved};
use super::redact::{Needles, Redactor};
use super::request::Request;
use super::{Auth, Login, OAuth, Secret, Upstream, is_secret_name, plan, style};
use crate::digest::digest;
use crate::expiring::Expiring;
use crate::json::{Json, Object};
use crate::text::{note, shorten};
use crate::tool::{Caller, Place};
use crate::{Error, lock};

const PATIENCE: Duration = Duration::from_secs(30);
/// How long a failure is given to those who waited behind it, so that they do not each try the same again.
const FAILURE_LIFE: Duration = Duration::from_secs(1);
const MAX_REPLY: usize = 1 << 20;

type Obtained = Result<Arc<Resolved>, Error>;
type Slot = Arc<tokio::sync::Mutex<Grant>>;

/// One for the server, or with token exchange one for each token that a caller presents.
pub(super) struct Grants {
    own: Slot,
    of_callers: Mutex<Expiring<Slot>>,
}

#[derive(Default)]
struct Grant {
    current: Option<(Obtained, Option<Instant>)>,
    /// The configured refresh token, and the one that the issuer has replaced it with.
    rotated: Option<(String, String)>,
}

impl Default for Grants {
    fn default() -> Self {
        Self { own: Slot::default(), of_callers: Mutex::new(Expiring::with_capacity(16 << 20)) }
    }
}

impl Grants {
    fn slot(&self, subject_token: Option<&str>) -> Slot {
        let Some(token) = subject_token else { return Arc::clone(&self.own) };
        let (key, mut slots) =
            (base64_simd::STANDARD.encode_to_string(digest(&[token.as_bytes()])), lock(&self.of_callers));
        slots.get(&key).map(|(slot, _)| Arc::clone(slot)).unwrap_or_else(|| {
            let slot = Slot::default();
            slots.insert(key, Arc::clone(&slot), 4096, Duration::from_secs(3600));
            slot
        })
    }
}

/// A valid value other than the one that was `refused`. Only one request for it is under way at a time.
pub(super) async fn obtain(
    upstream: &Upstream,
    credential: &Arc<Credential>,
    caller: &Caller,
    refused: Option<&Arc<Resolved>>,
) -> Result<Arc<Resolved>, Error> {
    let no_token = || Error::new("this API acts as the caller, who must come with a token of the issuer");
    let subject_token = match credential.auth {
        Auth::Exchange(_) => Some(caller.0.as_ref().and_then(|identity| identity.token.clone()).ok_or_else(no_token)?),
        _ => None,
    };
    let mut grant = credential.grants.slot(subject_token.as_deref()).lock_owned().await;
    if let Some((current, expires)) = &grant.current
        && expires.is_none_or(|expires| expires > Instant::now())
        && !matches!((current, refused), (Ok(current), Some(refused)) if Arc::ptr_eq(current, refused))
    {
        return current.clone();
    }
    let (upstream, credential) = (upstream.clone(), Arc::clone(credential));
    // It goes on if the call is cancelled: an issuer may already have replaced the refresh token.
    let fetching = tokio::spawn(async move {
        let mut fetch = Fetch { upstream: &upstream, credential: &credential, secrets: Vec::new() };
        let fetched = tokio::time::timeout(PATIENCE, fetch.run(&mut grant.rotated, subject_token)).await;
        let (value, life) = match fetched.unwrap_or_else(|_| Err(Error::new("getting a token took too long"))) {
            Ok((value, life)) => (Ok(value), life.map(|life| life - (life / 10).min(Duration::from_secs(30)))),
            Err(error) => (Err(error), Some(FAILURE_LIFE)),
        };
        grant.current = Some((value.clone(), life.and_then(|life| Instant::now().checked_add(life))));
        value
    });
    fetching.await.map_err(Error::new)?
}

struct Fetch<'a> {
    upstream: &'a Upstream,
    credential: &'a Credential,
    secrets: Vec<String>,
}

impl Fetch<'_> {
    async fn run(
        &mut self,
        rotated: &mut Option<(String, String)>,
        subject_token: Option<String>,
    ) -> Result<(Arc<Resolved>, Option<Duration>), Error> {
        let (value, life) = match &self.credential.auth {
            Auth::Login(login) => (self.log_in(login).await?, None),
            Auth::Oauth(client) | Auth::Exchange(client) => self.token(client, rotated, subject_token).await?,
            _ => return Err(Error::new("this credential is not fetched")),
        };
        Ok((self.credential.resolved(&value, self.needles())?, life))
    }

    fn needles(&self) -> Needles {
        let mut needles = Needles::default();
        self.secrets.iter().for_each(|secret| needles.add(secret));
        needles
    }

    /// What a message may quote of a reply.
    fn quoted(&self, reply: &str) -> String {
        shorten(&Redactor(vec![Arc::new(self.needles())]).message(reply), 300).into_owned()
    }

    async fn token(
        &mut self,
        client: &OAuth,
        rotated: &mut Option<(String, String)>,
        subject_token: Option<String>,
    ) -> Result<(String, Option<Duration>), Error> {
        let configured = client.refresh_token.as_ref().map(Secret::reveal).transpose()?;
        let refresh_token = rotated
            .clone()
            .filter(|(first, _)| Some(first) == configured.as_ref())
            .map(|(_, latest)| latest)
            .or(configured.clone());
        let secret = client.client_secret.as_ref().map(Secret::reveal).transpose()?;
        let mut fields: Vec<(&str, &str)> = match (&subject_token, &refresh_token) {
            (Some(token), _) => vec![
                ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                ("subject_token", token),
                ("subject_token_type", "urn:ietf:params:oauth:token-type:access_token"),
            ],
            (_, Some(token)) => vec![("grant_type", "refresh_token"), ("refresh_token", token)],
            _ => vec![("grant_type", "client_credentials")],
        };
        let scope = client.scopes.join(" ");
        fields.extend(Some(("scope", scope.as_str())).filter(|_| !scope.is_empty()));
        let params =
            client.params.iter().map(|(name, value)| Ok((name.as_str(), Secret::from(value.as_str()).reveal()?)));
        let params: Vec<_> = params.collect::<Result<_, Error>>()?;
        fields.extend(params.iter().map(|(name, value)| (*name, value.as_str())));

        let client_id = Secret::from(client.client_id.as_str()).reveal()?;
        let mut request = Request::new(Method::POST, client.url()?);
        self.secrets.extend(
            request.url.query_pairs().filter(|(name, _)| is_secret_name(name)).map(|(_, value)| value.into_owned()),
        );
        match secret.as_deref().filter(|_| !client.secret_in_body) {
            Some(secret) => {
                let basic = base64_simd::STANDARD.encode_to_string(format!(
                    "{}:{}",
                    style::encode(&client_id),
                    style::encode(secret)
                ));
                request.stamp(Place::Header, "Authorization", &format!("Basic {basic}"));
                self.secrets.push(basic);
            }
            None => fields.extend(
                [("client_id", client_id.as_str())]
                    .into_iter()
                    .chain(secret.as_deref().map(|secret| ("client_secret", secret))),
            ),
        }
        set_form(&mut request, fields);
        self.secrets.extend([secret, refresh_token, subject_token].into_iter().flatten());

        let (_, reply) = self.post(request, "the token endpoint").await?;
        if let (Some(first), Some(latest)) = (configured, reply["refresh_token"].as_str()) {
            if let Some(Err(error)) =
                client.refresh_token.as_ref().filter(|_| latest != first).map(|kept| kept.replace(latest))
            {
                note(format_args!(
                    "warning: the issuer has replaced the refresh token, and a restart will lose the new one: {error}"
                ));
            }
            *rotated = Some((first, latest.into()));
        }
        let token = reply["access_token"].as_str().ok_or_else(|| {
            Error::new(format!(
                "the token endpoint gave no `access_token`; its `error` is {}",
                self.quoted(&reply["error"].to_text())
            ))
        })?;
        let life =
            reply["expires_in"].to_plain().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok((token.into(), life))
    }

    async fn log_in(&mut self, login: &Login) -> Result<String, Error> {
        let url = plan::join(&self.upstream.base_for(&Default::default())?, &login.post, "").map_err(Error::new)?;
        let mut request = Request::new(Method::POST, url);
        let mut fields = Vec::new();
        for (name, secret) in login.json.iter().chain(&login.form) {
            let value = secret.reveal()?;
            self.secrets.extend(
                Some(value.clone()).filter(|_| is_secret_name(name) || name.contains("pw") || name.contains("pass")),
            );
            fields.push((name.as_str(), value));
        }
        if login.form.is_empty() {
            let mut body = Object::new();
            fields.into_iter().for_each(|(name, value)| insert_dotted(&mut body, name, value));
            request.stamp(Place::Header, "Content-Type", "application/json");
            request.body = Some(Json::Object(body).to_text().into());
        } else {
            set_form(&mut request, fields.iter().map(|(name, value)| (*name, value.as_str())).collect());
        }
        for plain in self.upstream.config.credentials.iter().filter(|other| matches!(other.auth, Auth::Header { .. })) {
            request.stamp(Place::Header, plain.auth.target().1, &plain.resolve(&Caller::default())?.value);
        }
        let (headers, reply) = self.post(request, "the log-in").await?;

        let value = match &login.token {
            Some(pointer) => reply.pointer(pointer).and_then(Json::as_str).unwrap_or_default().to_owned(),
            None => cookies_of(&headers),
        };
        let wanted = login.token.as_ref().map_or("cookie".into(), |pointer| format!("token at `{pointer}`"));
        if value.is_empty() {
            Err(Error::new(format!("the log-in gave no {wanted}: check the user and the password")))
        } else {
            Ok(value)
        }
    }

    /// A log-in form often answers with a redirect, which sets the cookie all the same.
    async fn post(&self, request: Request, what: &str) -> Result<(HeaderMap, Json), Error> {
        let failed = |cause: String| Error::new(format!("{what} failed: {cause}"));
        self.upstream.trace(|| {
            format!("==> {} {} (credentials not shown)", request.method, &request.url[..url::Position::AfterPath])
        });
        let mut reply = self.upstream.send(request).await.map_err(|failure| failed(failure.cause))?;
        let body = reply.read(MAX_REPLY, &mut |_| {}).await.map_err(|failure| failed(failure.cause))?;
        let text = String::from_utf8_lossy(&body);
        let is_log_in = matches!(self.credential.auth, Auth::Login(_));
        if !(reply.status.is_success() || (is_log_in && reply.status.is_redirection())) {
            return Err(failed(format!("{} {}", reply.status, self.quoted(&text))));
        }
        Ok((reply.headers, text.parse().unwrap_or_default()))
    }
}

/// As a browser would keep them: the last of each name, unless that one clears it.
fn cookies_of(headers: &HeaderMap) -> String {
    let mut jar = indexmap::IndexMap::new();
    for cookie in headers.get_all(SET_COOKIE).iter().filter_map(|cookie| cookie.to_str().ok()) {
        let mut pairs = cookie.split(';').filter_map(|pair| pair.trim().split_once('='));
        let Some((name, value)) = pairs.next() else { continue };
        let attribute =
            |wanted: &str| pairs.clone().find_map(|(name, value)| name.eq_ignore_ascii_case(wanted).then_some(value));
        let by_age = attribute("max-age").and_then(|seconds| seconds.parse().ok()).map(|seconds: i64| seconds <= 0);
        let end = attribute("expires").and_then(|time| httpdate::parse_http_date(&time.replace('-', " ")).ok());
        let is_over = by_age.unwrap_or_else(|| end.is_some_and(|end| end < std::time::SystemTime::now()));
        jar.insert(name, (!is_over && !value.is_empty()).then(|| format!("{name}={value}")));
    }
    jar.into_values().flatten().collect::<Vec<_>>().join("; ")
}

fn set_form(request: &mut Request, fields: Vec<(&str, &str)>) {
    request.stamp(Place::Header, "Content-Type", "application/x-www-form-urlencoded");
    request.body = Some(url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into());
}

fn insert_dotted(object: &mut Object, name: &str, value: String) {
    let Some((first, rest)) = name.split_once('.') else { return object.insert(name, value) };
    let mut inner = object.get(first).and_then(Json::as_object).cloned().unwrap_or_default();
    insert_dotted(&mut inner, rest, value);
    object.insert(first, inner);
}
