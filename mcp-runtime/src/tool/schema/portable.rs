//! The schemas that are advertised: inlined, bounded in size, and in the subset that every host accepts.

use std::collections::HashSet;

use super::{Shape, Types};
use crate::json::{Json, ObjectWriter, push_string};
use crate::text::{listing, shorten};
use crate::tool::{Argument, Null, Tool};

/// How much of a schema is shown, and the size that it may then have.
#[derive(Clone, Copy)]
struct Detail {
    /// Below this depth an object shows only its required members.
    depth: usize,
    /// Characters of an argument's description, and of one further in.
    descriptions: [usize; 2],
    values: usize,
    bytes: usize,
}

/// From the fullest form to the barest. Nesting goes first, since a model needs the arguments themselves most.
const DETAILS: [Detail; 8] = [
    Detail { depth: 12, descriptions: [1024, 1024], values: 300, bytes: 10_000 },
    Detail { depth: 6, descriptions: [400, 120], values: 100, bytes: 10_000 },
    Detail { depth: 4, descriptions: [300, 80], values: 60, bytes: 10_000 },
    Detail { depth: 3, descriptions: [240, 60], values: 60, bytes: 10_000 },
    Detail { depth: 2, descriptions: [200, 40], values: 40, bytes: 12_000 },
    Detail { depth: 1, descriptions: [160, 0], values: 40, bytes: 16_000 },
    Detail { depth: 0, descriptions: [80, 0], values: 30, bytes: MAX_INPUT_BYTES },
    Detail { depth: 0, descriptions: [0, 0], values: 12, bytes: MAX_INPUT_BYTES },
];
const MAX_INPUT_BYTES: usize = 24_000;
const MAX_OUTPUT_BYTES: usize = 8_000;
/// How much deeper than [`Detail::depth`] required members are followed.
const REQUIRED_DEPTH: usize = 4;

const SCALARS_AND_OBJECT: &str = r#"{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"object"}"#;

/// The tool's `inputSchema`, as JSON of at most 24,000 bytes.
pub(crate) fn input_schema(tool: &Tool) -> String {
    if let Some(schema) = &tool.input_schema {
        return schema.to_text();
    }
    let mut arguments: Vec<&Argument> = tool.offered().collect();
    if let Some(schema) = fullest(|detail| Writer::new(detail, false).arguments(tool, &arguments)) {
        return schema;
    }
    // Too many arguments even without their descriptions. Those left out are still accepted.
    arguments.sort_by_key(|argument| !argument.is_needed());
    loop {
        arguments.truncate(arguments.len() * 3 / 4);
        if let Some(schema) = Writer::new(DETAILS[DETAILS.len() - 1], false).arguments(tool, &arguments) {
            return schema;
        }
    }
}

/// The tool's `inputSchema` in the portable form, if nothing has to be left out of it.
pub(crate) fn whole_input_schema(tool: &Tool) -> Option<String> {
    Writer::new(DETAILS[0], false).arguments(tool, &Vec::from_iter(tool.offered()))
}

