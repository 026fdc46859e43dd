//! What will break or mislead a host or a model.

use indexmap::IndexMap;

use super::Catalog;
use crate::Finding;
use crate::json::Json;
use crate::text::{is_invisible, listing};
use crate::tool::schema::Definitions;
use crate::tool::{Tool, is_argument_name, is_tool_name};

/// Above this many tools, common hosts refuse the list or drop the rest.
pub(crate) const MANY_TOOLS: usize = 128;
/// Hosts put `mcp__SERVER__` or the like before a name, and the whole must still fit in 64 characters.
const LONG_NAME: usize = 48;
const HEAVY_DEFINITION: usize = 8_000;
const HEAVY_LIST: usize = 100_000;

pub(crate) fn warning(
    rule: &'static str,
    place: impl Into<String>,
    problem: impl Into<String>,
    remedy: &str,
) -> Finding {
    Finding { is_error: false, rule, place: place.into(), problem: problem.into(), remedy: remedy.into() }
}

fn place_of(tool: &Tool) -> String {
    let declared = tool.declared_at.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
    let route = tool.endpoint.as_ref().map(|endpoint| format!(" ({endpoint})")).unwrap_or_default();
    format!("{declared}{}{route}", tool.name)
}

impl Catalog<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        const FEWER: &str = "Use --search, or choose with --include, --exclude, --tag or --read-only";
        let mut findings = Vec::new();
        let (count, bytes) =
            (self.listed().count(), self.listed().map(|entry| entry.definition().len()).sum::<usize>());
        if count > MANY_TOOLS {
            let problem = format!("it lists {count} tools, and many hosts refuse more than {MANY_TOOLS}");
            findings.push(Finding { is_error: true, ..warning("too-many-tools", &self.core.name, problem, FEWER) });
        } else if bytes > HEAVY_LIST {
            let problem = format!("its list has {bytes} bytes, about {} tokens in every request to a model", bytes / 4);
            findings.push(warning("heavy-list", &self.core.name, problem, FEWER));
        }
        let mut by_description: IndexMap<String, Vec<&Tool>> = IndexMap::new();
        for entry in self.tools() {
            let (tool, bytes) = (&entry.tool, entry.definition().len());
            let mut add = |rule, problem: String, remedy| findings.push(warning(rule, place_of(tool), problem, remedy));
            if tool.description.trim().is_empty() && tool.title.is_none() {
                add(
                    "missing-description",
                    "it has no description".into(),
                    "Give it a doc comment, a `summary`, or `description` in a manifest",
                );
            } else {
                by_description.entry(tool.advertised_description().to_lowercase()).or_default().push(tool);
            }
            if tool.listed_as.as_ref().map_or_else(
                || entry.definition().contains(is_invisible),
                |listed| listed.to_text().contains(is_invisible),
            ) {
                add(
                    "hidden-text",
                    "its text has characters that a model reads and a person does not see".into(),
                    "Remove them",
                );
            }
            if tool.name.len() > LONG_NAME {
                let problem =
                    format!("its name has {} characters, and with a host's prefix may pass 64", tool.name.len());
                add("long-name", problem, "Give it a shorter `name`");
            }
            if bytes > HEAVY_DEFINITION {
                let problem = format!("its definition has {bytes} bytes, about {} tokens", bytes / 4);
                add("heavy-definition", problem, "Pin or hide arguments that a model does not need, or use --search");
            }
        }
        findings.extend(self.tools().flat_map(|entry| unportable(&entry.tool)));
        for twins in by_description.values().filter(|tools| tools.len() > 1) {
            let problem =
                format!("it has the same description as {}", listing(twins[1..].iter().map(|tool| &tool.name), 5));
            findings.push(warning("duplicate-description", place_of(twins[0]), problem, "Say in each how it differs"));
        }
        findings
    }
}

/// What the portable form would have ruled out, in a tool that comes from elsewhere or has opted out of it.
fn unportable(tool: &Tool) -> Vec<Finding> {
    let Some(schema) = &tool.input_schema else { return Vec::new() };
    let mut problems = indexmap::IndexSet::new();
    let name = tool.listed_as.as_ref().map(|listed| &listed["name"]).filter(|name| !is_tool_name(&name.to_plain()));
    problems.extend(name.map(|name| (true, format!("many hosts refuse the name {name}"))));
    if schema["type"] != "object".into()
        || ["anyOf", "oneOf", "allOf"].iter().any(|keyword| schema.get(keyword).is_some())
    {
        problems.insert((true, "its input schema is not a plain object".into()));
    }
    let names = schema["properties"].members().filter(|(name, _)| !is_argument_name(name));
    problems.extend(names.map(|(name, _)| (true, format!("many hosts refuse the argument name {name:?}"))));
    let (definitions, mut nodes) = (Definitions::within(schema), vec![schema]);
    while let Some(node) = nodes.pop() {
        if node["type"] == "array".into() && node.get("items").is_none() {
            problems.insert((true, "an array in it has no `items`".into()));
        }
        let dangling = node["$ref"].as_str().filter(|reference| {
            definitions.resolve(reference).is_none()
                && reference.strip_prefix('#').and_then(|pointer| schema.pointer(pointer)).is_none()
        });
        problems.extend(dangling.map(|reference| (true, format!("the reference `{reference}` leads nowhere"))));
        let unusual =
            ["$ref", "oneOf", "allOf", "prefixItems"].into_iter().filter(|keyword| node.get(keyword).is_some());
        problems.extend(unusual.map(|keyword| (false, format!("some hosts do not understand its `{keyword}`"))));
        nodes.extend(
            ["properties", "$defs", "definitions"]
                .iter()
                .flat_map(|keyword| node[keyword].members())
                .map(|(_, inner)| inner),
        );
        nodes.extend(
            ["anyOf", "oneOf", "allOf"].iter().flat_map(|keyword| Json::items(&node[keyword])).chain(node.get("items")),
        );
    }
    let finding = |(is_error, problem)| Finding {
        is_error,
        ..warning("not-portable", place_of(tool), problem, "Correct it where the tool is defined")
    };
    problems.into_iter().map(finding).collect()
}
