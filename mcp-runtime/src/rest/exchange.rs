//! Gets one answer from the upstream: credentials, retries and redirects.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use http::{HeaderMap, Method, StatusCode};
use url::Url;

use super::auth::{Credential, Resolved};
use super::failure::NOT_THE_ARGUMENTS;
use super::incoming::{Failure, FailureKind, Reply};
use super::plan::Plan;
use super::reach::same_origin;
use super::redact::{MASK, Redactor};
use super::request::{Request, show};
use super::stream::Relay;
use super::{Auth, Upstream, grant};
use crate::random;
use crate::tool::{Context, ErrorKind, Place, ToolError};

const RETRIES: u32 = 2;
const MAX_REDIRECTS: usize = 8;
/// A longer `Retry-After` is reported: the model can do something else meanwhile.
const LONGEST_WAIT: Duration = Duration::from_secs(15);
const TRACED_BODY: usize = 4000;

/// All the requests of one call.
pub(super) struct Exchange<'a> {
    pub upstream: &'a Upstream,
    pub plan: &'a Plan,
    pub context: &'a Context,
    pub redactor: Redactor,
    /// Whether a write has been accepted, so that what fails afterwards must not invite another.
    pub has_written: bool,
    /// Old APIs send JSON under any type. Where JSON is expected, the type is not believed.
    pub expects_json: bool,
}

pub(super) struct Answer {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

type Sent = Vec<(Arc<Credential>, Arc<Resolved>)>;

impl Answer {
    pub fn header(&self, name: impl http::header::AsHeaderName) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header(RETRY_AFTER)?.trim();
        let until =
            || Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
        value.parse().ok().map(Duration::from_secs).or_else(until)
    }
}

/// This is how a site with a log-in form says that a session has ended.
fn leads_to_log_in(answer: &Answer, sent: &Sent) -> bool {
    let target = || answer.url.join(answer.header(LOCATION)?).ok();
    let is_log_in = |auth: &Auth, target: &Url| match auth {
        Auth::Login(login) => login.post.len() > 1 && target.path().ends_with(&login.post),
        _ => false,
    };
    answer.status.is_redirection()
        && target().is_some_and(|target| sent.iter().any(|(credential, _)| is_log_in(&credential.auth, &target)))
}

impl Upstream {
    /// The credentials that an operation takes: those of the first alternative that is filled, and those of no scheme.
    pub(super) fn credentials_for<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = &'a Arc<Credential>> {
        let credentials = &plan.credentials;
        let is_filled =
            |scheme: &String| credentials.iter().any(|credential| credential.scheme.as_ref() == Some(scheme));
        let alternatives = plan.endpoint.security.as_deref();
        let chosen = alternatives
            .and_then(|all| all.iter().find(|schemes| !schemes.is_empty() && schemes.iter().all(is_filled)));
        let may_be_sent = plan.base.as_ref().is_ok_and(|base| self.gets_credentials(base));
        credentials.iter().filter(move |credential| {
            may_be_sent
                && match (&credential.scheme, chosen, alternatives) {
                    (Some(scheme), Some(chosen), _) => chosen.contains(scheme),
                    (Some(scheme), None, Some(all)) => all.iter().flatten().any(|named| named == scheme),
                    _ => true,
                }
        })
    }

    /// `request` as it would be sent, with its credentials masked. Needs none of their values.
    pub(super) fn masked(&self, plan: &Plan, mut request: Request) -> Request {
        for credential in self.credentials_for(plan) {
            let (place, name, prefix) = credential.auth.target();
            let plain =
                Some(credential).filter(|each| !each.is_secret).and_then(|each| each.resolve(&Default::default()).ok());
            request.configure(
                place,
                name,
                &plain.map_or_else(|| format!("{prefix}{MASK}"), |plain| plain.value.clone()),
            );
        }
        request
    }
}

impl<'a> Exchange<'a> {
    pub fn new(upstream: &'a Upstream, plan: &'a Plan, context: &'a Context) -> Self {
        // A reply may also echo a credential that went with another operation.
        let known = plan.credentials.iter().filter(|credential| credential.is_secret && !credential.is_granted());
        let redactor = Redactor(
            known
                .filter_map(|each| Some(Arc::clone(&each.resolve(context.caller()).ok()?.needles)))
                .chain(plan.masks.clone())
                .collect(),
        );
        let endpoint = &plan.endpoint;
        let expects_json = endpoint.envelope.is_some()
            || upstream.config.envelope.is_some()
            || endpoint.reply_type.is_some()
            || endpoint.paging.is_some()
            || endpoint.poll.is_some()
            || !endpoint.fields.is_empty();
        Self { upstream, plan, context, redactor, has_written: false, expects_json }
    }

