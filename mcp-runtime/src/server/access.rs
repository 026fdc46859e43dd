//! Who may reach a server over HTTP, and which of its tools.

use super::Server;
use crate::tool::{Tool, is_tool_name};
use crate::{Error, Token};

/// Whether `tool` is among those that `which` names: `*`, `read`, `write`, or a tag.
fn is_among(tool: &Tool, which: &str) -> bool {
    match which {
        "*" => true,
        "read" | "write" => tool.is_read_only() == (which == "read"),
        tag => tool.tags.iter().any(|own| own.eq_ignore_ascii_case(tag)),
    }
}

impl Server {
    /// Takes requests for `url`'s host, beside those for this machine's own names.
    pub fn public_url(mut self, url: &str) -> Result<Self, Error> {
        self.exposure.add_public_url(url)?;
        Ok(self)
    }

    /// Takes requests from web pages of `origin`, such as `https://app.example`.
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.exposure.guard.origins.push(origin.trim_end_matches('/').into());
        self
    }

    /// Lets it listen beyond this machine without inbound authentication, so that anyone who reaches it may call.
    pub fn no_auth(mut self) -> Self {
        self.exposure.is_open = true;
        self
    }

    /// Lets in whoever has `token`, as the caller `name`. From the first token on, nobody gets in without one.
    pub fn token(mut self, name: impl Into<String>, token: Token) -> Self {
        self.exposure.access.tokens.push((name.into(), token));
        self
    }

    /// Lets in whoever has a JWT of `issuer` that is meant for this server, and nobody without a token.
    #[cfg(feature = "jwt")]
    pub fn issuer(mut self, issuer: crate::Issuer) -> Self {
        self.exposure.access.issuer = Some(issuer);
        self
    }

    /// Makes callers need `scope` to see or call some tools: `*`, `read`, `write`, or those with a tag.
    /// The tools that have the tag must have been added before.
    pub fn require_scope(mut self, which: &str, scope: &str) -> Result<Self, Error> {
        if !["*", "read", "write"].contains(&which) {
            self.check_tag(which)?;
        }
        self.exposure.requires_scopes = true;
        let (which, scope) = (which.to_owned(), scope.to_owned());
        Ok(self.select(move |tool| {
            if is_among(tool, &which) && !tool.scopes.contains(&scope) {
                tool.scopes.push(scope.clone());
            }
            true
        }))
    }

    /// Lets the scope `broad` stand for others too.
    pub fn scope_implies(mut self, broad: &str, others: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.exposure.access.implied.push((broad.into(), others.into_iter().map(Into::into).collect()));
        self
    }

    /// Also serves just the tools with one of `tags` below `/name`, as in `/billing/mcp`.
    /// They must have been added before.
    pub fn group(mut self, name: &str, tags: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, Error> {
        let is_taken = ["mcp", "tool"].contains(&name) || self.exposure.groups.iter().any(|(known, _)| known == name);
        if is_taken || !is_tool_name(name) {
            return Err(Error::new(format!(
                "`{name}` cannot be the path of a group: use another word of letters, digits, `_` or `-`"
            )));
        }
        let tags: Vec<String> = tags.into_iter().map(Into::into).collect();
        tags.iter().try_for_each(|tag| self.check_tag(tag))?;
        self.exposure.groups.push((name.into(), tags.into()));
        Ok(self)
    }

    fn check_tag(&self, tag: &str) -> Result<(), Error> {
        super::check_tag(tag, self.groups.iter().flat_map(|group| &group.tools))
    }
}
