//! What has changed between two saved catalogues, and whether it breaks those who rely on the old one.

mod schema;

use std::collections::HashMap;

use indexmap::IndexMap;
use schema::Flow;

use crate::json::{Json, Object};
use crate::text::listing;
use crate::tool::schema::{Definitions, Shape};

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
    if let (Json::Bool(was), Json::Bool(is)) = (&old["server"]["search"], &new["server"]["search"])
        && was != is
    {
        add(
            "server",
            vec![(
                Class::Breaking,
                format!("its tools are {} found through search", if *is { "now" } else { "no longer" }),
            )],
        );
    }
    let definitions =
        [old, new].map(|catalogue| catalogue["definitions"].items().iter().map(Definitions::from_json).collect());
    let mut pair = Pair { catalogues: [old, new], definitions, same_definitions: HashMap::new() };
    for (list, key, kind) in lists {
        let [before, after] = [old, new].map(|catalogue| {
            catalogue[list].items().iter().map(|entry| (entry[key].to_plain(), entry)).collect::<IndexMap<_, _>>()
        });
        for (name, entry) in &before {
            add(
                name,
                match after.get(name) {
                    Some(now) => pair.entries([entry, now], if list == "tools" { name } else { "" }),
                    None => vec![(Class::Breaking, format!("the {kind} is gone"))],
                },
            );
        }
        for name in after.keys().filter(|name| !before.contains_key(*name)) {
            add(name, vec![(Class::Harmless, format!("the {kind} is new"))]);
        }
    }
    changes.sort_by_key(|change| change.class);
    changes
}

struct Pair<'a> {
    catalogues: [&'a Json; 2],
    definitions: [Vec<Definitions>; 2],
    same_definitions: HashMap<[usize; 2], bool>,
}

impl Pair<'_> {
    /// The listed schemas tell what a model reads. What calls must meet is told by the contracts, where both have one.
    fn entries(&mut self, [old, new]: [&Json; 2], tool: &str) -> Found {
        let (mut found, contracts) =
            (of_entry(old, new), self.catalogues.map(|catalogue| &catalogue["contracts"][tool]));
        let mut of_input =
            if old == new { Found::new() } else { schema::of_documents(&input(old), &input(new), Flow::In) };
        let numbers = contracts.map(|contract| contract["definitions"].deserialize().unwrap_or(usize::MAX));
        if let [Some(before), Some(after)] = [0, 1].map(|side| self.definitions[side].get(numbers[side])) {
            found.extend(of_policy(contracts));
            if let [Some(was), Some(is)] = contracts.map(|contract| contract.get("input")) {
                of_input.retain(|(class, _)| *class == Class::Reworded);
                if was != is || !*self.same_definitions.entry(numbers).or_insert_with(|| before.is_same(after)) {
                    let changes = schema::compare(&Shape::of(was, before), &Shape::of(is, after), Flow::In);
                    found.extend(changes.into_iter().filter(|(class, _)| *class != Class::Reworded));
                }
            }
        }
        found.extend(of_input);
        found
    }
}

fn of_policy([old, new]: [&Json; 2]) -> Found {
    let mut found = Found::new();
    let class = |is_breaking: bool| if is_breaking { Class::Breaking } else { Class::Harmless };
    if old["route"] != new["route"] {
        found.push((
            Class::Harmless,
            format!("its route was {}, and is {}", old["route"].to_plain(), new["route"].to_plain()),
        ));
    }
    if let [Some(was), Some(is)] = [old, new].map(|contract| contract.get("request")) {
        for (name, place) in was.members().filter(|(name, place)| is[name] != **place) {
            // A pin often confines a tool to one tenant.
            let was_pinned = place.to_plain().starts_with("pinned");
            if was_pinned || !is[name].is_null() {
                let now = is[name].as_str().unwrap_or("nothing");
                found.push((
                    class(was_pinned),
                    format!("`{name}` was sent as {}, and is sent as {now}", place.to_plain()),
                ));
            }
        }
    }
    // Clients that cannot ask lose a tool that gains approval, and people lose a guard when it goes.
    for (key, need) in [("confirm", "approval"), ("task_required", "a client with tasks")]
        .into_iter()
        .filter(|(key, _)| old[key] != new[key])
    {
        let is_needed = new[key].is_true();
        found.push((
            class(is_needed || key == "confirm"),
            format!("it {} needs {need}", if is_needed { "now" } else { "no longer" }),
        ));
    }
    let is_within = |some: &Json, all: &Json| some.items().iter().all(|item| all.items().contains(item));
    let keeps_fields =
        new["fields"].is_null() || (!old["fields"].is_null() && is_within(&old["fields"], &new["fields"]));
    for (key, is_fine) in [("scopes", is_within(&new["scopes"], &old["scopes"])), ("fields", keeps_fields)] {
        if !is_within(&old[key], &new[key]) || !is_within(&new[key], &old[key]) {
            let [was, is] = [old, new].map(|contract| listing(contract[key].items().iter().map(Json::to_plain), 20));
            found.push((class(!is_fine), format!("its {key} were [{was}], and are [{is}]")));
        }
    }
    found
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

    match (old.get("outputSchema"), new.get("outputSchema")) {
        (Some(old), Some(new)) => found.extend(schema::of_documents(old, new, Flow::Out)),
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