    /// The answer to the tool's own request, if it is a success.
    pub async fn perform(&mut self, request: &Request) -> Result<Answer, ToolError> {
        let mut request = Cow::Borrowed(request);
        let key_header = self.plan.endpoint.idempotency_key.as_deref();
        if let Some(header) = key_header.filter(|header| !request.headers.contains_key(*header)) {
            request.to_mut().stamp(Place::Header, header, &random::id());
        }
        let has_key = key_header.is_some() || request.headers.get("idempotency-key").is_some_and(|key| !key.is_empty());
        let is_repeatable = self.plan.is_read_only || self.plan.tool.hints.idempotent == Some(true) || has_key;
        let answer = self.follow(request, !self.plan.is_read_only, is_repeatable).await?;
        self.has_written = !self.plan.is_read_only;
        Ok(answer)
    }

    /// Reads a URL that the upstream has named: a next page, or a job's status.
    pub async fn read(&mut self, url: Url, like: &Request) -> Result<Answer, ToolError> {
        let request = self.leading_to(url, like.clone(), true).map_err(|problem| self.failed(None, &problem, ""))?;
        self.follow(Cow::Owned(request), false, true).await
    }

    fn is_home(&self, url: &Url) -> bool {
        self.plan.base.as_ref().is_ok_and(|base| same_origin(base, url))
    }

    /// Only the body and what describes it go to another origin.
    fn leading_to(&self, url: Url, mut request: Request, becomes_read: bool) -> Result<Request, String> {
        if !self.is_home(&url) {
            if !self.upstream.is_listed(&url) || !matches!(url.scheme(), "http" | "https") {
                let origin = url.origin().ascii_serialization();
                return Err(format!(
                    "it points to {origin}, which is another origin (the operator can allow it with --allow-host, or correct the base URL)"
                ));
            }
            let kept = [ACCEPT, CONTENT_TYPE]
                .into_iter()
                .filter_map(|name| Some((name.clone(), request.headers.remove(name)?)));
            request.headers = kept.collect();
        }
        if becomes_read && request.method != Method::HEAD {
            (request.method, request.body) = (Method::GET, None);
            [CONTENT_TYPE, CONTENT_LENGTH].into_iter().for_each(|name| drop(request.headers.remove(name)));
        }
        Ok(Request { url, ..request })
    }

    async fn follow(
        &mut self,
        mut request: Cow<'_, Request>,
        mut is_write: bool,
        mut is_repeatable: bool,
    ) -> Result<Answer, ToolError> {
        for _ in 0..=MAX_REDIRECTS {
            let answer = self.insist(&request, is_write, is_repeatable).await?;
            let status = answer.status.as_u16();
            let target = answer
                .header(LOCATION)
                .filter(|_| matches!(status, 301..=303 | 307 | 308))
                .and_then(|to| answer.url.join(to).ok());
            let Some(target) = target else {
                return if answer.status.is_success() { Ok(answer) } else { Err(self.refused(&answer, is_write)) };
            };
            if status <= 302 && (is_write || !matches!(request.method, Method::GET | Method::HEAD)) {
                let advice = "It was not followed, and may or may not have taken effect: check before calling again.";
                return Err(self.failed(Some(answer.status), &format!("it redirects to {target}"), advice));
            }
            if status == 303 {
                self.has_written |= is_write;
                (is_write, is_repeatable) = (false, true);
            }
            let next = self.leading_to(target, request.into_owned(), status == 303);
            request = Cow::Owned(next.map_err(|problem| self.failed(Some(answer.status), &problem, ""))?);
        }
        Err(self.failed(
            None,
            &format!("it redirects more than {MAX_REDIRECTS} times"),
            "This is the upstream's fault.",
        ))
    }

    /// Tries again where that is safe, and once more with a new token after a 401.
    async fn insist(&mut self, request: &Request, is_write: bool, is_repeatable: bool) -> Result<Answer, ToolError> {
        let (mut retries, mut refused, mut may_have_arrived) = (0, Sent::new(), false);
        loop {
            let (prepared, sent) = self.prepare(request, &refused).await?;
            let mut outcome = self.attempt(prepared, &request.url).await;
            outcome
                .iter_mut()
                .filter(|answer| leads_to_log_in(answer, &sent))
                .for_each(|answer| answer.status = StatusCode::UNAUTHORIZED);
            let wait = match &outcome {
                Ok(answer)
                    if answer.status == StatusCode::UNAUTHORIZED
                        && refused.is_empty()
                        && sent.iter().any(|(each, _)| each.is_granted()) =>
                {
                    refused = sent;
                    continue;
                }
                Ok(answer) if is_repeatable && matches!(answer.status.as_u16(), 429 | 502..=504) => {
                    Some(answer.retry_after().unwrap_or_default())
                }
                Err(Failure { kind: FailureKind::Refused, .. }) => Some(Duration::ZERO),
                Err(Failure { kind: FailureKind::Lost, .. }) => {
                    may_have_arrived = true;
                    is_repeatable.then_some(Duration::ZERO)
                }
                _ => None,
            };
            let jitter = || Duration::from_millis((50 + u64::from(random::bytes::<1>()[0]) / 2) << retries);
            match wait.filter(|wait| retries < RETRIES && *wait <= LONGEST_WAIT).map(|wait| wait + jitter()) {
                Some(wait) if wait + Duration::from_millis(100) < self.context.time_left() => {
                    Box::pin(tokio::time::sleep(wait)).await
                }
                _ => return outcome.map_err(|failure| self.broken(&failure, is_write, may_have_arrived)),
            }
            retries += 1;
        }
    }

