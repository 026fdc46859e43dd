//! From a request to what answers it. Every path passes the guard, and all but two the check of the token.

use axum::body::Body;
use axum::routing::any;
use http::header::{ACCEPT, ACCESS_CONTROL_REQUEST_HEADERS, HOST, ORIGIN};
use http::{Method, Request, Response};
use indexmap::IndexSet;

use super::access::Denial;
use super::exposure::METADATA_PATH;
use super::{Exposure, JSON, NeedsScopes, Service, guard, plain, refusal, response, with_header};
use crate::catalog::{Catalog, page};
use crate::protocol::RpcError;

impl Service {
    /// A router that serves `/mcp`, with the Host and Origin guard and any inbound authentication on.
    /// Merge it into your own, or nest it.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> axum::Router<S> {
        let metadata = [METADATA_PATH.into(), format!("{METADATA_PATH}/{{*resource}}")];
        let has_issuer = self.exposure().issuer_url().is_some();
        self.router_at(self.in_each_group(&["/mcp"]).into_iter().chain(metadata.into_iter().filter(|_| has_issuer)))
    }

    /// A router for the page at `/`, and for `/capabilities`, `/health` and `/tool/{name}`, behind the same guards.
    pub fn plain_router<S: Clone + Send + Sync + 'static>(&self) -> axum::Router<S> {
        self.router_at(self.in_each_group(&["/", "/capabilities", "/health", "/tool/{name}"]).into_iter())
    }

    fn in_each_group(&self, paths: &[&str]) -> Vec<String> {
        let prefixes = self
            .exposure()
            .groups
            .iter()
            .map(|(name, _)| format!("/{name}"))
            .chain([String::new()])
            .collect::<Vec<_>>();
        prefixes.iter().flat_map(|prefix| paths.iter().map(move |path| format!("{prefix}{path}"))).collect()
    }

    fn router_at<S: Clone + Send + Sync + 'static>(&self, paths: impl Iterator<Item = String>) -> axum::Router<S> {
        paths.fold(axum::Router::new(), |router, path| {
            let service = self.clone();
            router.route(&path, any(move |request: Request<Body>| async move { service.respond(request, false).await }))
        })
    }

    /// `is_exposed`: whether it listens beyond this machine.
    pub(super) async fn respond(&self, request: Request<Body>, is_exposed: bool) -> Response<Body> {
        let has_body = !axum::body::HttpBody::is_end_stream(request.body());
        let answer = self.guard(request, is_exposed).await;
        match answer.status().as_u16() {
            401 => self.core.policy.refused("unauthorized"),
            403 => self.core.policy.refused("forbidden"),
            _ => {}
        }
        // These may leave the body unread, after which the connection cannot be used again.
        let is_early = matches!(answer.status().as_u16(), 401..=415 | 503);
        if has_body && is_early { with_header(answer, "connection", "close") } else { answer }
    }

    async fn guard(&self, request: Request<Body>, is_exposed: bool) -> Response<Body> {
        let exposure = self.exposure();
        if let Err(problem) = exposure.guard.check(&request, is_exposed, exposure.access.is_on()) {
            return refusal(RpcError::new(-32600, 403, problem));
        }
        let Some(origin) = request.headers().get(ORIGIN).filter(|origin| exposure.guard.lists(origin)).cloned() else {
            return self.admit(&exposure, request).await;
        };
        let mut answer =
            match request.headers().get(ACCESS_CONTROL_REQUEST_HEADERS).filter(|_| request.method() == Method::OPTIONS)
            {
                Some(asked) => {
                    let allowed =
                        with_header(response(204, JSON, ""), "access-control-allow-methods", "GET, POST, DELETE");
                    with_header(allowed, "access-control-allow-headers", asked.to_str().unwrap_or_default())
                }
                None => Box::pin(self.admit(&exposure, request)).await,
            };
        answer.headers_mut().insert(http::header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        let answer =
            with_header(answer, "access-control-expose-headers", "mcp-session-id, retry-after, www-authenticate");
        with_header(answer, "vary", "origin")
    }

    async fn admit(&self, exposure: &Exposure, request: Request<Body>) -> Response<Body> {
        let uri = request.uri().clone();
        let (group, prefix, path) = exposure.split(uri.path());
        let is_mcp = matches!(path, "/mcp" | "/mcp/");
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
        if path == "/health" && is_read {
            return self.health();
        }
        if let Some(metadata) =
            path.strip_prefix(METADATA_PATH).and_then(|resource| self.metadata(exposure, resource, &request))
        {
            return metadata;
        }
        let host = request.headers().get(HOST).filter(|_| exposure.access.is_on()).cloned();
        let challenge = |answer: Response<Body>, details: &[(&str, &str)]| {
            exposure.challenge(answer, details, prefix, host.as_ref().and_then(|host| host.to_str().ok()))
        };
        let wants_json = path == "/"
            && request.headers().get(ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"application/json"));
        let caller = match exposure.access.caller(request.headers(), group, prefix).await {
            Ok(caller) => caller,
            Err(denial) => {
                let answer = match path {
                    _ if is_mcp => refusal(denial.error()),
                    "/" if !wants_json => plain::page_of(401, page::LOCKED),
                    _ => plain::failure(&denial.error()),
                };
                return match denial {
                    Denial::Invalid(why) => {
                        challenge(answer, &[("error", "invalid_token"), ("error_description", why)])
                    }
                    Denial::Missing => challenge(answer, &[]),
                    #[cfg(feature = "jwt")]
                    Denial::NoKeys => with_header(answer, "retry-after", "2"),
                };
            }
        };
        let wrong_method =
            |allowed| with_header(plain::failure(&RpcError::new(0, 405, format!("Use {allowed}"))), "allow", allowed);
        let mut answer = match (path, path.strip_prefix("/tool/")) {
            _ if is_mcp => self.mcp(request, caller).await,
            ("/", _) if is_read => self.page(wants_json, caller),
            ("/capabilities", _) if is_read => {
                response(200, JSON, Catalog::of(&self.core, caller).capabilities(exposure.access.is_on()))
            }
            ("/capabilities" | "/health", _) => wrong_method("GET"),
            (_, Some(name)) if request.method() == Method::POST => {
                Box::pin(self.call_plainly(name, request, caller)).await.unwrap_or_else(|error| plain::failure(&error))
            }
            (_, Some(_)) => wrong_method("POST"),
            _ => plain::failure(&RpcError::new(0, 404, "Nothing is here. MCP is served at /mcp")),
        };
        match answer.extensions_mut().remove() {
            Some(NeedsScopes(scopes)) => challenge(answer, &[("error", "insufficient_scope"), ("scope", &scopes)]),
            None => answer,
        }
    }

    fn metadata(&self, exposure: &Exposure, resource: &str, request: &Request<Body>) -> Option<Response<Body>> {
        let group = exposure
            .groups
            .iter()
            .map(|(name, _)| format!("/{name}"))
            .find(|prefix| resource.ends_with(&format!("{prefix}/mcp")));
        let registry = self.core.shelf.current();

        let scopes: IndexSet<&String> = registry.entries().flat_map(|entry| &entry.tool.scopes).collect();
        let metadata =
            exposure.metadata(&group.unwrap_or_default(), guard::authority(request), scopes.into_iter().collect())?;
        Some(response(200, JSON, metadata.to_text()))
    }
}