/// The tool's `outputSchema`, as JSON of at most 8,000 bytes. It admits whatever the faithful schema does.
pub(crate) fn output_schema(tool: &Tool) -> Option<String> {
    let returns = tool.returns.as_ref()?;
    let schema = fullest(|detail| {
        let mut writer = Writer::new(Detail { bytes: MAX_OUTPUT_BYTES, ..detail }, true);
        writer.is_partial = tool.is_forwarded;
        let (mut out, shape) = (String::new(), returns.shape());
        if returns.is_wrapped() {
            let mut root = ObjectWriter::new(&mut out);
            writer.node(root.string("type", "object").object("properties").key("result"), &shape, Place::default())?;
        } else {
            writer.node(&mut out, &shape, Place::default())?;
        }
        (out.len() <= MAX_OUTPUT_BYTES).then_some(out)
    });
    Some(schema.unwrap_or_else(|| r#"{"type":"object"}"#.into()))
}

/// The first form that fits, found by halving: a large API has thousands of tools to write.
fn fullest(write: impl Fn(Detail) -> Option<String>) -> Option<String> {
    write(DETAILS[0]).or_else(|| {
        let (mut best, mut untried) = (None, 1..DETAILS.len());
        while !untried.is_empty() {
            let middle = untried.start.midpoint(untried.end);
            match write(DETAILS[middle]) {
                Some(schema) => (best, untried.end) = (Some(schema), middle),
                None => untried.start = middle + 1,
            }
        }
        best
    })
}

/// Where a node stands.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    depth: usize,
    argument: Option<&'a Argument>,
    shows_null: bool,
    is_required: bool,
    /// A description that the enclosing union has given already.
    described: Option<&'a str>,
}

/// Its methods answer `None` as soon as the schema is too large.
struct Writer {
    detail: Detail,
    is_output: bool,
    /// Whether a result may lack members, because it is cut or only some fields were asked for.
    is_partial: bool,
    enclosing: Vec<Vec<usize>>,
    steps: usize,
}

impl Writer {
    fn new(detail: Detail, is_output: bool) -> Self {
        Self { detail, is_output, is_partial: false, enclosing: Vec::new(), steps: 0 }
    }

    fn arguments(mut self, tool: &Tool, arguments: &[&Argument]) -> Option<String> {
        let mut out = String::new();
        let mut root = ObjectWriter::new(&mut out);
        let mut properties = root.string("type", "object").object("properties");
        for argument in arguments {
            let shows_null = argument.null != Null::Ordinary;
            let place =
                Place { argument: Some(argument), shows_null, is_required: argument.is_needed(), ..Place::default() };
            self.node(properties.any_key(&argument.name), &Shape::of(&argument.schema, &tool.definitions), place)?;
        }
        drop(properties);
        let needed = arguments.iter().filter(|argument| argument.is_needed());
        write_required(&mut root, needed.map(|argument| argument.name.as_str()).collect());
        drop(root);
        (out.len() <= self.detail.bytes).then_some(out)
    }

    fn node<'a>(&mut self, out: &mut String, shape: &Shape<'a>, place: Place<'a>) -> Option<()> {
        let mut choices = Vec::new();
        self.choices(shape, &mut choices, 0)?;
        let admits_null = choices.iter().any(|(_, kind)| *kind == "null");
        let is_any = choices.iter().any(|(_, kind)| *kind == "any");
        choices.retain(|(_, kind)| *kind != "null");
        let shows_null = (admits_null || is_any) && (self.is_output || place.shows_null);
        let values = merged_values(&choices);
        if values.is_some() {
            choices.truncate(1);
        }

        let mut node = ObjectWriter::new(out);
        let stated = place.argument.and_then(|argument| argument.description.as_deref());
        let stated = stated.or_else(|| shape.text("description"));
        let is_required_in_body = place.argument.is_some_and(|argument| argument.required_in_body);
        let mut notes = Vec::from_iter(is_required_in_body.then(|| "Required in the body.".to_owned()));
        match choices.as_slice() {
            [] => _ = node.string("type", "null"),
            [(only, kind)] if !shows_null && !is_any => {
                let stated = stated.or_else(|| only.text("description").filter(|_| values.is_none()));
                notes.extend(self.shortened(stated, place));
                self.typed(&mut node, only, kind, values.as_ref(), place, &mut notes)?;
            }
            _ => {
                notes.extend(self.shortened(stated, place));
                let mut branches = if is_any { vec![self.any_value()] } else { Vec::new() };
                let inner = Place { described: shape.text("description"), argument: None, ..place };
                for (choice, kind) in choices.iter().filter(|_| !is_any) {
                    let branch = self.branch(choice, kind, values.as_ref(), inner)?;
                    if !branches.contains(&branch) {
                        branches.push(branch);
                    }
                    self.fits(node.written() + branches.iter().map(String::len).sum::<usize>())?;
                }
                branches.extend(shows_null.then(|| r#"{"type":"null"}"#.to_owned()));
                node.list("anyOf", &branches, |out, branch| out.push_str(branch));
            }
        }
        if !self.is_output {
            let default =
                place.argument.and_then(|argument| argument.default.as_ref()).or_else(|| shape.get("default"));
            let is_short = |default: &&Json| !default.is_null() && default.to_plain().len() <= 200;
            if let Some(default) = default.filter(is_short) {
                node.json("default", default);
            }
            node.optional_string("x-mcp-header", place.argument.and_then(|argument| argument.mcp_header.as_deref()));
        }
        write_description(&mut node, &notes);
        self.fits(node.written())
    }

    fn branch<'a>(
        &mut self,
        shape: &Shape<'a>,
        kind: &str,
        values: Option<&Values<'a>>,
        place: Place<'a>,
    ) -> Option<String> {
        let mut out = String::new();
        let mut node = ObjectWriter::new(&mut out);
        let own = shape.text("description").filter(|text| Some(*text) != place.described && values.is_none());
        let mut notes = Vec::from_iter(self.shortened(own, place));
        self.typed(&mut node, shape, kind, values, place, &mut notes)?;
        write_description(&mut node, &notes);
        drop(node);
        Some(out)
    }

    /// Lists the single types that a shape stands for, through nested unions and type lists.
    fn choices<'a>(
        &mut self,
        shape: &Shape<'a>,
        found: &mut Vec<(Shape<'a>, &'static str)>,
        level: usize,
    ) -> Option<()> {
        self.steps += 1;
        self.fits(self.steps)?;
        let types = shape.likely_types();
        match shape.is_union().then(|| shape.branches()).flatten() {
            _ if shape.is_impossible() => {}
            Some(branches)
                if level < 8 && (self.detail.descriptions[0] > 0 || branches.len() <= self.detail.values) =>
            {
                branches.iter().try_for_each(|branch| self.choices(branch, found, level + 1))?;
            }
            Some(_) => found.push((shape.clone(), "any")),
            None if types == Types::ANY => found.push((shape.clone(), "any")),
            None => found.extend(types.names().map(|kind| (shape.clone(), kind))),
        }
        Some(())
    }

    fn typed<'a>(
        &mut self,
        node: &mut ObjectWriter<'_>,
        shape: &Shape<'a>,
        kind: &str,
        merged: Option<&Values<'a>>,
        place: Place<'a>,
        notes: &mut Vec<String>,
    ) -> Option<()> {
        node.string("type", kind);
        let values = merged.map(|merged| merged.values.clone()).or_else(|| values_of_kind(shape, kind));
        match values.filter(|values| !values.is_empty() && !self.is_partial) {
            // No call can be made without knowing the values of what is required.
            Some(values)
                if values.len()
                    <= if place.is_required && self.detail.depth > 0 {
                        DETAILS[0].values
                    } else {
                        self.detail.values
                    } =>
            {
                node.list("enum", values, |out, value| value.push_to(out));
                notes.extend(self.shortened(merged.and_then(|merged| merged.meanings.as_deref()), place));
            }
            Some(values) if self.detail.descriptions[0] > 0 => {
                notes.push(format!("One of {}.", listing(values.iter().map(|value| value.to_plain()), 5)));
            }
            _ => {}
        }
        if !self.is_output {
            write_constraints(node, shape, kind, notes);
        }
        let inner = Place { depth: place.depth + 1, shows_null: place.shows_null, ..Place::default() };
        if !matches!(kind, "array" | "object") {
            return Some(());
        }
        // A cycle is cut at an object, which can stand undescribed where a list cannot.
        let keywords = ["properties", "additionalProperties", "items", "prefixItems"]
            .into_iter()
            .flat_map(|keyword| shape.all(keyword));
        let identity: Vec<usize> = keywords.map(|value| std::ptr::from_ref(value).addr()).collect();
        let repeats = self.enclosing.iter().filter(|outer| **outer == identity).count();
        if repeats > usize::from(kind == "array") || self.enclosing.len() >= 2 * (self.detail.depth + REQUIRED_DEPTH) {
            if kind == "array" {
                node.object("items").raw("anyOf", &format!("[{}]", self.any_value()));
            }
            notes.push(format!(
                "A nested {}; its members are not repeated here.",
                shape.name().as_deref().unwrap_or(kind)
            ));
            return Some(());
        }
        self.enclosing.push(identity);
        match kind {
            "array" => self.items(node, shape, Place { depth: place.depth, shows_null: false, ..inner }, notes)?,
            _ => self.members(node, shape, inner, notes)?,
        }
        self.enclosing.pop().map(drop)
    }

    fn items<'a>(
        &mut self,
        node: &mut ObjectWriter<'_>,
        shape: &Shape<'a>,
        place: Place<'a>,
        notes: &mut Vec<String>,
    ) -> Option<()> {
        let tuple = shape.get("prefixItems").map_or(&[][..], Json::items);
        let mut shapes: Vec<Shape> = tuple.iter().map(|item| shape.beside(item)).collect();
        if !tuple.is_empty() {
            let kinds = shapes.iter().map(|item| item.likely_types().names().collect::<Vec<_>>().join(" or "));
            notes.push(format!("In order: {}.", listing(kinds, 12)));
        }
        let is_full = shape.bound("maxItems").and_then(Json::as_f64) == Some(tuple.len() as f64);
        let is_open = tuple.is_empty() || (self.is_output && !is_full);
        shapes.extend(shape.child("items").or_else(|| is_open.then(|| shape.beside(&Json::Bool(true)))));
        let mut written = Vec::new();
        for item in shapes.iter().filter(|item| !item.is_impossible() || tuple.is_empty()) {
            let mut out = String::new();
            self.node(&mut out, item, place)?;
            if !written.contains(&out) {
                written.push(out);
            }
        }
        match written.as_slice() {
            [only] => _ = node.raw("items", only),
            _ => _ = node.object("items").list("anyOf", &written, |out, item| out.push_str(item)),
        }
        self.fits(node.written())
    }

    fn members<'a>(
        &mut self,
        node: &mut ObjectWriter<'_>,
        shape: &Shape<'a>,
        place: Place<'a>,
        notes: &mut Vec<String>,
    ) -> Option<()> {
        let required: HashSet<&str> = shape.required().into_iter().collect();
        let hidden = if self.is_output { "writeOnly" } else { "readOnly" };
        let mut members = shape.members();
        if members.is_empty() && !self.is_output {
            let of_others = shape.child("additionalProperties").unwrap_or_else(|| shape.beside(&Json::Bool(true)));
            members.extend(shape.required().into_iter().map(|name| (name, of_others.clone())));
        }
        members.retain(|(_, member)| !member.is(hidden) && !member.is_impossible());
        let is_cut = place.depth > self.detail.depth;
        if is_cut {
            let follows = !self.is_output && place.depth <= self.detail.depth + REQUIRED_DEPTH;
            let left_out: Vec<_> = members.extract_if(.., |(name, _)| !(follows && required.contains(name))).collect();
            if !left_out.is_empty() && self.detail.descriptions[0] > 0 {
                notes.push(format!("Optional members: {}.", listing(left_out.iter().map(|(name, _)| name), 12)));
            }
        }
        if !members.is_empty() {
            let mut properties = node.object("properties");
            for (name, member) in &members {
                self.node(properties.any_key(name), member, Place { is_required: required.contains(name), ..place })?;
            }
        }
        if !self.is_partial {
            write_required(
                node,
                members.iter().map(|(name, _)| *name).filter(|name| required.contains(name)).collect(),
            );
        }
        // The notes beside a forwarded result would not fit the schema of a map's values.
        let has_notes = self.is_partial && place.depth == 1;
        let has_patterns = shape.get("patternProperties").is_some();
        let others = shape.child("additionalProperties").filter(|_| !is_cut && !has_notes && !has_patterns);
        if let Some(others) = others.filter(|others| others.likely_types() != Types::ANY || others.is_union()) {
            self.node(node.key("additionalProperties"), &others, place)?;
        }
        Some(())
    }

    /// The branches that stand for any value. What is returned may nest lists without end.
    fn any_value(&self) -> String {
        let items = if self.is_output { "{}".to_owned() } else { format!(r#"{{"anyOf":[{SCALARS_AND_OBJECT}]}}"#) };
        let null = if self.is_output { r#",{"type":"null"}"# } else { "" };
        format!(r#"{SCALARS_AND_OBJECT},{{"type":"array","items":{items}}}{null}"#)
    }

    fn shortened(&self, description: Option<&str>, place: Place<'_>) -> Option<String> {
        let limit = self.detail.descriptions[place.depth.min(1)];
        description.filter(|text| limit > 0 && !text.is_empty()).map(|text| shorten(text, limit).into_owned())
    }

    fn fits(&self, size: usize) -> Option<()> {
        (size <= self.detail.bytes).then_some(())
    }
}

/// The constants of a union that has nothing else, such as a Rust enum with documented variants.
struct Values<'a> {
    values: Vec<&'a Json>,
    meanings: Option<String>,
}

fn merged_values<'a>(choices: &[(Shape<'a>, &str)]) -> Option<Values<'a>> {
    let [(_, first_kind), _, ..] = choices else { return None };
    let (mut values, mut meanings) = (Vec::new(), Vec::new());
    for (shape, kind) in choices {
        let own = values_of_kind(shape, kind).filter(|_| kind == first_kind)?;
        // A description that the branch only inherits from its union says nothing about the value.
        let has_own = |keyword: &&str| {
            shape
                .all(keyword)
                .next()
                .is_some_and(|text| choices.iter().any(|(other, _)| other.get(keyword) != Some(text)))
        };
        if let ([value], Some(keyword)) =
            (own.as_slice(), ["description", "title"].iter().find(|keyword| has_own(keyword)))
        {
            let is_shared = |text: &str| {
                choices
                    .iter()
                    .all(|(other, _)| other.all(keyword).any(|each| each.as_str().map(str::trim) == Some(text)))
            };
            meanings.extend(
                shape.text(keyword).filter(|text| !is_shared(text)).map(|text| format!("{}: {text}", value.to_plain())),
            );
        }
        values.extend(own);
    }
    Some(Values { values, meanings: (!meanings.is_empty()).then(|| meanings.join("; ")) })
}

