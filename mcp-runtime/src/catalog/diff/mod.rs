//! What has changed between two saved catalogues, and whether it breaks those who rely on the old one.

mod schema;

use indexmap::IndexMap;
use schema::Flow;

use crate::json::{Json, Object};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Class {
    Breaking,
    /// Calls still work, but a model reads something else.
    Reworded,
    Harmless,
}

impl Class {
    pub fn name(self) -> &'static str {
        ["breaking", "reworded", "harmless"][self as usize]
    }
}

pub(crate) struct Change {
    pub class: Class,
    pub name: String,
    pub what: String,
}

type Found = Vec<(Class, String)>;

/// The breaking ones come first.
pub(crate) fn between(old: &Json, new: &Json) -> Vec<Change> {
    let lists = [
        ("tools", "name", "tool"),
        ("resources", "uri", "resource"),
        ("resourceTemplates", "uriTemplate", "resource"),
        ("prompts", "name", "prompt"),
    ];
    let mut changes = Vec::new();
    let mut add = |name: &str, found: Found| {
        changes.extend(found.into_iter().map(|(class, what)| Change { class, name: name.into(), what }))
    };
    if old["server"]["instructions"] != new["server"]["instructions"] {
        add("server", vec![(Class::Reworded, "its instructions have changed".into())]);
    }
    for (list, key, kind) in lists {
        let [before, after] = [old, new].map(|catalogue| {
            catalogue[list].items().iter().map(|entry| (entry[key].to_plain(), entry)).collect::<IndexMap<_, _>>()
        });
        for (name, entry) in &before {
            add(
                name,
                after
                    .get(name)
                    .map_or_else(|| vec![(Class::Breaking, format!("the {kind} is gone"))], |now| of_entry(entry, now)),
            );
            if let (Some(was), Some(is)) = (old["routes"][name].as_str(), new["routes"][name].as_str())
                && was != is
            {
                add(name, vec![(Class::Harmless, format!("its route was {was}, and is {is}"))]);
            }
        }
        for name in after.keys().filter(|name| !before.contains_key(*name)) {
            add(name, vec![(Class::Harmless, format!("the {kind} is new"))]);
        }
    }
    changes.sort_by_key(|change| change.class);
    changes
}

fn of_entry(old: &Json, new: &Json) -> Found {
    let mut found = Found::new();
    if old == new {
        return found;
    }
    // The defaults are those of the specification.
    let effect =
        |tool: &Json| match (tool["annotations"]["readOnlyHint"].is_true(), &tool["annotations"]["destructiveHint"]) {
            (true, _) => (0, "a read"),
            (_, Json::Bool(false)) => (1, "a write"),
            _ => (2, "a write that may destroy"),
        };
    let ((was, before), (is, after)) = (effect(old), effect(new));
    if was != is {
        found.push((
            if is > was { Class::Breaking } else { Class::Harmless },
            format!("it was {before}, and is {after}"),
        ));
    } else if old["annotations"] != new["annotations"] {
        found.push((Class::Harmless, "its hints have changed".into()));
    }
    for key in ["title", "description"].into_iter().filter(|key| old[key] != new[key]) {
        found.push((Class::Reworded, format!("its {key} has changed")));
    }
    found.extend(schema::compare(&input(old), &input(new), Flow::In));
    match (old.get("outputSchema"), new.get("outputSchema")) {
        (Some(old), Some(new)) => found.extend(schema::compare(old, new, Flow::Out)),
        (Some(_), None) => found.push((Class::Breaking, "it no longer has an output schema".into())),
        (None, Some(_)) => found.push((Class::Harmless, "it has an output schema now".into())),
        (None, None) => {}
    }
    if old["_meta"] != new["_meta"] || old["mimeType"] != new["mimeType"] {
        found.push((Class::Harmless, "its version, tags or media type have changed".into()));
    }
    found
}

/// A tool's input schema, or a prompt's arguments as one.
fn input(entry: &Json) -> Json {
    entry.get("inputSchema").cloned().unwrap_or_else(|| {
        let arguments = entry["arguments"].items().iter();
        let described = |argument: &Json| Json::object([("description", argument["description"].clone())]);
        let properties: Object =
            arguments.clone().map(|argument| (argument["name"].to_plain(), described(argument))).collect();
        let required =
            arguments.filter(|argument| argument["required"].is_true()).map(|argument| argument["name"].clone());
        Json::object([("properties", properties.into()), ("required", required.collect())])
    })
}
