//! Guesses, from names, which tool's output can feed which tool's input.

use std::collections::{HashMap, HashSet};

use crate::text::words;
use crate::tool::schema::{Shape, Types};
use crate::tool::{Argument, Place, Tool};

const SOURCES_OF_AN_ARGUMENT: usize = 3;
const MAX_DEPTH: usize = 2;
/// These say nothing without the thing that they belong to.
const GENERIC: &str = "id uuid name key number index slug type status state title description body text message url \
                       value data content code version count";

pub(super) struct Feed<'a> {
    pub from: usize,
    pub to: usize,
    pub field: &'a str,
    pub argument: &'a str,
}

/// Ordered so that the best comes first: a read, whose own result has the field, and that needs little itself.
type Source<'a> = ((bool, usize, usize), usize, &'a str);

pub(super) fn between<'a>(tools: &[&'a Tool]) -> Vec<Feed<'a>> {
    let mut sources: HashMap<String, Vec<Source>> = HashMap::new();
    for (index, tool) in tools.iter().enumerate() {
        let Some(returns) = &tool.returns else { continue };
        let (is_write, needs) = (!tool.is_read_only(), tool.offered().filter(|each| each.is_needed()).count());
        let things = Vec::from_iter(thing_before(tool, None));
        fields(&returns.shape(), &things, 0, &mut |key, field, depth| {
            sources.entry(key).or_default().push(((is_write, depth, needs), index, field));
        });
    }
    sources.values_mut().for_each(|sources| sources.sort());

    let mut feeds = Vec::new();
    for (to, tool) in tools.iter().enumerate() {
        for argument in tool.offered().filter(|argument| names_something(argument)) {
            let is_in_path = argument.binding.place == Some(Place::Path);
            let thing = thing_before(tool, Some(argument.wire_name())).filter(|_| is_in_path);
            let mut seen = HashSet::from([to]);
            let found = keys(&argument.name, thing.as_slice())
                .into_iter()
                .flat_map(|key| sources.get(&key).into_iter().flatten().take(50))
                // A tool that must be given the value itself is no way to get it.
                .filter(|(_, from, _)| !needs_too(tools[*from], tool, argument) && seen.insert(*from));
            let feed = |(_, from, field): &Source<'a>| Feed { from: *from, to, field, argument: &argument.name };
            feeds.extend(found.take(SOURCES_OF_AN_ARGUMENT).map(feed));
        }
    }
    feeds
}

fn names_something(argument: &Argument) -> bool {
    argument.is_needed() || words(&argument.name).last().is_some_and(|last| last == "id" || last == "ids")
}

fn needs_too(source: &Tool, target: &Tool, argument: &Argument) -> bool {
    let thing = |tool: &Tool| thing_before(tool, Some(argument.wire_name()));
    source.argument(&argument.name).is_some_and(Argument::is_needed) && thing(source) == thing(target)
}

/// The last fixed segment of the route before a placeholder, or before its end: `order` in `/orders/{id}`.
fn thing_before(tool: &Tool, placeholder: Option<&str>) -> Option<String> {
    let route = tool.endpoint.as_ref()?.route.split('?').next()?;
    let end = placeholder.and_then(|name| route.find(&format!("{name}}}"))).unwrap_or(route.len());
    route[..end].rsplit('/').find(|segment| !segment.is_empty() && !segment.contains('{')).map(singular)
}

fn singular(name: &str) -> String {
    let name = words(name).concat();
    name.strip_suffix("ies").map_or_else(|| name.trim_end_matches('s').into(), |stem| format!("{stem}y"))
}

/// What a value may be called elsewhere, the most telling first.
fn keys(name: &str, things: &[String]) -> Vec<String> {
    let own = singular(name);
    let is_generic = GENERIC.split_whitespace().any(|word| singular(word) == own);
    things.iter().map(|thing| format!("{thing}{own}")).chain((!is_generic).then(|| own.clone())).collect()
}

fn fields<'a>(shape: &Shape<'a>, things: &[String], depth: usize, add: &mut dyn FnMut(String, &'a str, usize)) {
    let shape = shape.child("items").unwrap_or_else(|| shape.clone());
    let things: Vec<String> = things.iter().cloned().chain(shape.name().as_deref().map(singular)).collect();
    for (name, member) in shape.members() {
        if Types::STRING.or(Types::INTEGER).or(Types::NULL).contains(member.likely_types()) {
            keys(name, &things).into_iter().for_each(|key| add(key, name, depth));
        } else if depth + 1 < MAX_DEPTH {
            // A wrapper such as `data` or `results` is about the same thing as its tool.
            let is_wrapper =
                ["data", "item", "result", "record", "entry", "metadata"].contains(&singular(name).as_str());
            fields(&member, &if is_wrapper { things.clone() } else { vec![singular(name)] }, depth + 1, add);
        }
    }
}
