//! What the validator found, reduced to what a model can act on.

use std::collections::HashMap;
use std::rc::Rc;

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use serde_json::Value;

use crate::json::{Json, steps};
use crate::text::{listing, shorten, suggestion};
use crate::tool::schema::Types;

pub(super) struct Fault {
    /// A JSON pointer into the arguments.
    pub path: String,
    pub problem: Problem,
}

pub(super) enum Problem {
    Type(Types),
    Values(Rc<[Json]>),
    Missing(String),
    Unknown { name: String, known: Vec<String> },
    Other(String),
}

/// The values of each enum, by its place in the schema. Many faults may have one in common.
pub(super) type Enums = HashMap<String, Rc<[Json]>>;

pub(super) fn collect(error: &ValidationError<'_>, schema: &Value, enums: &mut Enums, faults: &mut Vec<Fault>) {
    let path = error.instance_path().as_str();
    let problem = match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let branches = context.iter().map(|errors| {
                let mut faults = Vec::new();
                errors.iter().for_each(|error| collect(error, schema, enums, &mut faults));
                faults
            });
            return faults.extend(nearest_branch(path, branches.collect()));
        }
        Kind::AdditionalProperties { unexpected } => {
            let object = error.schema_path().as_str().trim_end_matches("/additionalProperties");
            let members = schema.pointer(object).and_then(|object| object["properties"].as_object());
            let known: Vec<String> = members.into_iter().flat_map(|members| members.keys().cloned()).collect();
            let unknown = |name: &String| Problem::Unknown { name: name.clone(), known: known.clone() };
            let shown = unexpected.iter().take(super::MAX_MISTAKES + 1);
            return faults.extend(shown.map(|name| Fault { path: path.into(), problem: unknown(name) }));
        }
        Kind::Type { kind: TypeKind::Single(kind) } => Problem::Type(Types::named(&kind.to_string())),
        Kind::Type { kind: TypeKind::Multiple(kinds) } => {
            Problem::Type(kinds.iter().map(|kind| Types::named(&kind.to_string())).fold(Types::NONE, Types::or))
        }
        Kind::Enum { options } => {
            let values = enums.entry(error.schema_path().as_str().into());
            Problem::Values(Rc::clone(values.or_insert_with(|| Json::from(Value::clone(options)).items().into())))
        }
        Kind::Required { property } => Problem::Missing(property.as_str().unwrap_or_default().into()),
        _ => Problem::Other(error.masked_with("").to_string().trim().into()),
    };
    faults.push(Fault { path: path.into(), problem });
}

/// The faults of the branch that the value was most likely meant for.
fn nearest_branch(path: &str, mut branches: Vec<Vec<Fault>>) -> Vec<Fault> {
    let is_here = |fault: &Fault| fault.path == path && matches!(fault.problem, Problem::Type(_) | Problem::Values(_));
    if branches.iter().all(|faults| faults.iter().any(is_here)) {
        let (mut types, mut values) = (Types::NONE, None::<Rc<[Json]>>);
        for faults in &branches {
            match faults
                .iter()
                .filter(|fault| is_here(fault))
                .map(|fault| &fault.problem)
                .max_by_key(|problem| matches!(problem, Problem::Values(_)))
            {
                Some(Problem::Values(more)) => {
                    values = Some(values.map_or_else(|| Rc::clone(more), |some| [&*some, more].concat().into()))
                }
                Some(Problem::Type(more)) => types = types.or(*more),
                _ => {}
            }
        }
        let problems =
            [(types.without(Types::NULL) != Types::NONE).then_some(Problem::Type(types)), values.map(Problem::Values)];
        let mut faults: Vec<Fault> =
            problems.into_iter().flatten().map(|problem| Fault { path: path.into(), problem }).collect();
        if faults.is_empty() {
            faults.push(Fault { path: path.into(), problem: Problem::Type(types) });
        }
        return faults;
    }
    branches.retain(|faults| !faults.iter().any(is_here));
    // A member with one allowed value is a tag that tells the branches apart.
    let wrong_tag = |fault: &Fault| match &fault.problem {
        Problem::Values(values) if values.len() == 1 && fault.path.rfind('/') == Some(path.len()) => {
            Some(values[0].clone())
        }
        _ => None,
    };
    let tags: Option<Vec<Json>> = branches.iter().map(|faults| faults.iter().find_map(wrong_tag)).collect();
    let distance = |faults: &Vec<Fault>| {
        let misfits = faults.iter().filter(|fault| fault.path == path).count();
        (faults.iter().any(|fault| wrong_tag(fault).is_some()), misfits, faults.len())
    };
    let mut nearest = branches.into_iter().min_by_key(distance).unwrap_or_default();
    if let (Some(tags), Some(fault)) = (tags, nearest.iter_mut().find(|fault| wrong_tag(fault).is_some())) {
        fault.problem = Problem::Values(tags.into());
    }
    nearest
}

impl Fault {
    pub fn describe(&self, arguments: &Json) -> String {
        let (place, value) = (place(&self.path, arguments), arguments.pointer(&self.path).unwrap_or(&Json::Null));
        let member = |name: &str| shorten(format!("{place}.{name}").trim_start_matches('.'), 200).into_owned();
        let (place, value) =
            (if place.is_empty() { "arguments" } else { &place }, shorten(&value.to_text(), 60).into_owned());
        match &self.problem {
            Problem::Type(types) => {
                format!("`{place}`: expected {}, got {value}", types.names().collect::<Vec<_>>().join(" or "))
            }
            Problem::Values(values) => {
                format!("`{place}`: {value} is not one of {}", listing(values.iter().map(Json::to_text), 40))
            }
            Problem::Missing(name) => format!("`{}` is required", member(name)),
            Problem::Unknown { name, known } if known.is_empty() => {
                format!("`{}` is unknown: nothing is taken here", member(name))
            }
            Problem::Unknown { name, known } => {
                let hint = suggestion(name, known.iter().map(String::as_str));
                format!("`{}` is unknown.{hint} Known: {}", member(name), listing(known, 25))
            }
            Problem::Other(rule) => format!("`{place}`: {value} {}", shorten(rule, 300)),
        }
    }
}

/// A pointer as code would spell it: `lines[1].count`.
fn place(pointer: &str, arguments: &Json) -> String {
    let (mut place, mut parent) = (String::new(), arguments);
    for step in steps(pointer) {
        let item = step.parse::<usize>().ok().and_then(|index| parent.items().get(index));
        place += &if item.is_some() { format!("[{step}]") } else { format!(".{step}") };
        parent = item.unwrap_or(&parent[step.as_str()]);
    }
    shorten(place.trim_start_matches('.'), 200).into_owned()
}
