//! The one argument check: defaults, harmless conversions, and every mistake at once.

mod convert;
mod faults;
mod instance;

use std::collections::{BTreeMap, HashSet};

pub use convert::convert;
use faults::{Fault, Problem};
use indexmap::IndexSet;
use instance::Exact;
use serde_json::Value;

use super::schema::{Types, checked_schema, output_schema};
use super::{Null, Tool, ToolError};
use crate::json::{Json, Object, steps};

const MAX_MISTAKES: usize = 30;
/// Each round of mending can uncover one more level, such as a number in a string in a list in a string.
const MAX_ROUNDS: usize = 8;

pub(crate) struct Checker {
    validator: jsonschema::Validator<Exact>,
    schema: Value,
}

impl Checker {
    pub fn new(tool: &Tool) -> Result<Self, ToolError> {
        Self::of(checked_schema(tool))
            .map_err(|error| ToolError::new(format!("The input schema of `{}` is broken: {error}", tool.name)))
    }

    /// `None` unless it advertises a schema that no Rust type holds its replies to.
    pub fn of_output(tool: &Tool) -> Option<Self> {
        tool.endpoint.as_ref().filter(|endpoint| endpoint.reply_type.is_none())?;
        tool.returns.as_ref().filter(|returns| returns.is_advertised)?;
        Self::of(serde_json::from_str(&output_schema(tool)?).ok()?).ok()
    }

    fn of(schema: Value) -> Result<Self, String> {
        let options = jsonschema::options_for::<Exact>().offline().should_validate_formats(false);
        Ok(Self { validator: options.build(&schema).map_err(|error| error.to_string())?, schema })
    }

    pub fn admits(&self, value: &Json) -> bool {
        self.validator.is_valid(value)
    }

    /// The arguments as the function or endpoint gets them, with defaults and pinned values.
    pub fn check(&self, tool: &Tool, arguments: Object) -> Result<Object, ToolError> {
        let mut arguments = Json::Object(arguments);
        let (mut faults, mut enums) = (Vec::new(), faults::Enums::new());
        for round in 1..=MAX_ROUNDS {
            faults.clear();
            fill_defaults(tool, &mut arguments);
            let steps = |for_each: usize| 20_000 + for_each * containers(&arguments);
            let too_tangled = || {
                ToolError::mistakes(vec!["they nest too many alternatives to be checked: send a smaller part".into()])
            };
            if !instance::within(steps(2000), || self.validator.is_valid(&arguments)).ok_or_else(too_tangled)? {
                let collect = || {
                    self.validator
                        .iter_errors(&arguments)
                        .for_each(|error| faults::collect(&error, &self.schema, &mut enums, &mut faults))
                };
                instance::within(steps(50), collect).ok_or_else(too_tangled)?;
            }
            if round == MAX_ROUNDS || !mend(tool, &mut arguments, &faults) {
                break;
            }
        }
        let mistakes = mistakes(tool, &arguments, &faults);
        match arguments {
            Json::Object(mut arguments) if mistakes.is_empty() => {
                for (name, value) in tool.arguments.iter().filter_map(|each| Some((&each.name, each.pinned.as_ref()?)))
                {
                    arguments.insert(name, value.clone());
                }
                Ok(arguments)
            }
            _ => Err(ToolError::mistakes(mistakes)),
        }
    }
}

fn containers(value: &Json) -> usize {
    match value {
        Json::Array(items) => 1 + items.iter().map(containers).sum::<usize>(),
        Json::Object(members) => 1 + members.iter().map(|(_, member)| containers(member)).sum::<usize>(),
        _ => 0,
    }
}

fn fill_defaults(tool: &Tool, arguments: &mut Json) {
    let Json::Object(arguments) = arguments else { return };
    for (name, default) in tool.offered().filter_map(|argument| Some((&argument.name, argument.default.as_ref()?))) {
        if arguments.get(name).is_none() {
            arguments.insert(name, default.clone());
        }
    }
}

/// Converts what can be converted and drops what stands for "not given". Tells whether anything changed.
fn mend(tool: &Tool, arguments: &mut Json, faults: &[Fault]) -> bool {
    let mut changed = false;
    let mut unused: BTreeMap<&str, HashSet<String>> = BTreeMap::new();
    for fault in faults {
        let Some(value) = arguments.pointer_mut(&fault.path) else { continue };
        let converted = match &fault.problem {
            Problem::Type(types) => convert(value, *types),
            Problem::Values(values) => {
                let types = values.iter().map(Types::of_value).fold(Types::NONE, Types::or);
                convert(value, types).filter(|converted| values.contains(converted))
            }
            _ => None,
        };
        if let Some(converted) = converted.filter(|converted| converted != value) {
            (*value, changed) = (converted, true);
        } else if let Some(last) = fault.path.rfind('/').filter(|_| means_absent(tool, &fault.path, value)) {
            unused.entry(&fault.path[..last]).or_default().extend(steps(&fault.path[last..]));
        }
    }
    for (path, names) in unused {
        // An empty filter would delete everything.
        let widens =
            |parent: &Object| !path.is_empty() && names.len() == parent.len() && tool.effect() == "destructive";
        if let Some(Json::Object(parent)) = arguments.pointer_mut(path)
            && !widens(parent)
        {
            parent.retain(|name, _| !names.contains(name));
            changed = true;
        }
    }
    changed
}

/// Models fill unused arguments with null or `""`. Those are dropped, unless that could change a write.
fn means_absent(tool: &Tool, path: &str, value: &Json) -> bool {
    match value {
        Json::Null => match steps(path).next().and_then(|name| tool.argument(&name)) {
            Some(argument) => argument.null == Null::Ordinary,
            None => false,
        },
        Json::String(text) => text.is_empty() && tool.is_read_only(),
        _ => false,
    }
}

fn mistakes(tool: &Tool, arguments: &Json, faults: &[Fault]) -> Vec<String> {
    let listed: HashSet<&str> = faults
        .iter()
        .filter(|fault| matches!(fault.problem, Problem::Values(_)))
        .map(|fault| fault.path.as_str())
        .collect();
    // The list of allowed values says more than their type does.
    let telling = faults.iter().filter(|fault| match fault.problem {
        Problem::Type(types) => {
            !listed.contains(fault.path.as_str()) || types.and(Types::OBJECT.or(Types::ARRAY)) != Types::NONE
        }
        _ => true,
    });
    let mut mistakes: IndexSet<String> = telling.take(MAX_MISTAKES).map(|fault| fault.describe(arguments)).collect();
    // A Rust type may refuse more than its schema says. A function finds that out itself when it reads the value.
    if tool.endpoint.is_some() || !faults.is_empty() {
        let faulty: HashSet<String> = faults.iter().filter_map(|fault| steps(&fault.path).next()).collect();
        let unfaulted = tool.offered().filter(|argument| !faulty.contains(&argument.name));
        mistakes.extend(unfaulted.filter_map(|argument| argument.type_mistake(arguments.get(&argument.name)?)));
    }
    if tool.other_arguments.is_some() {
        let reserved = tool.arguments.iter().filter(|each| !each.is_offered() && arguments.get(&each.name).is_some());
        mistakes.extend(reserved.map(|argument| format!("`{}` is set by the server", argument.name)));
    }
    if faults.len() > MAX_MISTAKES {
        mistakes.insert("and more".into());
    }
    mistakes.into_iter().collect()
}
