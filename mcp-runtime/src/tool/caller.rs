use std::sync::Arc;

use super::Tool;
use crate::json::Json;

/// Who makes a call.
#[derive(Clone, Debug, Default)]
pub struct Caller(pub(crate) Option<Arc<Identity>>);

#[derive(Clone, Default)]
pub(crate) struct Identity {
    pub subject: Option<String>,
    pub scopes: Vec<String>,
    pub claims: Json,
    /// The tags of the group whose path the request came to. A tool needs one of them.
    pub group: Option<Arc<[String]>>,
    /// What tasks, stored results and approvals are kept under.
    pub key: String,
    /// What its calls are counted under.
    pub quota: Option<String>,
    /// Only ever sent to the issuer, in exchange for another.
    pub token: Option<String>,
    /// The request's headers that the configuration maps to upstream credentials.
    pub headers: http::HeaderMap,
}

impl Caller {
    /// The name of the caller's token, or a JWT's `sub`. `None` without inbound authentication.
    pub fn subject(&self) -> Option<&str> {
        self.0.as_ref()?.subject.as_deref()
    }

    /// The scopes that the caller was granted.
    pub fn scopes(&self) -> &[String] {
        self.0.as_ref().map_or(&[], |identity| &identity.scopes)
    }

    /// A claim of the caller's JWT.
    pub fn claim(&self, name: &str) -> Option<&Json> {
        self.0.as_ref()?.claims.get(name)
    }

    pub(crate) fn may_use(&self, tool: &Tool) -> bool {
        self.is_in_group(tool) && self.has_scopes_of(tool)
    }

    pub(crate) fn is_in_group(&self, tool: &Tool) -> bool {
        let tags = self.0.as_ref().and_then(|identity| identity.group.as_ref());
        tool.is_built_in
            || tags
                .is_none_or(|tags| tool.tags.iter().any(|tag| tags.iter().any(|each| each.eq_ignore_ascii_case(tag))))
    }

    /// Without inbound authentication there is nobody to tell apart, and so no scope is asked for.
    pub(crate) fn has_scopes_of(&self, tool: &Tool) -> bool {
        self.subject().is_none() || tool.scopes.iter().all(|scope| self.scopes().contains(scope))
    }

    pub(crate) fn quota(&self) -> Option<&str> {
        self.0.as_ref()?.quota.as_deref()
    }

    pub(crate) fn key(&self) -> &str {
        self.0.as_ref().map_or("", |identity| &identity.key)
    }
}

impl std::fmt::Debug for Identity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Identity").field("subject", &self.subject).finish_non_exhaustive()
    }
}