    async fn prepare(&mut self, request: &Request, refused: &Sent) -> Result<(Request, Sent), ToolError> {
        let (mut prepared, mut sent) = (request.clone(), Sent::new());
        if self.is_home(&request.url) {
            self.report(|_| format!("==> {}", self.upstream.masked(self.plan, request.clone()).show(TRACED_BODY)));
            for credential in self.upstream.credentials_for(self.plan) {
                let stale = refused.iter().find(|(known, _)| Arc::ptr_eq(known, credential)).map(|(_, value)| value);
                let resolved = match credential.is_granted() {
                    true => Box::pin(grant::obtain(self.upstream, credential, self.context.caller(), stale)).await,
                    false => credential.resolve(self.context.caller()),
                };
                let resolved = resolved.map_err(|error| {
                    let operation = self.plan.operation();
                    let message =
                        format!("{operation} was not sent, for want of a credential: {error}. {NOT_THE_ARGUMENTS}");
                    ToolError::of_kind(ErrorKind::Upstream { status: None }, message)
                })?;
                let (place, name, _) = credential.auth.target();
                prepared.configure(place, name, &resolved.value);
                if !self.redactor.0.iter().any(|known| Arc::ptr_eq(known, &resolved.needles)) {
                    self.redactor.0.push(Arc::clone(&resolved.needles));
                }
                sent.push((Arc::clone(credential), resolved));
            }
            if let Some(traceparent) = &self.context.state().traceparent {
                prepared.stamp(Place::Header, "traceparent", traceparent);
            }
            prepared = self.signed(prepared)?;
        } else {
            self.report(|_| format!("==> {}", request.show(TRACED_BODY)));
        }
        Ok((prepared, sent))
    }

    fn signed(&mut self, request: Request) -> Result<Request, ToolError> {
        let Some(sign) = self.upstream.config.signer.as_ref().filter(|_| self.upstream.gets_credentials(&request.url))
        else {
            return Ok(request);
        };
        let builder = http::Request::builder().method(request.method).uri(request.url.as_str());
        let mut signing = builder.body(request.body.map(Vec::from).unwrap_or_default()).map_err(ToolError::new)?;
        *signing.headers_mut() = request.headers;
        sign(&mut signing)?;
        let (head, body) = signing.into_parts();
        let mut needles = super::redact::Needles::default();
        let secret = head.headers.iter().filter(|(name, value)| {
            value.is_sensitive() || (super::is_secret_name(name.as_str()) && *name != "idempotency-key")
        });
        secret.filter_map(|(_, value)| value.to_str().ok()).for_each(|value| needles.add(value));
        self.redactor.0.push(Arc::new(needles));
        let url = Url::parse(&head.uri.to_string()).map_err(ToolError::new)?;
        Ok(Request { method: head.method, url, headers: head.headers, body: (!body.is_empty()).then(|| body.into()) })
    }

    /// For the operator's trace, and for a caller who has asked to see the exchange.
    fn report(&self, text: impl Fn(bool) -> String) {
        self.upstream.trace(|| self.redactor.message(&text(false)));
        if let Some(exchange) = self.context.state().exchange.as_mut().filter(|exchange| exchange.len() < 40) {
            exchange.push(self.redactor.message(&text(true)));
        }
    }

    async fn attempt(&self, request: Request, url: &Url) -> Result<Answer, Failure> {
        let mut reply: Reply = self.upstream.send(request).await?;
        let body = if reply.status.is_success() {
            let mut relay = Relay::of(reply.header(CONTENT_TYPE));
            let mut watch =
                |so_far: &[u8]| relay.iter_mut().for_each(|relay| relay.report(so_far, self.context, &self.redactor));
            reply.read(self.context.limits().reply_bytes, &mut watch).await?
        } else {
            Box::pin(reply.read_start(64 << 10)).await
        };
        self.report(|is_for_caller| {
            // A caller sees no more of a reply than the tool would give.
            let (endpoint, mut headers) = (&self.plan.endpoint, reply.headers.clone());
            let mut shown = self.redactor.message(&String::from_utf8_lossy(&body));
            if is_for_caller {
                headers = headers.remove(CONTENT_TYPE).map(|kind| (CONTENT_TYPE, kind)).into_iter().collect();
                if !endpoint.fields.is_empty() || endpoint.reply_type.is_some() {
                    shown = format!("({} bytes, of which the tool keeps some fields)", body.len());
                }
            }
            show(&format!("<== {}", reply.status), &headers, shown.as_bytes(), TRACED_BODY)
        });
        Ok(Answer { url: url.clone(), status: reply.status, headers: reply.headers, body })
    }
}
