//! Questions in the stateless era: the call ends with them, and the client repeats it with the answers.
//!
//! Earlier answers travel in the request state, which is sealed and bound to the caller, the tool and its arguments.
//! State that has to do with an approval also names a ticket in the store, and so can be used only once.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::dispatch::Request;
use super::{Core, Reply, Revision, RpcError};
use crate::digest::digest;
use crate::json::{Json, Object, Raw};
use crate::policy::{Entry, Section};
use crate::random;
use crate::tool::{APPROVAL_KEY, ToolError};

/// How long a question waits for its answer.
pub(super) const LIFE: Duration = Duration::from_secs(15 * 60);

type Answerer = oneshot::Sender<Result<Json, ToolError>>;

#[derive(Default)]
pub(super) struct Round {
    /// The URI and the arguments as the client wrote them. They are only read if there is a question.
    subject: String,
    answers: Vec<(String, Json)>,
    /// The answers that the function has taken. Only those are carried on.
    used: Vec<(String, Json)>,
    ticket: Option<String>,
    /// Each keeps its function waiting until the call is dropped.
    questions: Vec<(String, Json, Answerer)>,
}

#[derive(Deserialize, Serialize)]
struct State {
    expires: u64,
    answers: Vec<(String, Json)>,
    ticket: Option<String>,
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn refusal() -> RpcError {
    RpcError::invalid_params(
        "Invalid `requestState`: it is altered, expired, already used, or belongs to another call. Call again without it.",
    )
}

async fn issue(core: &Core, ticket: &str) -> Result<(), RpcError> {
    Ok(core.policy.store.put(Section::Approvals, ticket, Bytes::from_static(b"1"), LIFE).await?)
}

impl Round {
    pub fn of(core: &Core, entry: &Entry, uri: &str, request: &Request<'_>) -> Result<Self, RpcError> {
        let (params, client) = (&request.params, request.era.client);
        let is_repeated = params.get("requestState").or(params.get("inputResponses")).is_some();
        if !request.era.revision.is_stateless()
            || !(is_repeated || client.elicitation || client.sampling || client.roots)
        {
            return Ok(Self::default());
        }
        let mut round = Self {
            subject: format!("[{},{}]", Json::from(uri), params.get("arguments").map_or("{}", Raw::text)),
            ..Self::default()
        };
        if let Some(sealed) = params.get("requestState") {
            let opened = sealed
                .as_str()
                .and_then(|sealed| core.sealer.open(&sealed, &round.binding(entry, request.peer.caller.key())));
            let state = opened
                .and_then(|state| serde_json::from_str::<State>(&state).ok())
                .filter(|state| state.expires > now());
            State { answers: round.answers, ticket: round.ticket, .. } = state.ok_or_else(refusal)?;
        }
        for (key, answer) in params.object("inputResponses")?.iter() {
            if answer.as_object().is_none() {
                return Err(RpcError::invalid_params("Each member of `inputResponses` must be an object"));
            }
            if key != APPROVAL_KEY || round.ticket.is_some() {
                round.answers.push((key.into(), answer.clone()));
            }
        }
        Ok(round)
    }

    fn binding(&self, entry: &Entry, caller: &str) -> [u8; 32] {
        let mut subject = Raw::trusted(&self.subject).to_json();
        subject.sort_keys();
        let tool = format!("{:?}/{}", entry.tool.kind, entry.tool.name);
        digest(&[caller.as_bytes(), tool.as_bytes(), subject.to_text().as_bytes()])
    }

    pub fn has_ticket(&self) -> bool {
        self.ticket.is_some()
    }

    pub async fn redeem(&self, core: &Core) -> Result<(), RpcError> {
        let ticket = self.ticket.as_deref().unwrap_or_default();
        core.policy.store.take(Section::Approvals, ticket).await?.map(drop).ok_or_else(refusal)
    }

    /// For a call that was told to try again, and so has not used its approval.
    pub async fn give_back(&self, core: &Core) -> Result<(), RpcError> {
        issue(core, self.ticket.as_deref().unwrap_or_default()).await
    }

    pub fn answer_or_keep(&mut self, key: String, method: &str, params: Json, reply: Answerer) {
        match self.answers.iter().find(|(known, _)| *known == key) {
            Some(answer) => {
                self.used.push(answer.clone());
                let _ = reply.send(Ok(answer.1.clone()));
            }
            None => self.questions.push((key, Json::object([("method", method.into()), ("params", params)]), reply)),
        }
    }

    pub fn has_questions(&self) -> bool {
        !self.questions.is_empty()
    }

    pub async fn ask(&mut self, core: &Core, id: &str, entry: &Entry, caller: &str) -> Result<Reply, RpcError> {
        let requests: Object = self.questions.iter().map(|(key, request, _)| (key, request.clone())).collect();
        let needs_ticket = requests.get(APPROVAL_KEY).is_some() || self.used.iter().any(|(key, _)| key == APPROVAL_KEY);
        let state = State {
            expires: now() + LIFE.as_secs(),
            answers: std::mem::take(&mut self.used),
            ticket: needs_ticket.then(random::id),
        };
        if let Some(ticket) = &state.ticket {
            issue(core, ticket).await?;
        }
        let binding = self.binding(entry, caller);
        let sealed = serde_json::to_string(&state).ok().and_then(|state| core.sealer.seal(state, &binding));
        let sealed = sealed.ok_or_else(|| RpcError::new(-32603, 200, "The request state could not be sealed"))?;
        Ok(Reply::result(id, |result| {
            result.json("inputRequests", &requests.into()).string("requestState", &sealed);
            core.stamp(result, Revision::V2026_07_28, "input_required", None);
        }))
    }
}
