//! Compares two schemas by what they allow, not by how they are written.

use std::collections::HashSet;

use super::{Class, Found};
use crate::json::Json;
use crate::text::listing;
use crate::tool::schema::{Definitions, Shape, Types};

/// An input breaks its callers when it allows less, and an output when it allows more.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    In,
    Out,
}

const BOUNDS: &str = "minimum exclusiveMinimum minLength minItems minProperties maximum exclusiveMaximum maxLength maxItems maxProperties";

pub(super) fn compare(old: &Json, new: &Json, flow: Flow) -> Found {
    let [of_old, of_new] = [old, new].map(|schema| Definitions::new(schema["$defs"].clone()));
    let mut comparison = Comparison { flow, enclosing: Vec::new(), steps_left: 200_000 };
    let mut found = comparison.shapes(&Shape::of(old, &of_old), &Shape::of(new, &of_new), "");
    if comparison.steps_left == 0 && old != new {
        found.push((Class::Breaking, "its schema has changed, and is too tangled to tell how".into()));
    }
    let mut seen = HashSet::new();
    found.retain(|(_, what)| seen.insert(what.clone()));
    found
}

struct Comparison {
    flow: Flow,
    enclosing: Vec<[Vec<usize>; 2]>,
    steps_left: usize,
}

fn alternatives<'a>(shape: &Shape<'a>) -> Vec<Shape<'a>> {
    shape
        .branches()
        .map_or_else(|| vec![shape.clone()], |branches| branches.iter().flat_map(alternatives).take(500).collect())
}

fn breaks(found: &Found) -> usize {
    found.iter().filter(|(class, _)| *class == Class::Breaking).count()
}

impl Comparison {
    fn name(&self, path: &str) -> String {
        match (path.trim_start_matches('.'), self.flow) {
            ("", Flow::In) => "its input".into(),
            ("", Flow::Out) => "its output".into(),
            (path, Flow::In) => format!("`{path}`"),
            (path, Flow::Out) => format!("`{path}` of its output"),
        }
    }

    /// Each alternative on the side that gives values must be taken by one on the other side.
    fn shapes(&mut self, old: &Shape<'_>, new: &Shape<'_>, path: &str) -> Found {
        let pair = [old.identity(), new.identity()];
        if self.steps_left == 0 || self.enclosing.contains(&pair) || self.enclosing.len() > Json::MAX_DEPTH {
            return Found::new();
        }
        self.enclosing.push(pair);
        let (mut found, name) = (Found::new(), self.name(path));
        if old.text("description") != new.text("description") {
            found.push((Class::Reworded, format!("the description of {name} has changed")));
        }
        if old.get("default") != new.get("default") {
            let [was, is] = [old, new].map(|shape| shape.get("default").map_or("none".into(), Json::to_text));
            let class =
                if old.get("default").is_some() && self.flow == Flow::In { Class::Breaking } else { Class::Harmless };
            found.push((class, format!("the default of {name} was {was}, and is {is}")));
        }
        let (givers, takers) = if self.flow == Flow::In { (old, new) } else { (new, old) };
        let (givers, takers) = (alternatives(givers), alternatives(takers));
        for giver in &givers {
            let tries = takers.iter().map(|taker| {
                let is_other_type = !taker.likely_types().contains(giver.likely_types());
                (is_other_type, self.single(giver, taker, path, givers.len() + takers.len() > 2))
            });
            let best = tries.min_by_key(|(is_other_type, found)| (*is_other_type, breaks(found), found.len()));
            found.extend(best.into_iter().flat_map(|(_, found)| found));
        }
        if takers.len() > givers.len() {
            found.push((Class::Harmless, format!("{name} has other alternatives")));
        }
        self.enclosing.pop();
        found
    }

