use std::time::Duration;

use crate::Error;
use crate::text::suggestion;

/// A longer time could overflow the clock that it is added to.
pub(crate) const LONGEST: Duration = Duration::from_secs(366 * 86_400);

/// The limits of a server. Change them through [`Server::limits`](crate::Server::limits).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The deadline of a call, not counting a wait for a person. Default: 60 s.
    pub timeout: Duration,
    /// The deadline of a task. Default: 1 hour.
    pub task_timeout: Duration,
    /// The size of a message from a client. Default: 16 MiB.
    pub message_bytes: usize,
    /// How deep a message from a client may nest. Default: 128.
    pub message_depth: usize,
    /// The size of an upstream's reply, after decompression. Default: 32 MiB.
    pub reply_bytes: usize,
    /// The size to which a forwarded result is cut, or `None` not to cut. Default: 40,000 bytes.
    pub result_budget: Option<usize>,
    /// The size of a description, with all its files. Default: 128 MiB.
    pub description_bytes: usize,
    /// How many entries a page of a list has, or `None` for one page. Default: one page.
    pub page_size: Option<usize>,
    /// How many calls may run at once. Default: 4,096.
    pub calls: usize,
    /// How many HTTP connections may be open at once. Default: 10,000.
    pub connections: usize,
    /// How many streams of notifications one authenticated caller may hold. Default: 100.
    pub streams: usize,
    /// How long an HTTP client may take to send a request's head, and again its body, or leave its answer unread. Default: 30 s.
    pub read_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(60),
            task_timeout: Duration::from_secs(3600),
            message_bytes: 16 << 20,
            message_depth: 128,
            reply_bytes: 32 << 20,
            result_budget: Some(40_000),
            description_bytes: 128 << 20,
            page_size: None,
            calls: 4096,
            connections: 10_000,
            streams: 100,
            read_timeout: Duration::from_secs(30),
        }
    }
}

impl Limits {
    /// Sets the limit that has this field's name from a text, such as `30s`, `64MB` or `off`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        const NAMES: &str = "timeout task_timeout message_bytes message_depth reply_bytes result_budget description_bytes \
            page_size calls connections streams read_timeout";
        let within = |least: usize, most: usize| {
            let number = parse_size(value).filter(|number| (least..=most).contains(number));
            let range =
                if most == usize::MAX { format!("of at least {least}") } else { format!("from {least} to {most}") };
            number.ok_or_else(|| Error::new(format!("`{value}` is no value for {name}: give a number {range}")))
        };
        let unless_off = |least: usize| (value != "off").then(|| within(least, usize::MAX)).transpose();
        match name.replace('-', "_").as_str() {
            "timeout" => self.timeout = parse_duration(value)?,
            "task_timeout" => self.task_timeout = parse_duration(value)?,
            "read_timeout" => self.read_timeout = parse_duration(value)?,
            "message_bytes" => self.message_bytes = within(1, usize::MAX)?,
            // Deeper values could overflow the stack.
            "message_depth" => self.message_depth = within(4, 512)?,
            "reply_bytes" => self.reply_bytes = within(1, usize::MAX)?,
            "description_bytes" => self.description_bytes = within(1, usize::MAX)?,
            // Less would not hold the note that says how to read on.
            "result_budget" => self.result_budget = unless_off(500)?,
            "page_size" => self.page_size = unless_off(1)?,
            "calls" => self.calls = within(1, usize::MAX)?,
            "streams" => self.streams = within(1, usize::MAX)?,
            "connections" => self.connections = within(1, usize::MAX)?,
            _ => {
                let names = NAMES.split_whitespace();
                return Err(Error::new(format!(
                    "there is no limit `{name}`.{} There are: {}",
                    suggestion(name, names.clone()),
                    crate::text::listing(names, 20)
                )));
            }
        }
        Ok(())
    }
}

fn parse_size(text: &str) -> Option<usize> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let units = [
        ("", 1),
        ("k", 1000),
        ("m", 1_000_000),
        ("g", 1_000_000_000),
        ("ki", 1 << 10),
        ("mi", 1 << 20),
        ("gi", 1 << 30),
    ];
    let (_, factor) = units.into_iter().find(|(name, _)| *name == unit.trim().trim_end_matches('b'))?;
    number.parse::<usize>().ok()?.checked_mul(factor)
}

/// Reads a length of time, such as `30s` or `1h 30m`.
pub fn parse_duration(text: &str) -> Result<Duration, Error> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| *duration <= LONGEST);
    duration.ok_or_else(|| {
        Error::new(format!("`{text}` is no length of time up to a year: write it like `500ms`, `30s` or `5m`"))
    })
}
