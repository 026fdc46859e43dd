//! A manifest as a JSON tree that remembers on which line each value stands.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use mcp_runtime::json::{Number, escape_step};
use mcp_runtime::text::{listing, suggestion};
use mcp_runtime::{Error, Json};
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::de::{DeTable, DeValue};

use crate::document::{decode, read_file};

pub(super) struct File {
    pub name: String,
    pub folder: PathBuf,
    pub content: Json,
    line_starts: Vec<usize>,
    /// Where each key starts, by its JSON pointer.
    offsets: HashMap<String, usize>,
}

impl File {
    pub fn read(path: &str, limit: usize) -> Result<Self, Error> {
        let too_large = || Error::new(format!("the manifest is larger than the limit of {limit} bytes"));
        let bytes = read_file(Path::new(path), limit)
            .and_then(|bytes| bytes.ok_or_else(too_large))
            .map_err(|error| error.at(path))?;
        let text = decode(&bytes).map_err(|error| error.at(path))?;
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let folder = Path::new(path).parent().unwrap_or(Path::new("")).to_owned();
        let mut file = Self { name: path.into(), folder, content: Json::Null, line_starts, offsets: HashMap::new() };
        let table = DeTable::parse(&text).map_err(|error| {
            let start = error.span().map_or(0, |span: Range<usize>| span.start);
            Error::new(format!("this is not valid TOML: {}", error.message())).at(file.place_of_offset(start))
        })?;
        file.content = file.convert(&DeValue::Table(table.into_inner()), "")?;
        Ok(file)
    }

    fn convert(&mut self, value: &DeValue<'_>, pointer: &str) -> Result<Json, Error> {
        let number = |digits: &str| Number::parse(digits.trim_start_matches('+')).map(Json::Number);
        let converted = match value {
            DeValue::String(text) => Some(text.replace("\r\n", "\n").into()),
            DeValue::Integer(integer) => i128::from_str_radix(integer.as_str(), integer.radix())
                .ok()
                .and_then(|integer| number(&integer.to_string())),
            DeValue::Float(float) => number(float.as_str()),
            DeValue::Boolean(flag) => Some((*flag).into()),
            DeValue::Datetime(time) => Some(time.to_string().into()),
            DeValue::Array(items) => Some(
                items
                    .iter()
                    .enumerate()
                    .map(|(index, item)| self.convert(item.get_ref(), &format!("{pointer}/{index}")))
                    .collect::<Result<_, _>>()?,
            ),
            DeValue::Table(table) => {
                let mut members: Vec<_> = table.iter().collect();
                members.sort_by_key(|(key, _)| key.span().start);
                let members = members.into_iter().map(|(key, member)| {
                    let inner = below(pointer, key.get_ref());
                    self.offsets.insert(inner.clone(), key.span().start);
                    Ok((key.get_ref().to_string(), self.convert(member.get_ref(), &inner)?))
                });
                Some(Json::Object(members.collect::<Result<_, Error>>()?))
            }
        };
        converted.ok_or_else(|| self.error(pointer, "JSON has no such number"))
    }

    fn place_of_offset(&self, offset: usize) -> String {
        format!("{}:{}", self.name, self.line_starts.partition_point(|start| *start <= offset))
    }

    /// `file:line` of the value at `pointer`, or of the nearest that holds it.
    pub fn place(&self, pointer: &str) -> String {
        let mut holders =
            std::iter::successors(Some(pointer), |pointer| pointer.rsplit_once('/').map(|(parent, _)| parent));
        self.place_of_offset(holders.find_map(|pointer| self.offsets.get(pointer)).copied().unwrap_or_default())
    }

    pub fn error(&self, pointer: &str, problem: impl std::fmt::Display) -> Error {
        Error::new(problem).at(self.place(pointer))
    }

    /// Reads `value`, which stands at `pointer`. `more_keys` are those that the caller has taken out of it before.
    pub fn read_as<T: DeserializeOwned>(&self, value: &Json, pointer: &str, more_keys: &[&str]) -> Result<T, Error> {
        let text = value.to_string();
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text)).map_err(|error| {
            let steps = error.path().iter().filter_map(|segment| match segment {
                Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
                Segment::Seq { index } => Some(index.to_string()),
                Segment::Unknown => None,
            });
            let steps: Vec<String> = steps.collect();
            let pointer = steps.iter().fold(pointer.to_owned(), |pointer, step| below(&pointer, step));
            let message = error.inner().to_string();
            let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
            self.error(
                &pointer,
                explain(
                    message,
                    steps.last().map_or("", String::as_str),
                    if steps.len() <= 1 { more_keys } else { &[] },
                ),
            )
        })
    }
}

pub(super) fn below(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", escape_step(key))
}

fn explain(message: &str, key: &str, more_keys: &[&str]) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next().filter(|_| message.starts_with("unknown ")) {
        Some(wrong) => {
            let known: Vec<&str> = quoted.chain(more_keys.iter().copied()).collect();
            match suggestion(wrong, known.iter().copied()) {
                hint if hint.is_empty() => format!("`{wrong}` is unknown here. Use one of: {}", listing(known, 60)),
                hint => format!("`{wrong}` is unknown here.{hint}"),
            }
        }
        // The value may be a credential that stands in the wrong place.
        None if message.starts_with("invalid type") => {
            format!("`{key}` has the wrong type: expected {}", message.rsplit("expected ").next().unwrap_or_default())
        }
        None if key.is_empty() => message.into(),
        None => format!("`{key}`: {message}"),
    }
}
