//! Sessions of the handshake era. What the handshake settled is written into the session's id, so an idle session
//! costs no memory and any replica can serve it.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use compact_str::CompactString;
use futures_util::future::AbortHandle;
use http::HeaderMap;
use tokio::sync::oneshot;

use super::{Peer, Revision, RpcError};
use crate::expiring::Expiring;
use crate::json::Json;
use crate::tool::{Capabilities, LogLevel};
use crate::{lock, random};

const IDLE_LIFE: Duration = Duration::from_secs(3600);
const MAX_SUBSCRIPTIONS: usize = 256;
const MAX_URI: usize = 2048;

#[derive(Clone)]
pub(crate) struct Session {
    pub revision: Revision,
    pub client: Capabilities,
    /// Zero if there was no handshake on HTTP.
    number: u128,
    /// A connection keeps its preferences itself, for as long as it lasts.
    own: Option<Arc<Mutex<Preferences>>>,
}

#[derive(Clone, Default)]
pub(super) struct Preferences {
    pub log_level: Option<LogLevel>,
    pub subscriptions: BTreeSet<String>,
}

/// Its session, its caller and its id.
pub(super) type RequestKey = (u128, CompactString, CompactString);

pub(crate) struct Sessions {
    preferences: Mutex<Expiring<Preferences>>,
    pub(super) in_flight: Mutex<foldhash::HashMap<RequestKey, AbortHandle>>,
    /// Dropping a sender ends a session's stream of notifications.
    pub(super) streams: Mutex<HashMap<RequestKey, oneshot::Sender<()>>>,
    /// Questions to clients, by an id that cannot be guessed.
    pub(super) questions: Mutex<HashMap<RequestKey, oneshot::Sender<Result<Json, Json>>>>,
}

impl Session {
    /// For a transport on which one connection is one client.
    pub fn of_connection() -> Self {
        let number = u128::from_le_bytes(random::bytes());
        Self { revision: Revision::V2025_11_25, client: Capabilities::default(), number, own: Some(Arc::default()) }
    }

    /// `None` if the request names a session that no server of this kind has made.
    pub fn of_request(http: &HeaderMap) -> Option<Self> {
        let mut session =
            Self { revision: Revision::V2025_03_26, client: Capabilities::default(), number: 0, own: None };
        let stated =
            http.get(&super::headers::VERSION).and_then(|version| Revision::named(version.to_str().ok()?, true).ok());
        session.revision = stated.unwrap_or(session.revision);
        if let Some(id) = http.get("mcp-session-id").filter(|_| !session.revision.is_stateless()) {
            let mut parts = id.to_str().ok()?.splitn(3, '.');
            let (revision, client, number) = (parts.next()?, parts.next()?, parts.next()?);
            session.revision = Revision::named(revision, true).ok().filter(|revision| !revision.is_stateless())?;
            session.client = Capabilities {
                elicitation: client.contains('e'),
                sampling: client.contains('s'),
                roots: client.contains('r'),
                tasks: false,
            };
            session.number = u128::from_str_radix(number, 16).ok()?;
        }
        Some(session)
    }

    /// For what is no request, and so is not checked as one.
    pub fn check_revision(http: &HeaderMap) -> Result<(), RpcError> {
        http.get(&super::headers::VERSION)
            .map_or(Ok(()), |version| Revision::named(version.to_str().unwrap_or_default(), true).map(drop))
    }

    pub(super) fn settled(&self, revision: Revision, client: Capabilities) -> Self {
        let number = if self.own.is_some() { self.number } else { u128::from_le_bytes(random::bytes()) };
        Self { revision, client, number, own: self.own.clone() }
    }

    pub fn id(&self) -> String {
        let letters = [(self.client.elicitation, 'e'), (self.client.sampling, 's'), (self.client.roots, 'r')];
        let client: String = letters.into_iter().filter_map(|(has, letter)| has.then_some(letter)).collect();
        format!("{}.{client}.{:032x}", self.revision, self.number)
    }

    pub fn exists(&self) -> bool {
        self.number != 0
    }
}

impl Peer {
    pub(super) fn request_key(&self, id: &str) -> RequestKey {
        (self.session.number, self.caller.key().into(), id.into())
    }

    fn preferences_key(&self) -> String {
        format!("{:x}/{}", self.session.number, self.caller.key())
    }
}

impl Default for Sessions {
    fn default() -> Self {
        Self {
            preferences: Mutex::new(Expiring::with_capacity(4 << 20)),
            in_flight: Mutex::default(),
            streams: Mutex::default(),
            questions: Mutex::default(),
        }
    }
}

impl Sessions {
    /// Each use renews them.
    pub(super) fn preferences<T>(&self, peer: &Peer, with: impl FnOnce(&mut Preferences) -> T) -> T {
        if let Some(own) = &peer.session.own {
            return with(&mut lock(own));
        }
        let (key, mut all) = (peer.preferences_key(), lock(&self.preferences));
        let mut preferences = all.remove(&key).unwrap_or_default();
        let result = with(&mut preferences);
        if peer.session.exists() && (preferences.log_level.is_some() || !preferences.subscriptions.is_empty()) {
            let bytes = preferences.subscriptions.iter().map(|uri| uri.len() + 48).sum();
            all.insert(key, preferences, bytes, IDLE_LIFE);
        }
        result
    }

    pub fn forget(&self, peer: &Peer) {
        self.preferences(peer, std::mem::take);
    }
}

impl Preferences {
    pub fn subscribe(&mut self, uri: String) -> Result<(), RpcError> {
        if uri.len() > MAX_URI || (self.subscriptions.len() >= MAX_SUBSCRIPTIONS && !self.subscriptions.contains(&uri))
        {
            let limit =
                format!("The limit is {MAX_SUBSCRIPTIONS} subscriptions, each to a URI of up to {MAX_URI} bytes");
            return Err(RpcError::invalid_params(limit));
        }
        self.subscriptions.insert(uri);
        Ok(())
    }
}
