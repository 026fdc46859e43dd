//! The MCP endpoint. A reply is plain JSON, and becomes an event stream only if something has to precede it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::Body;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt};
use http::header::ACCEPT;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use tokio::sync::mpsc;
use tokio::time::{Instant, Sleep};

use super::{JSON, NeedsScopes, Never, Service, refusal, response, with_header};
use crate::protocol::{Action, Core, Peer, Reply, RpcError, Session, Work};
use crate::tool::Caller;

/// A comment this often keeps proxies and clients from taking a quiet stream for dead.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

impl Service {
    pub(super) async fn mcp(&self, request: Request<Body>, caller: Caller) -> Response<Body> {
        let (head, body) = request.into_parts();
        let Some(session) = Session::of_request(&head.headers) else {
            return refusal(RpcError::new(-32600, 404, "Unknown session: initialize again"));
        };
        let accepts = |kinds: &[&str]| {
            let mut offered =
                head.headers.get_all(ACCEPT).iter().filter_map(|offered| offered.to_str().ok()).peekable();
            offered.peek().is_none() || offered.any(|offered| kinds.iter().any(|kind| offered.contains(kind)))
        };
        let (outbox, notifications) = mpsc::channel(8);
        let peer = Peer { caller, session, outbox, closing: self.closing.subscribe() };
        let streams = || accepts(&["text/event-stream", "*/*"]);
        let action = match head.method {
            Method::POST if !accepts(&["application/json", "text/event-stream", "/*"]) => {
                return refusal(RpcError::new(-32600, 406, "Accept `application/json` and `text/event-stream`"));
            }
            Method::POST => match self.read_json(&head.headers, body).await {
                Ok(bytes) => self.core.receive(&bytes, &peer, Some(&head.headers)),
                Err(error) => return refusal(error),
            },
            Method::GET if Session::check_revision(&head.headers).is_err() => Action::Nothing,
            Method::GET if self.core.can_change() && peer.session.exists() && streams() => {
                let reply = self.core.notify_session(peer).map(|()| None).boxed();
                return self
                    .stream(Some(None), Exchange::new(Work { reply, outlives_connection: false }, notifications));
            }
            method => {
                // A session is only its id, so there is nothing to end. What it has stored can go all the same.
                if method == Method::DELETE {
                    self.core.sessions.forget(&peer);
                }
                return with_header(
                    refusal(RpcError::new(-32600, 405, "Send MCP messages with POST")),
                    "allow",
                    "POST",
                );
            }
        };
        drop(peer);
        let mut exchange = match action {
            Action::Nothing => return Session::check_revision(&head.headers).map_or_else(refusal, |()| accepted()),
            Action::Reply(reply) => return self.whole(reply),
            Action::Greet(reply, session) => return with_header(self.whole(reply), "mcp-session-id", &session.id()),
            Action::Work(work) => Exchange::new(work, notifications),
        };
        loop {
            match exchange.next().await {
                Some(Part::Reply(reply)) => return self.whole(reply),
                Some(Part::Notification(first)) if streams() => return self.stream(Some(Some(first)), exchange),
                Some(Part::KeepAlive) if streams() => return self.stream(Some(None), exchange),
                Some(_) => {}
                None => return self.stream(None, exchange),
            }
        }
    }

    fn whole(&self, reply: Reply) -> Response<Body> {
        self.core.trace("<--", reply.text.as_bytes());
        let mut whole = response(reply.status, JSON, reply.text);
        reply.scopes.into_iter().for_each(|scopes| drop(whole.extensions_mut().insert(NeedsScopes(scopes))));
        if let Some(wait) = reply.retry_after {
            whole = with_header(whole, "retry-after", &wait.as_secs().to_string());
        }
        whole
    }

    /// `first` is what has been taken from the exchange already: a notification or, if empty, a keep-alive.
    fn stream(&self, first: Option<Option<String>>, rest: Exchange) -> Response<Body> {
        let core: Arc<Core> = Arc::clone(&self.core);
        let first = futures_util::stream::iter(first.map(|first| first.map_or(Part::KeepAlive, Part::Notification)));
        let events = first.chain(rest).map(move |part| match part {
            Part::KeepAlive => Ok::<_, Never>(":\n\n".to_owned()),
            Part::Notification(text) | Part::Reply(Reply { text, .. }) => {
                core.trace("<--", text.as_bytes());
                Ok(format!("event: message\ndata: {text}\n\n"))
            }
        });
        let stream = response(200, HeaderValue::from_static("text/event-stream"), Body::from_stream(events));
        with_header(with_header(stream, "cache-control", "no-cache"), "x-accel-buffering", "no")
    }
}

fn accepted() -> Response<Body> {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = StatusCode::ACCEPTED;
    response
}

enum Part {
    Notification(String),
    KeepAlive,
    Reply(Reply),
}

/// All that goes back for one request, in order. Dropping it cancels the work, where the revision says so.
struct Exchange {
    work: Option<BoxFuture<'static, Option<Reply>>>,
    outlives_connection: bool,
    reply: Option<Reply>,
    notifications: mpsc::Receiver<String>,
    keep_alive: Option<Pin<Box<Sleep>>>,
}

impl Exchange {
    fn new(work: Work, notifications: mpsc::Receiver<String>) -> Self {
        Self {
            work: Some(work.reply),
            outlives_connection: work.outlives_connection,
            reply: None,
            notifications,
            keep_alive: None,
        }
    }
}

impl Stream for Exchange {
    type Item = Part;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Part>> {
        if let Some(Poll::Ready(reply)) = self.work.as_mut().map(|work| work.as_mut().poll(task)) {
            (self.work, self.reply) = (None, reply);
        }
        if self.work.is_none() {
            return Poll::Ready(
                self.notifications
                    .try_recv()
                    .ok()
                    .map(Part::Notification)
                    .or_else(|| self.reply.take().map(Part::Reply)),
            );
        }
        if let Poll::Ready(Some(notification)) = self.notifications.poll_recv(task) {
            return Poll::Ready(Some(Part::Notification(notification)));
        }
        let timer = self.keep_alive.get_or_insert_with(|| Box::pin(tokio::time::sleep(KEEP_ALIVE)));
        std::task::ready!(timer.as_mut().poll(task));
        timer.as_mut().reset(Instant::now() + KEEP_ALIVE);
        Poll::Ready(Some(Part::KeepAlive))
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Some(work) = self.work.take().filter(|_| self.outlives_connection)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(work);
        }
    }
}
