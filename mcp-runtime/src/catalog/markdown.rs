use std::fmt::Write;

use super::{Catalog, definition};
use crate::json::Json;
use crate::text::{is_invisible, listing, summary};
use crate::tool::Kind;

impl Catalog<'_> {
    pub fn markdown(&self) -> String {
        let mut out = format!("# {} {}\n\n", plain(&self.core.name), plain(&self.core.version));
        out.extend(self.core.instructions.iter().map(|instructions| plain(instructions) + "\n\n"));
        out += "| Name | Effect | Summary |\n|---|---|---|\n";
        for tool in self.tools().chain(self.others()).map(|entry| &entry.tool) {
            let summary = plain(&summary(&tool.advertised_description(), 100));
            let _ =
                writeln!(out, "| [`{}`](#{}) | {} | {summary} |", tool.name, tool.name.to_lowercase(), tool.effect());
        }
        for entry in self.tools().chain(self.others()) {
            let tool = &entry.tool;
            let _ = writeln!(out, "\n## `{}`\n\n{}\n", tool.name, plain(&tool.advertised_description()));
            let uri = if let Kind::Resource { uri, .. } = &tool.kind { Some(uri.clone()) } else { None };
            let facts = [
                ("Effect", Some(format!("{}{}", tool.effect(), if tool.confirm { ", after approval" } else { "" }))),
                ("URI", uri),
                ("Route", tool.endpoint.as_ref().map(ToString::to_string)),
                ("Tags", Some(tool.tags.join(", "))),
                ("Scopes", Some(tool.scopes.join(", "))),
            ];
            for (name, fact) in facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))) {
                out.extend((!fact.is_empty()).then(|| format!("- {name}: {}\n", plain(&fact))));
            }
            let mut rows = String::new();
            write_arguments(&mut rows, &definition(entry)["inputSchema"], "");
            if !rows.is_empty() {
                let _ = write!(out, "\n| Argument | Type | Required | Description |\n|---|---|---|---|\n{rows}");
            }
        }
        out
    }
}

fn write_arguments(out: &mut String, object: &Json, prefix: &str) {
    for (name, schema) in object["properties"].members() {
        let required = if object["required"].items().contains(&name.into()) { "yes" } else { "" };
        let rules = schema.members().filter(|(key, _)| {
            ["default", "pattern"].contains(key) || key.starts_with("min") || key.starts_with("max")
        });
        let rules: String = rules.map(|(key, value)| format!(" ({key}: {value})")).collect();
        let description = format!("{}{rules}", schema["description"].as_str().unwrap_or_default());
        let name = format!("{prefix}{name}");
        let _ =
            writeln!(out, "| {} | {} | {required} | {} |", plain(&name), plain(&type_of(schema)), plain(&description));
        std::iter::once(schema)
            .chain(schema["anyOf"].items())
            .for_each(|object| write_arguments(out, object, &format!("{name}.")));
        write_arguments(out, &schema["items"], &format!("{name}[]."));
    }
}

fn type_of(schema: &Json) -> String {
    match (schema["enum"].items(), schema["anyOf"].items(), schema.get("items")) {
        (values @ [_, ..], ..) => listing(values.iter().map(Json::to_text), 20),
        (_, branches @ [_, ..], _) => branches.iter().map(type_of).collect::<Vec<_>>().join(" or "),
        (.., Some(items)) => format!("list of {}", type_of(items)),
        _ => schema["type"].as_str().unwrap_or("any").into(),
    }
}

/// Someone else's text on one line, in which nothing is markup.
fn plain(text: &str) -> String {
    let (line, mut plain) = (text.split_whitespace().collect::<Vec<_>>().join(" "), String::new());
    for (at, character) in
        line.char_indices().filter(|(_, character)| !character.is_control() && !is_invisible(*character))
    {
        let is_in_word = line[..at].ends_with(char::is_alphanumeric);
        match character {
            '<' => plain += "&lt;",
            '&' => plain += "&amp;",
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' => plain.extend(['\\', character]),
            '.' if at > 0 && line[..at].parse::<u32>().is_ok() => plain += "\\.",
            ':' if line[at..].starts_with("://") => plain += "\\:",
            '_' if !is_in_word => plain += "\\_",
            '#' | '>' | '-' | '+' if at == 0 => plain.extend(['\\', character]),
            _ => plain.push(character),
        }
    }
    plain
}
