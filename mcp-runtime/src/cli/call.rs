use std::io::IsTerminal;

use clap::Args;

use super::{FAILED, print};
use crate::json::{Json, Object, Raw};
use crate::policy::Step;
use crate::protocol::named;
use crate::text::note;
use crate::tool::schema::{Shape, Types};
use crate::tool::{Caller, Capabilities, Content, Event, Output, Tool, ToolError};
use crate::transport::{give_back_stdout, take_stdout};
use crate::{Error, Server};

#[derive(Args)]
pub struct Call {
    /// The tool, and its arguments; repeat a name for a list
    #[arg(value_name = "TOOL [NAME=VALUE]")]
    words: Vec<String>,
    /// The arguments as a JSON object, or - to read it from standard input
    #[arg(long, value_name = "ARGS")]
    json: Option<String>,
    /// Print the request, with credentials masked, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Approve the call, if it needs approval
    #[arg(long)]
    yes: bool,
}

impl Call {
    pub(super) async fn run(&self, server: Server, spare_word: Option<&str>) -> Result<i32, Error> {
        let mut words = spare_word.into_iter().chain(self.words.iter().map(String::as_str));
        let name = words.next().ok_or_else(|| Error::new("name the tool to call; `list` shows them"))?;
        let service = if self.dry_run { server.start_without_credentials() } else { server.start() }?;
        let entry = named(&service.core.shelf.current().tools, "tool", name, &Caller::default())
            .map_err(|error| Error::new(error.message))?;
        let arguments = self.arguments(&entry.tool, words)?;
        let (entry, arguments) = entry.target(arguments, &Caller::default());
        // One that should lead to another and does not is run, to say why.
        if self.dry_run && entry.leads_to.is_none() {
            let shown = entry
                .checker()
                .and_then(|checker| checker.check(&entry.tool, arguments))
                .and_then(|checked| entry.tool.show(&checked));
            return shown.map_or_else(fail, |shown| print(shown + "\n"));
        }

        let client =
            Capabilities { elicitation: self.yes || std::io::stdin().is_terminal(), ..Capabilities::default() };
        let stdout = take_stdout()?;
        let mut call = service.core.policy.start(entry, arguments, Caller::default(), client, false);
        let outcome = loop {
            match call.next().await {
                Step::Done(outcome) => break outcome,
                Step::Event(Event::Progress { done, total, message }) => show_progress(done, total, message.as_deref()),
                Step::Event(Event::Log { level, data }) => note(format_args!("{level:?}: {}", data.to_plain())),
                Step::Event(Event::Ask { params, reply, .. }) => {
                    let is_approved = self.yes && params["requestedSchema"]["properties"].members().next().is_none();
                    let _ = reply.send(Ok(if is_approved {
                        Json::object([("action", "accept".into())])
                    } else {
                        ask(&params)
                    }));
                }
                _ => {}
            }
        };
        give_back_stdout(&stdout)?;
        if std::io::stderr().is_terminal() {
            eprint!("\r\x1b[K");
        }
        call.context.state().warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
        outcome.map_or_else(fail, |output| print_output(&output))
    }

    fn arguments<'a>(&self, tool: &Tool, pairs: impl Iterator<Item = &'a str>) -> Result<Object, Error> {
        let text = match self.json.as_deref() {
            Some("-") => std::io::read_to_string(std::io::stdin())?,
            text => text.unwrap_or("{}").into(),
        };
        let parsed = text
            .trim_start_matches('\u{feff}')
            .parse()
            .map_err(|error| Error::new(format!("--json is not valid JSON: {error}")))?;
        let Json::Object(mut arguments) = parsed else {
            return Err(Error::new("--json must be an object, such as '{\"id\": 1}'"));
        };
        for pair in pairs {
            let (name, text) = pair
                .split_once('=')
                .ok_or_else(|| Error::new(format!("`{pair}` is no argument: write it as NAME=VALUE")))?;
            let types = tool
                .argument(name)
                .map(|argument| Shape::of(&argument.schema, &tool.definitions).likely_types().without(Types::NULL));
            // The argument check gives a text its declared type. Only lists and untyped values need help.
            let value = match (types, text.parse::<Json>()) {
                (Some(Types::ARRAY), Ok(list @ Json::Array(_))) => list,
                (Some(Types::ARRAY), _) => {
                    arguments.get(name).map_or(&[][..], Json::items).iter().cloned().chain([text.into()]).collect()
                }
                (Some(types), Ok(value @ (Json::Array(_) | Json::Object(_)))) if types != Types::STRING => value,
                _ => text.into(),
            };
            arguments.insert(name, value);
        }
        Ok(arguments)
    }
}

fn fail(error: ToolError) -> Result<i32, Error> {
    note(error);
    Ok(FAILED)
}

fn show_progress(done: f64, total: Option<f64>, message: Option<&str>) {
    const WIDTH: usize = 24;
    let message = message.unwrap_or_default().replace(char::is_control, " ");
    let line = match total.filter(|total| *total > 0.0) {
        Some(total) => format!(
            "[{:<WIDTH$}] {done}/{total} {message}",
            "#".repeat(((done / total).clamp(0.0, 1.0) * WIDTH as f64) as usize)
        ),
        None => format!("[{done}] {message}"),
    };
    if std::io::stderr().is_terminal() { eprint!("\r\x1b[K{}", crate::text::shorten(&line, 78)) } else { note(line) }
}

/// Puts an elicitation to the person at the terminal.
fn ask(question: &Json) -> Json {
    let read = |prompt: &str| {
        eprint!("{prompt} ");
        std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default()
    };
    note(question["message"].to_plain());
    let fields = question["requestedSchema"]["properties"].members();
    let content: Object = fields
        .map(|(name, _)| (name, read(&format!("{name}:"))))
        .filter(|(_, text)| !text.is_empty())
        .map(|(name, text)| (name, text.into()))
        .collect();
    match !content.is_empty() || read("[y/N]").trim().to_lowercase().starts_with('y') {
        true => Json::object([("action", "accept".into()), ("content", content.into())]),
        false => Json::object([("action", "decline".into())]),
    }
}

/// Text and bytes are written as they are, so that they can be saved to a file.
fn print_output(output: &Output) -> Result<i32, Error> {
    let is_terminal = std::io::stdout().is_terminal();
    output.notes_object().filter(|_| output.json.is_none()).into_iter().for_each(note);
    match output.structured().map(|pieces| pieces.concat()) {
        Some(json) if is_terminal && !Raw::trusted(&json).is_deeper_than(Json::MAX_DEPTH) => {
            print(format!("{:#}\n", Raw::trusted(&json).to_json()))?
        }
        Some(json) => print(json + "\n")?,
        None => 0,
    };
    let is_alone = output.messages.len() == 1 && !is_terminal;
    for block in output.content() {
        match block {
            Content::Text(text) | Content::TextResource { text, .. } if text.ends_with('\n') || is_alone => {
                print(text)?
            }
            Content::Text(text) | Content::TextResource { text, .. } | Content::Link { uri: text, .. } => {
                print(format!("{text}\n"))?
            }
            Content::Image { data, .. } | Content::Audio { data, .. } | Content::BlobResource { data, .. }
                if is_alone =>
            {
                print(data)?
            }
            Content::Image { data, mime_type }
            | Content::Audio { data, mime_type }
            | Content::BlobResource { data, mime_type, .. } => {
                print(format!("({} bytes of {mime_type})\n", data.len()))?
            }
        };
    }
    Ok(0)
}