fn values_of_kind<'a>(shape: &Shape<'a>, kind: &str) -> Option<Vec<&'a Json>> {
    let mut values = shape.values()?;
    values.retain(|value| Types::named(kind).contains(Types::of_value(value)));
    Some(values)
}

fn write_constraints(node: &mut ObjectWriter<'_>, shape: &Shape<'_>, kind: &str, notes: &mut Vec<String>) {
    let bounds: &[&str] = match kind {
        "string" => &["minLength", "maxLength"],
        "integer" | "number" => &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
        "array" => &["minItems", "maxItems"],
        "object" => &["minProperties", "maxProperties"],
        _ => &[],
    };
    for (keyword, bound) in bounds.iter().filter_map(|keyword| Some((keyword, shape.bound(keyword)?))) {
        node.json(keyword, bound);
    }
    if kind == "array" && shape.is("uniqueItems") {
        node.raw("uniqueItems", "true");
    }
    if kind == "string" {
        node.optional_string("pattern", shape.get("pattern").and_then(Json::as_str).filter(|text| text.len() <= 500));
        match shape.text("format") {
            Some("date-time") => _ = node.string("format", "date-time"),
            Some("byte") => notes.push("Format: base64.".into()),
            Some("string" | "text" | "password" | "binary") | None => {}
            Some(format) => notes.push(format!("Format: {}.", shorten(format, 40))),
        }
    }
}

fn write_required(node: &mut ObjectWriter<'_>, names: Vec<&str>) {
    if !names.is_empty() {
        node.list("required", names, push_string);
    }
}

fn write_description(node: &mut ObjectWriter<'_>, notes: &[String]) {
    if !notes.is_empty() {
        node.string("description", &shorten(&notes.join(" "), 1024));
    }
}
