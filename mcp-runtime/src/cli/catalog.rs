use clap::{Args, ValueEnum};

use super::{list, print};
use crate::catalog::{self, page};
use crate::json::{Json, Raw};
use crate::text::note;
use crate::{Error, Server};

#[derive(Args)]
pub struct Catalog {
    /// What it is for
    #[arg(long, default_value = "mcp")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// As MCP lists them; also the saved form that `diff` reads
    Mcp,
    /// The `tools` of a Chat Completions request
    Openai,
    /// The same in strict mode, for each tool that allows it
    OpenaiStrict,
    /// The `tools` of a Messages request
    Anthropic,
    /// One of the `tools` of a generateContent request
    Gemini,
    /// The contract of the plain HTTP face
    Capabilities,
    /// A reference for people
    Markdown,
    /// One self-contained page
    Html,
}

impl Catalog {
    pub(super) fn run(&self, server: Server) -> Result<i32, Error> {
        list::report_findings(&server);
        let service = server.start_without_credentials()?;
        let catalog = catalog::Catalog::of(&service.core, Default::default());
        let pretty = |json: Json| format!("{json:#}\n");
        print(match self.format {
            Format::Mcp => pretty(catalog.saved()),
            Format::Openai => pretty(catalog.openai()),
            Format::OpenaiStrict => {
                pretty(catalog.openai_strict(|name, why| note(format_args!("{name} is not strict: {why}"))))
            }
            Format::Anthropic => pretty(catalog.anthropic()),
            Format::Gemini => pretty(catalog.gemini()),
            Format::Capabilities => {
                pretty(Raw::trusted(&catalog.capabilities(service.exposure().access.is_on())).to_json())
            }
            Format::Markdown => catalog.markdown(),
            Format::Html => page::html(&catalog.page_data(false)),
        })
    }
}
