//! Compares two schemas by what they allow, not by how they are written.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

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

const BOUNDS: [&str; 8] =
    ["minimum", "minLength", "minItems", "minProperties", "maximum", "maxLength", "maxItems", "maxProperties"];
/// Of these it can only be told whether they are the same.
const RULES: &str = "pattern format uniqueItems not if then else contains propertyNames patternProperties prefixItems dependentRequired";

pub(super) fn of_documents(old: &Json, new: &Json, flow: Flow) -> Found {
    compare(&Shape::of(old, &Definitions::within(old)), &Shape::of(new, &Definitions::within(new)), flow)
}

pub(super) fn compare(old: &Shape<'_>, new: &Shape<'_>, flow: Flow) -> Found {
    let mut comparison = Comparison { flow, known: HashMap::new(), depth: 0, steps_left: 200_000 };
    let (mut found, mut seen) = (comparison.shapes(old, new, ""), HashSet::new());
    if comparison.steps_left == 0 {
        found.push((Class::Breaking, "its schema is too tangled to tell how it has changed".into()));
    }
    found.retain(|(_, what)| seen.insert(what.clone()));
    found
}

struct Comparison {
    flow: Flow,
    /// A change in a shared schema is reported at the first place where it is met.
    known: HashMap<[Vec<usize>; 2], Found>,
    depth: usize,
    steps_left: usize,
}

fn alternatives<'a>(shape: &Shape<'a>, levels: usize) -> Vec<Shape<'a>> {
    let branches = shape.branches().filter(|_| levels > 0);
    branches.map_or_else(
        || vec![shape.clone()],
        |branches| branches.iter().flat_map(|branch| alternatives(branch, levels - 1)).take(500).collect(),
    )
}

fn class(is_fine: bool) -> Class {
    if is_fine { Class::Harmless } else { Class::Breaking }
}

fn named(types: Types) -> String {
    if types == Types::ANY { "any".into() } else { types.names().collect::<Vec<_>>().join(" or ") }
}

