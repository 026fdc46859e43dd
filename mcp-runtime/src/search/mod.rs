//! A few tools that stand for all: the model finds what it needs, and pays context only for that.

mod index;
mod intent;
mod terms;

use std::future::ready;
use std::sync::{Arc, Mutex, Weak};

use index::Index;
use serde_json::json;

use crate::json::{Json, Object, Raw};
use crate::lock;
use crate::policy::{Entry, Registry, Shelf};
use crate::text::{shorten, suggestion, summary};
use crate::tool::{Argument, Caller, Environment, ErrorKind, Outcome, Output, Tool, ToolError};

const SUMMARY_BYTES: usize = 90;

struct Search {
    /// Weak, since the shelf holds these tools.
    shelf: Weak<Shelf>,
    /// Built at the first search, and again when the tools have changed.
    index: Mutex<Option<(Weak<Registry>, Arc<Index>)>>,
}

pub(crate) fn entries(
    shelf: &Arc<Shelf>,
    api: &str,
    environment: &Arc<Environment>,
) -> Result<Vec<Arc<Entry>>, crate::Error> {
    let search = Arc::new(Search { shelf: Arc::downgrade(shelf), index: Mutex::default() });
    let required = |name: &str| Argument { required: true, ..Argument::new(name, json!({"type": "string"}).into()) };
    let built_in = |name: &str, description: &str, is_read: bool, arguments: Vec<Argument>| {
        let mut tool = Tool::new(name, description);
        (tool.hints.read_only, tool.is_built_in, tool.arguments) = (Some(is_read), true, arguments);
        tool
    };

    let limit = Argument {
        default: Some(5.into()),
        ..Argument::new("limit", json!({"type": "integer", "minimum": 1, "maximum": 50}).into())
    };
    let description = format!("Find tools of {} by what you want to do, in plain words.", shorten(api, 60));
    let finder = Arc::clone(&search);
    let find = built_in("search_tools", &description, true, vec![required("query"), limit]).handled_by(
        move |context, arguments| {
            let (search, blocking) = (Arc::clone(&finder), context.environment().blocking.clone());
            async move { blocking.run(Box::new(move || search.find(&arguments.into(), context.caller()))).await }
        },
    );

    let describer = Arc::clone(&search);
    let describe =
        built_in("describe_tool", "Get a found tool's arguments, before you call it.", true, vec![required("name")])
            .handled_by(move |context, arguments| {
                ready(
                    describer
                        .named(&arguments, context.caller())
                        .map(|entry| Output::of_json(entry.definition().into())),
                )
            });

    let entry = |tool: Tool| Entry::new(tool, Arc::clone(environment), None);
    let mut entries = vec![entry(find)?, entry(describe)?];
    for (name, description, is_read) in [
        ("call_read_tool", "Call a found tool that is read_only.", true),
        ("call_write_tool", "Call a found tool that may change something.", false),
    ] {
        let (leader, explainer) = (Arc::clone(&search), Arc::clone(&search));
        let arguments = vec![required("name"), Argument::new("arguments", json!({"type": "object"}).into())];
        // A call that leads somewhere never gets to this handler.
        let tool = built_in(name, description, is_read, arguments).handled_by(move |context, arguments| {
            ready(
                explainer
                    .target(&arguments, context.caller(), is_read)
                    .and(Err("The tools have just changed. Try again.".into())),
            )
        });
        entries.push(entry(tool)?.leading_to(move |arguments, caller| leader.target(arguments, caller, is_read).ok()));
    }
    Ok(entries.into_iter().map(Arc::new).collect())
}

impl Search {
    fn registry(&self) -> Arc<Registry> {
        self.shelf.upgrade().map(|shelf| shelf.current()).unwrap_or_default()
    }

    fn index_of(&self, registry: &Arc<Registry>) -> Arc<Index> {
        let mut kept = lock(&self.index);
        kept.take_if(|(indexed, _)| indexed.as_ptr() != Arc::as_ptr(registry));
        let tools = registry.tools.values().map(|entry| &entry.tool);
        Arc::clone(&kept.get_or_insert_with(|| (Arc::downgrade(registry), Arc::new(Index::of(tools)))).1)
    }

    fn find(&self, arguments: &Json, caller: &Caller) -> Outcome {
        let registry = self.registry();
        let ranked = self.index_of(&registry).rank(&shorten(&arguments["query"].to_plain(), 500));
        let found = ranked.into_iter().map(|number| &registry.tools[number].tool).filter(|tool| is_found(tool, caller));
        let hit = |tool: &Tool| {
            let description = tool.advertised_description();
            let letters = description.char_indices().take_while(|(at, _)| *at < SUMMARY_BYTES).count();
            let summary = summary(&description, letters);
            Json::object([
                ("name", (&tool.name).into()),
                ("summary", summary.as_ref().into()),
                ("read_only", tool.is_read_only().into()),
            ])
        };
        let hits: Json = found.take(arguments["limit"].deserialize().unwrap_or(5)).map(hit).collect();
        let hint = hits
            .items()
            .is_empty()
            .then(|| ("hint", "Nothing matches. Try other words, or the name of a thing.".into()));
        Ok(Output::of_json(Json::object([("tools", hits)].into_iter().chain(hint)).to_text()))
    }

    fn named(&self, arguments: &Object, caller: &Caller) -> Result<Arc<Entry>, ToolError> {
        let (registry, name) = (self.registry(), arguments.get("name").and_then(Json::as_str).unwrap_or_default());
        registry.tools.get(name).filter(|entry| is_found(&entry.tool, caller)).cloned().ok_or_else(|| {
            let known =
                registry.tools.values().filter(|entry| is_found(&entry.tool, caller)).map(|entry| &*entry.tool.name);
            let message =
                format!("There is no tool `{}`.{} Use search_tools.", shorten(name, 100), suggestion(name, known));
            ToolError::of_kind(ErrorKind::NotFound, message)
        })
    }

    fn target(&self, arguments: &Object, caller: &Caller, is_read: bool) -> Result<(Arc<Entry>, Object), ToolError> {
        let entry = self.named(arguments, caller)?;
        if is_read && !entry.tool.is_read_only() {
            let message =
                format!("`{}` may change something, so nothing was done. Use call_write_tool.", entry.tool.name);
            return Err(ToolError::of_kind(ErrorKind::Denied, message));
        }
        let has_others = arguments.iter().any(|(name, _)| name != "name" && name != "arguments");
        let inner = match arguments.get("arguments").unwrap_or(&Json::Null) {
            Json::String(text) if !text.is_empty() => {
                Raw::parse(text, Json::MAX_DEPTH).map_or(false.into(), Raw::to_json)
            }
            Json::Null | Json::String(_) => Object::new().into(),
            inner => inner.clone(),
        };
        match inner {
            Json::Object(inner) if !has_others => Ok((entry, inner)),
            _ => Err(ToolError::mistakes(vec!["the tool's own arguments go in the object `arguments`".into()])),
        }
    }
}

fn is_found(tool: &Tool, caller: &Caller) -> bool {
    !tool.is_built_in && caller.may_use(tool)
}
