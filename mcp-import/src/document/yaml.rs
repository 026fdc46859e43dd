//! YAML as JSON, by the core schema of YAML 1.2: `NO`, `on` and dates are text, and numbers keep their digits.
//!
//! It is built from the parser's events, since going through serde would turn every number into a float.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle};
use mcp_runtime::json::{Number, Object};
use mcp_runtime::{Error, Json};

use super::syntax::MAX_DEPTH;

/// What a value costs in memory apart from its text, roughly.
const NODE_BYTES: usize = 64;

#[derive(Clone)]
struct Value {
    json: Json,
    bytes: usize,
    depth: usize,
}

struct Open {
    value: Value,
    anchor: usize,
    key: Option<String>,
}

struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Value>,
    /// How much more may be copied for anchors and aliases.
    allowance: usize,
    root: Option<Json>,
}

pub(super) fn parse(text: &str) -> Result<Json, Error> {
    let mut builder =
        Builder { open: Vec::new(), anchors: HashMap::new(), allowance: (32 << 20) + 16 * text.len(), root: None };
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| Error::new(format!("this is not valid YAML: {error}")))?;
        builder.take(event).map_err(|problem| Error::new(format!("line {}: {problem}", span.start.line())))?;
        if let Some(root) = builder.root.take().filter(|root| !root.is_null()) {
            return Ok(root);
        }
    }
    Ok(Json::Null)
}

impl Builder {
    fn take(&mut self, event: Event<'_>) -> Result<(), String> {
        let leaf = |json: Json, length: usize| Value { json, bytes: NODE_BYTES + length, depth: 0 };
        let (value, anchor) = match event {
            Event::MappingStart { anchor_id, .. } => {
                return self.begin(leaf(Object::new().into(), NODE_BYTES), anchor_id);
            }
            Event::SequenceStart { anchor_id, .. } => return self.begin(leaf(Json::Array(Vec::new()), 0), anchor_id),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                self.open.pop().map(|open| (open.value, open.anchor)).ok_or("an end without a start")?
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_key =
                    self.open.last().is_some_and(|open| open.key.is_none() && open.value.json.as_object().is_some());
                let is_text = is_key
                    || !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.suffix() == "str");
                let length = value.len();
                (
                    leaf(
                        Some(&value)
                            .filter(|_| !is_text)
                            .and_then(|plain| typed(plain))
                            .unwrap_or_else(|| value.into_owned().into()),
                        length,
                    ),
                    anchor_id,
                )
            }
            Event::Alias { anchor_id, .. } => {
                let bytes = self.anchors.get(&anchor_id).ok_or("an alias stands inside what it names")?.bytes;
                self.spend(bytes)?;
                (self.anchors[&anchor_id].clone(), 0)
            }
            _ => return Ok(()),
        };
        if anchor != 0 {
            self.spend(value.bytes)?;
            self.anchors.insert(anchor, value.clone());
        }
        self.check_depth(value.depth)?;
        self.add(value);
        Ok(())
    }

    fn begin(&mut self, value: Value, anchor: usize) -> Result<(), String> {
        self.open.push(Open { value, anchor, key: None });
        self.check_depth(0)
    }

    fn check_depth(&self, below: usize) -> Result<(), String> {
        if self.open.len() + below > MAX_DEPTH {
            Err(format!("nested deeper than the limit of {MAX_DEPTH} levels"))
        } else {
            Ok(())
        }
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.allowance = self
            .allowance
            .checked_sub(bytes)
            .ok_or("its aliases expand beyond the limit of 32 MiB and 16 times the file's size")?;
        Ok(())
    }

    fn add(&mut self, value: Value) {
        let Some(parent) = self.open.last_mut() else {
            self.root = Some(value.json);
            return;
        };
        parent.value.bytes += value.bytes;
        parent.value.depth = parent.value.depth.max(value.depth + 1);
        match (&mut parent.value.json, parent.key.take(), value.json) {
            (Json::Array(items), _, item) => items.push(item),
            (_, None, Json::String(key)) => parent.key = Some(key),
            (_, None, key) => parent.key = Some(key.to_string()),
            (Json::Object(object), Some(key), merged) if key == "<<" => {
                for (key, member) in std::iter::once(&merged).chain(merged.items()).flat_map(Json::members) {
                    if object.get(key).is_none() {
                        object.insert(key, member.clone());
                    }
                }
            }
            (Json::Object(object), Some(key), member) => object.insert(key, member),
            _ => {}
        }
    }
}

/// `None` for text. A number that JSON cannot write as it stands, such as `007` or `0x1F`, stays text too.
fn typed(plain: &str) -> Option<Json> {
    match plain {
        "" | "~" | "null" | "Null" | "NULL" => Some(Json::Null),
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => Number::parse(plain).map(Json::Number),
    }
}
