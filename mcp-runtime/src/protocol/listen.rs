//! Change notifications: on a `subscriptions/listen` request, or on a session's own stream before that existed.

use std::sync::Arc;

use tokio::sync::broadcast::{Receiver, error::RecvError};
use tokio::sync::oneshot;

use super::dispatch::Request;
use super::lookup::resource_at;
use super::message::outgoing;
use super::session::{Preferences, RequestKey};
use super::{Action, Core, Liveness, Peer, Reply, RpcError, tasks};
use crate::json::{Json, ObjectWriter, Raw};
use crate::lock;
use crate::policy::Change;

const LISTS: [(&str, Change); 3] = [
    ("toolsListChanged", Change::Tools),
    ("promptsListChanged", Change::Prompts),
    ("resourcesListChanged", Change::Resources),
];

impl Core {
    pub(super) fn listen(self: &Arc<Self>, request: &Request<'_>) -> Result<Action, RpcError> {
        let filter = request.params.get("notifications").filter(|filter| filter.is_object());
        let filter = filter.ok_or_else(|| RpcError::invalid_params("`notifications` must be given, as an object"))?;
        if filter.get("taskIds").is_some() && !request.era.client.tasks {
            return Err(tasks::unsupported().into());
        }
        let is_wanted = |key: &str| self.can_change() && filter.get(key).is_some_and(|flag| flag.text() == "true");
        let lists: Vec<_> = LISTS.into_iter().filter(|(key, _)| is_wanted(key)).collect();
        let (registry, mut resources) = (self.shelf.current(), Preferences::default());
        for uri in filter.get("resourceSubscriptions").into_iter().flat_map(Raw::items).filter_map(Raw::as_str) {
            if self.liveness == Liveness::Live
                && resource_at(&registry, &uri, &request.peer.caller, request.era.revision).is_ok()
            {
                resources.subscribe(uri.into_owned())?;
            }
        }
        let (peer, changes, revision) = (request.peer.clone(), self.shelf.changes.subscribe(), request.era.revision);
        Ok(self.work(request, |core, id| async move {
            let _stream = core.policy.open_stream(&peer.caller)?;
            let tag = |meta: &mut ObjectWriter<'_>| _ = meta.raw("io.modelcontextprotocol/subscriptionId", &id);
            let acknowledgement = outgoing(None, "notifications/subscriptions/acknowledged", |params| {
                tag(&mut params.object("_meta"));
                let mut agreed = params.object("notifications");
                lists.iter().for_each(|(key, _)| _ = agreed.raw(key, "true"));
                if !resources.subscriptions.is_empty() {
                    agreed.json("resourceSubscriptions", &resources.subscriptions.iter().collect::<Json>());
                }
            });
            let _ = peer.outbox.send(acknowledgement).await;
            let wanted = || {
                lists
                    .iter()
                    .map(|(_, change)| change.clone())
                    .chain(resources.subscriptions.iter().cloned().map(Change::Resource))
                    .collect()
            };
            relay(changes, &peer, wanted, |params| tag(&mut params.object("_meta"))).await;
            let cancelled = outgoing(None, "notifications/cancelled", |params| _ = params.raw("requestId", &id));
            let _ = peer.outbox.send(cancelled).await;
            Ok(Reply::result(&id, |result| core.stamp(result, revision, "complete", Some(&tag))))
        }))
    }

    pub(super) fn subscribe(&self, is_on: bool, request: &Request<'_>) -> Result<Reply, RpcError> {
        let uri = request.params.text("uri")?;
        if is_on {
            resource_at(&self.shelf.current(), &uri, &request.peer.caller, request.era.revision)?;
            self.sessions.preferences(request.peer, |preferences| preferences.subscribe(uri.into_owned()))?;
        } else {
            self.sessions.preferences(request.peer, |preferences| preferences.subscriptions.remove(&*uri));
        }
        Ok(self.result(request, |_| {}))
    }

    /// Sends a session of the handshake era its notifications, until it goes or opens another stream.
    pub fn notify_session(self: &Arc<Self>, peer: Peer) -> impl Future<Output = ()> + use<> {
        let (core, changes) = (Arc::clone(self), self.shelf.changes.subscribe());
        let (key, (current, replaced)) = (peer.request_key(""), oneshot::channel());
        lock(&self.sessions.streams).insert(key.clone(), current);
        let mut stream = SessionStream { core: Arc::clone(self), key, replaced };
        async move {
            let Ok(_stream) = core.policy.open_stream(&peer.caller) else { return };
            let wanted = || {
                let resources = core.sessions.preferences(&peer, |preferences| preferences.subscriptions.clone());
                LISTS.into_iter().map(|(_, change)| change).chain(resources.into_iter().map(Change::Resource)).collect()
            };
            tokio::select! {
                biased;
                () = stream.replaced() => {}
                () = relay(changes, &peer, wanted, |_| {}) => {}
            }
        }
    }
}

struct SessionStream {
    core: Arc<Core>,
    key: RequestKey,
    replaced: oneshot::Receiver<()>,
}

impl SessionStream {
    async fn replaced(&mut self) {
        let _ = (&mut self.replaced).await;
    }
}

impl Drop for SessionStream {
    fn drop(&mut self) {
        self.replaced.close();
        let mut streams = lock(&self.core.sessions.streams);
        if streams.get(&self.key).is_some_and(oneshot::Sender::is_closed) {
            streams.remove(&self.key);
        }
    }
}

async fn relay(
    mut changes: Receiver<Change>,
    peer: &Peer,
    wanted: impl Fn() -> Vec<Change>,
    tag: impl Fn(&mut ObjectWriter<'_>),
) {
    loop {
        let received = tokio::select! {
            biased;
            received = changes.recv() => received,
            () = peer.closed() => return,
            // Looking at what is wanted keeps a session's subscriptions from expiring while it listens.
            () = tokio::time::sleep(std::time::Duration::from_secs(600)) => {
                wanted();
                continue;
            }
        };
        let due: Vec<Change> = match received {
            Ok(change) => wanted().into_iter().filter(|wanted| *wanted == change).collect(),
            // A client that has missed some is told that everything may have changed.
            Err(RecvError::Lagged(_)) => wanted(),
            Err(RecvError::Closed) => return,
        };
        for change in due {
            let (method, uri) = match &change {
                Change::Tools => ("notifications/tools/list_changed", None),
                Change::Prompts => ("notifications/prompts/list_changed", None),
                Change::Resources => ("notifications/resources/list_changed", None),
                Change::Resource(uri) => ("notifications/resources/updated", Some(uri.as_str())),
            };
            let _ = peer.outbox.send(outgoing(None, method, |params| tag(params.optional_string("uri", uri)))).await;
        }
    }
}
