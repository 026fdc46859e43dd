//! Replies that come piece by piece: server-sent events and JSON lines.

use super::body::Format;
use super::redact::Redactor;
use crate::json::{ObjectWriter, Raw, push_compact, push_list, push_string};
use crate::text::shorten;
use crate::tool::Context;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stream {
    Events,
    Lines,
}

impl Stream {
    pub fn of(media_type: &str) -> Option<Self> {
        match media_type.get(..17) {
            Some(start) if start.eq_ignore_ascii_case("text/event-stream") => Some(Self::Events),
            _ => (Format::of(media_type) == Format::Lines).then_some(Self::Lines),
        }
    }

    /// The whole stream as a compact JSON list. A piece that is not JSON is a string in it.
    pub fn to_list(self, text: &str) -> String {
        let push = |out: &mut String, piece: &str| match Raw::parse_any_depth(piece) {
            Ok(json) => push_compact(out, json),
            Err(_) => push_string(out, piece),
        };
        let mut list = String::new();
        match self {
            Self::Lines => {
                // The records of a JSON sequence may span lines.
                let separator = if text.starts_with('\u{1e}') { '\u{1e}' } else { '\n' };
                push_list(&mut list, text.split(separator).filter_map(|line| self.data_of(line)), push);
            }
            Self::Events => push_list(&mut list, events(text), |out, (name, data)| match name {
                Some(name) => push(ObjectWriter::new(out).string("event", name).key("data"), &data),
                None => push(out, &data),
            }),
        }
        list
    }

    fn data_of(self, line: &str) -> Option<&str> {
        match self {
            Self::Events => field(line, "data"),
            Self::Lines => Some(line.trim_start_matches('\u{1e}').trim()).filter(|line| !line.is_empty()),
        }
    }
}

fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let value = line.strip_prefix(name)?.strip_prefix(':')?;
    Some(value.strip_prefix(' ').unwrap_or(value))
}

/// Each event's name, unless it is the default, and its data.
fn events(text: &str) -> Vec<(Option<&str>, String)> {
    let lines: Vec<&str> = text.lines().flat_map(|line| line.split('\r')).collect();
    let blocks = lines.split(|line| line.is_empty()).filter_map(|block| {
        let data: Vec<&str> = block.iter().filter_map(|line| field(line, "data")).collect();
        let name = block.iter().find_map(|line| field(line, "event")).filter(|name| *name != "message");
        (!data.is_empty()).then(|| (name, data.join("\n")))
    });
    blocks.collect()
}

/// Reports each line of a stream as progress, when it has arrived whole.
pub(super) struct Relay {
    stream: Stream,
    line_start: usize,
    searched: usize,
    count: u32,
}

impl Relay {
    pub fn of(media_type: Option<&str>) -> Option<Self> {
        Some(Self {
            stream: Stream::of(media_type.filter(|kind| *kind != "application/json")?)?,
            line_start: 0,
            searched: 0,
            count: 0,
        })
    }

    pub fn report(&mut self, so_far: &[u8], context: &Context, redactor: &Redactor) {
        for end in memchr::memchr_iter(b'\n', &so_far[self.searched..]).map(|at| self.searched + at) {
            if let Some(data) = self.stream.data_of(String::from_utf8_lossy(&so_far[self.line_start..end]).trim_end()) {
                self.count += 1;
                context.progress(self.count.into(), None, shorten(&redactor.message(data), 200));
            }
            self.line_start = end + 1;
        }
        self.searched = so_far.len();
    }
}
