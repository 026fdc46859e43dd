//! What a server has: its capabilities and its lists.

use std::sync::Arc;
use std::time::Duration;

use super::dispatch::Request;
use super::era::TASKS;
use super::{Core, Liveness, Reply, Revision, RpcError};
use crate::json::{Json, ObjectWriter, Raw, push_string};
use crate::policy::Entry;
use crate::tool::Caller;

impl Core {
    pub(super) fn discover(&self, request: &Request<'_>) -> Reply {
        self.result(request, |result| {
            let supported = Revision::supported(request.http.is_some());
            result.list("supportedVersions", supported, |out, revision| push_string(out, revision.as_str()));
            self.write_capabilities(result, request.era.revision);
            self.write_list_life(result, request);
        })
    }

    pub(super) fn write_capabilities(&self, result: &mut ObjectWriter<'_>, revision: Revision) {
        let registry = self.shelf.current();
        let is_live = self.liveness == Liveness::Live;
        let has_tools = !registry.tools.is_empty() || is_live;
        let mut capabilities =
            result.optional_string("instructions", self.instructions.as_deref()).object("capabilities");
        let changes = if self.can_change() { r#"{"listChanged":true}"# } else { "{}" };
        if has_tools {
            capabilities.raw("tools", changes);
        }
        if !registry.resources.is_empty() || is_live {
            capabilities.raw("resources", if is_live { r#"{"listChanged":true,"subscribe":true}"# } else { changes });
        }
        if !registry.prompts.is_empty() || is_live {
            capabilities.raw("prompts", changes);
        }
        if registry.resources.values().chain(registry.prompts.values()).any(|entry| !entry.tool.arguments.is_empty()) {
            capabilities.raw("completions", "{}");
        }
        if is_live || registry.entries().any(|entry| entry.tool.may_log) {
            capabilities.raw("logging", "{}");
        }
        if has_tools && revision.is_stateless() {
            capabilities.object("extensions").raw(TASKS, "{}");
        }
    }

    pub(super) fn list(&self, method: &str, request: &Request<'_>) -> Result<Reply, RpcError> {
        let registry = self.shelf.current();
        let (key, entries, wants_templates) = match method {
            "tools/list" => ("tools", &registry.tools, false),
            "prompts/list" => ("prompts", &registry.prompts, false),
            "resources/list" => ("resources", &registry.resources, false),
            _ => ("resourceTemplates", &registry.resources, true),
        };
        let is_listed = |entry: &&Arc<Entry>| {
            let is_found_by_search = self.lists_only_built_in && key == "tools" && !entry.tool.is_built_in;
            !is_found_by_search
                && entry.tool.is_template() == wants_templates
                && request.peer.caller.may_use(&entry.tool)
        };
        let listed: Vec<&str> = entries.values().filter(is_listed).map(|entry| entry.definition()).collect();
        let start = match request.params.get("cursor") {
            Some(cursor) => cursor_position(cursor, listed.len())?,
            None => 0,
        };
        let end =
            self.limits.page_size.map_or(listed.len(), |size| listed.len().min(start.saturating_add(size.max(1))));
        Ok(self.result(request, |result| {
            result.reserve(listed[start..end].iter().map(|definition| definition.len() + 1).sum::<usize>() + 512);
            result.list(key, &listed[start..end], |out, definition| out.push_str(definition));
            result.optional_string("nextCursor", (end < listed.len()).then(|| end.to_string()).as_deref());
            self.write_list_life(result, request);
        }))
    }

    fn write_list_life(&self, result: &mut ObjectWriter<'_>, request: &Request<'_>) {
        let life = Duration::from_secs(match self.liveness {
            Liveness::Fixed => 300,
            Liveness::Reloadable => 30,
            Liveness::Live => 0,
        });
        write_cache_hints(result, request.era.revision, life, is_anonymous(&request.peer.caller));
    }
}

fn is_anonymous(caller: &Caller) -> bool {
    caller.key().is_empty()
}

fn cursor_position(cursor: Raw<'_>, length: usize) -> Result<usize, RpcError> {
    let position = cursor.as_str().and_then(|cursor| cursor.parse().ok()).filter(|position| *position <= length);
    position.ok_or_else(|| RpcError::invalid_params("Invalid cursor; list again from the start"))
}

pub(super) fn write_cache_hints(result: &mut ObjectWriter<'_>, revision: Revision, life: Duration, is_public: bool) {
    if revision.is_stateless() {
        result
            .json("ttlMs", &Json::from(life.as_millis() as u64))
            .string("cacheScope", if is_public { "public" } else { "private" });
    }
}