/// How tight a bound is, so that tighter is greater, and how it is written.
fn tightness(shape: &Shape<'_>, keyword: &str) -> Option<((f64, i128), String)> {
    let sign = if keyword.starts_with("min") { 1 } else { -1 };
    let read = |bound: &Json, is_exclusive: bool| {
        // Floats tell most bounds apart, and integers those that are too long for that.
        let whole =
            bound.to_plain().parse::<i64>().ok().map(|whole| i128::from(whole) * sign + i128::from(is_exclusive));
        let rank = match whole.filter(|_| shape.likely_types().without(Types::NULL) != Types::NUMBER) {
            Some(whole) => (whole as f64, whole),
            None => (bound.as_f64()? * sign as f64, i128::from(is_exclusive)),
        };
        Some((rank, format!("{bound}{}", if is_exclusive { " (exclusive)" } else { "" })))
    };
    let exclusive = keyword.ends_with("imum").then(|| shape.bound(&format!("exclusiveM{}", &keyword[1..]))).flatten();
    let stated = shape.bound(keyword).filter(|bound| sign < 0 || keyword == "minimum" || bound.as_f64() != Some(0.0));
    let bounds = [stated.and_then(|bound| read(bound, false)), exclusive.and_then(|bound| read(bound, true))];
    bounds.into_iter().flatten().reduce(|left, right| if left.0 >= right.0 { left } else { right })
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

    /// From old and new to the side that gives values and the side that takes them, and back.
    fn turned<T>(&self, left: T, right: T) -> (T, T) {
        if self.flow == Flow::In { (left, right) } else { (right, left) }
    }

    fn shapes(&mut self, old: &Shape<'_>, new: &Shape<'_>, path: &str) -> Found {
        let pair = [old.identity(), new.identity()];
        let mut found = self.texts(old, new, path);
        if self.depth > Json::MAX_DEPTH {
            self.steps_left = 0;
        }
        if !self.known.contains_key(&pair) && self.steps_left > 0 {
            self.known.insert(pair.clone(), Found::new());
            self.depth += 1;
            let mut changes = self.unions(old, new, path);
            self.depth -= 1;
            changes.sort_by_key(|(class, _)| *class);
            found.extend_from_slice(&changes);
            self.known.insert(pair, changes.into_iter().take(3).collect());
        } else {
            found.extend(self.known.get(&pair).into_iter().flatten().cloned());
        }
        found
    }

    fn texts(&self, old: &Shape<'_>, new: &Shape<'_>, path: &str) -> Found {
        let changed = ["title", "description"].into_iter().filter(|key| old.text(key) != new.text(key));
        changed.map(|key| (Class::Reworded, format!("the {key} of {} has changed", self.name(path)))).collect()
    }

    /// Each alternative on the side that gives values must be taken by one on the other side.
    fn unions(&mut self, old: &Shape<'_>, new: &Shape<'_>, path: &str) -> Found {
        let (mut found, name) = (Found::new(), self.name(path));
        if old.get("default") != new.get("default") {
            let [was, is] = [old, new].map(|shape| shape.get("default").map_or("none".into(), Json::to_text));
            found.push((
                class(old.get("default").is_none() || self.flow == Flow::Out),
                format!("the default of {name} was {was}, and is {is}"),
            ));
        }
        let (givers, takers) = self.turned(alternatives(old, 4), alternatives(new, 4));
        let [given, taken] =
            [&givers, &takers].map(|shapes| shapes.iter().map(Shape::likely_types).fold(Types::NONE, Types::or));
        if given != taken {
            let (was, is) = self.turned(named(given), named(taken));
            found.push((class(taken.contains(given)), format!("the type of {name} was {was}, and is {is}")));
        } else if takers.len() > givers.len() {
            found.push((Class::Harmless, format!("{name} has other alternatives")));
        }
        for giver in givers.iter().filter(|giver| giver.likely_types() != Types::NULL) {
            let mut best: Option<((usize, usize), Found)> = None;
            for taker in takers
                .iter()
                .filter(|taker| taker.likely_types().and(giver.likely_types()).without(Types::NULL) != Types::NONE)
            {
                let changes = self.single(giver, taker, path);
                let distance = (changes.iter().filter(|(class, _)| *class == Class::Breaking).count(), changes.len());
                best = best.filter(|(least, _)| *least <= distance).or(Some((distance, changes)));
                if distance.1 == 0 {
                    break;
                }
            }
            found.extend(best.into_iter().flat_map(|(_, changes)| changes));
        }
        found
    }

    fn single(&mut self, giver: &Shape<'_>, taker: &Shape<'_>, path: &str) -> Found {
        self.steps_left = self.steps_left.saturating_sub(1);
        let ((old, new), name) = (self.turned(giver, taker), self.name(path));
        let mut found = self.texts(old, new, path);
        let mut differ = |is_fine: bool, what: &str, given: Option<String>, taken: Option<String>| {
            let (was, is) = self.turned(given, taken);
            let [was, is] =
                [was, is].map(|text| crate::text::shorten(text.as_deref().unwrap_or("not set"), 80).into_owned());
            found.push((class(is_fine), format!("the {what} of {name} was {was}, and is {is}")));
        };
        for keyword in BOUNDS {
            let [(given, given_text), (taken, taken_text)] =
                [giver, taker].map(|shape| tightness(shape, keyword).unzip());
            if given != taken {
                differ(given >= taken, keyword, given_text, taken_text);
            }
        }
        for keyword in RULES.split(' ').chain(["multipleOf"]).filter(|keyword| giver.get(keyword) != taker.get(keyword))
        {
            let [given, taken] = [giver, taker].map(|shape| shape.get(keyword));
            let divides = given
                .and_then(Json::as_f64)
                .zip(taken.and_then(Json::as_f64))
                .is_some_and(|(given, taken)| given % taken == 0.0);
            differ(taken.is_none() || divides, keyword, given.map(Json::to_text), taken.map(Json::to_text));
        }
        if giver.is_closed() != taker.is_closed() {
            found.push((
                class(giver.is_closed()),
                format!(
                    "{name} {} members that it does not name",
                    if new.is_closed() { "no longer has" } else { "may now have" }
                ),
            ));
        }
        found.extend(self.values(giver, taker, &name));
        found.extend(self.members(old, new, path));
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            if [old, new].iter().any(|shape| shape.get(keyword).is_some_and(|inner| inner.as_object().is_some()))
                && !giver.is_closed()
            {
                let inner = |shape| Shape::child(shape, keyword).unwrap_or_else(|| shape.beside(&Json::Bool(true)));
                found.extend(self.shapes(&inner(old), &inner(new), &format!("{path}{step}")));
            }
        }
        found
    }

    fn values(&self, giver: &Shape<'_>, taker: &Shape<'_>, name: &str) -> Found {
        let only_in = |left: &[&Json], right: &[&Json]| {
            let right: HashSet<String> = right.iter().map(|value| value.to_text()).collect();
            listing(
                left.iter()
                    .filter(|value| !value.is_null())
                    .map(|value| value.to_text())
                    .filter(|value| !right.contains(value)),
                10,
            )
        };
        let (untaken, ungiven) = match (giver.values(), taker.values()) {
            (Some(given), Some(taken)) => (only_in(&given, &taken), only_in(&taken, &given)),
            (None, Some(taken)) => (format!("values other than {}", only_in(&taken, &[])), String::new()),
            (Some(given), None) => (String::new(), format!("values other than {}", only_in(&given, &[]))),
            (None, None) => return Found::new(),
        };
        let verbs =
            if self.flow == Flow::In { ["no longer takes", "now takes"] } else { ["can now be", "can no longer be"] };
        let changes = [(Class::Breaking, verbs[0], untaken), (Class::Harmless, verbs[1], ungiven)];
        let changes = changes.into_iter().filter(|(.., values)| !values.is_empty());
        changes.map(|(class, verb, values)| (class, format!("{name} {verb} {values}"))).collect()
    }

    fn members<'a>(&mut self, old: &Shape<'a>, new: &Shape<'a>, path: &str) -> Found {
        let is_in = self.flow == Flow::In;
        let [before, after] = [old, new].map(|shape| {
            let (mut members, required) = (IndexMap::<_, _>::from_iter(shape.members()), shape.required());
            required.iter().for_each(|name| _ = members.entry(name).or_insert_with(|| shape.beside(&Json::Bool(true))));
            members.retain(|_, member| !(is_in && member.is("readOnly")));
            let required = HashSet::<_>::from_iter(required);
            IndexMap::<_, _>::from_iter(
                members.into_iter().map(|(name, member)| (name, (member, required.contains(name)))),
            )
        });
        let mut found = Found::new();
        for member in before.keys().chain(after.keys().filter(|member| !before.contains_key(*member))) {
            let (path, sides) = (format!("{path}.{member}"), [before.get(member), after.get(member)]);
            let change = match sides.map(|side| side.map(|(_, is_required)| *is_required)) {
                [_, None] => Some((false, "is gone")),
                [None, Some(true)] => Some((!is_in, "is new, and required")),
                [None, _] => Some((true, "is new")),
                [Some(false), Some(true)] => Some((!is_in, "is required now")),
                [Some(true), Some(false)] => Some((is_in, "is optional now")),
                _ => None,
            };
            found.extend(change.map(|(is_fine, what)| (class(is_fine), format!("{} {what}", self.name(&path)))));
            if let [Some((old, _)), Some((new, _))] = sides {
                found.extend(self.shapes(old, new, &path));
            }
        }
        found
    }
}