    fn single(&mut self, giver: &Shape<'_>, taker: &Shape<'_>, path: &str, is_branch: bool) -> Found {
        self.steps_left = self.steps_left.saturating_sub(1);
        let (old, new) = if self.flow == Flow::In { (giver, taker) } else { (taker, giver) };
        let (mut found, name) = (Found::new(), self.name(path));
        let mut differ = |is_fine: bool, what: &str, [was, is]: [String; 2]| {
            if was != is {
                let class = if is_fine { Class::Harmless } else { Class::Breaking };
                found.push((class, format!("the {what} of {name} was {was}, and is {is}")));
            }
        };
        let types = |shape: &Shape| match shape.likely_types() {
            Types::ANY => "any".into(),
            types => types.names().collect::<Vec<_>>().join(" or "),
        };
        let fits = taker.likely_types().contains(giver.likely_types());
        differ(fits, "type", [old, new].map(types));
        if !fits {
            return found;
        }
        let stated = |value: Option<&Json>| value.map_or("not set".into(), Json::to_text);
        for keyword in BOUNDS.split(' ') {
            let [given, taken] = [giver, taker].map(|shape| shape.bound(keyword).and_then(Json::as_f64));
            let is_lower = keyword.to_lowercase().contains("min");
            let is_fine = taken
                .is_none_or(|taken| given.is_some_and(|given| if is_lower { given >= taken } else { given <= taken }));
            differ(is_fine, keyword, [old, new].map(|shape| stated(shape.bound(keyword))));
        }
        for keyword in ["pattern", "format", "multipleOf", "uniqueItems"] {
            differ(taker.get(keyword).is_none(), keyword, [old, new].map(|shape| stated(shape.get(keyword))));
        }
        found.extend(self.values(giver, taker, &name));
        if is_branch && old.text("description") != new.text("description") {
            found.push((Class::Reworded, format!("the description of {name} has changed")));
        }
        found.extend(self.members(old, new, path));
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            if old.get(keyword).or(new.get(keyword)).is_some_and(|inner| inner.as_object().is_some()) {
                let inner = |shape| Shape::child(shape, keyword).unwrap_or_else(|| shape.beside(&Json::Bool(true)));
                found.extend(self.shapes(&inner(old), &inner(new), &format!("{path}{step}")));
            }
        }
        found
    }

    fn values(&self, giver: &Shape<'_>, taker: &Shape<'_>, name: &str) -> Found {
        let only_in = |left: &[&Json], right: &[&Json]| {
            let right: HashSet<String> = right.iter().map(|value| value.to_text()).collect();
            listing(left.iter().map(|value| value.to_text()).filter(|value| !right.contains(value)), 10)
        };
        let (untaken, ungiven) = match (giver.values(), taker.values()) {
            (Some(given), Some(taken)) => (only_in(&given, &taken), only_in(&taken, &given)),
            (None, Some(_)) => ("any value".into(), String::new()),
            (Some(_), None) => (String::new(), "any value".into()),
            (None, None) => return Found::new(),
        };
        let verbs =
            if self.flow == Flow::In { ["no longer takes", "now takes"] } else { ["can now be", "can no longer be"] };
        let changes = [(Class::Breaking, verbs[0], untaken), (Class::Harmless, verbs[1], ungiven)];
        let changes = changes.into_iter().filter(|(.., values)| !values.is_empty());
        changes.map(|(class, verb, values)| (class, format!("{name} {verb} {values}"))).collect()
    }

    fn members<'a>(&mut self, old: &Shape<'a>, new: &Shape<'a>, path: &str) -> Found {
        let [before, after] = [old, new].map(|shape| indexmap::IndexMap::<_, _>::from_iter(shape.members()));
        let [was_required, is_required] = [old, new].map(|shape| HashSet::<_>::from_iter(shape.required()));
        let class =
            |breaking_flow: Flow, flow: Flow| if flow == breaking_flow { Class::Breaking } else { Class::Harmless };
        let mut found = Found::new();
        for member in before.keys().chain(after.keys().filter(|member| !before.contains_key(*member))) {
            let path = format!("{path}.{member}");
            let name = self.name(&path);
            found.extend(
                match (
                    before.contains_key(member),
                    after.contains_key(member),
                    was_required.contains(member),
                    is_required.contains(member),
                ) {
                    (true, false, ..) => Some((Class::Breaking, format!("{name} is gone"))),
                    (false, _, _, true) => Some((class(Flow::In, self.flow), format!("{name} is new, and required"))),
                    (false, ..) => Some((Class::Harmless, format!("{name} is new"))),
                    (.., false, true) => Some((class(Flow::In, self.flow), format!("{name} is required now"))),
                    (.., true, false) => Some((class(Flow::Out, self.flow), format!("{name} is optional now"))),
                    _ => None,
                },
            );
            if let (Some(old), Some(new)) = (before.get(member), after.get(member)) {
                found.extend(self.shapes(old, new, &path));
            }
        }
        found
    }
}
