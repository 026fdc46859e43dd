//! The command line that every server has. `rest2mcp` adds a source to it; nothing here is public API.

mod call;
mod catalog;
mod config;
mod generate;
mod list;
mod options;
mod reload;
mod review;
mod serve;
mod signals;

use std::io::Write;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
pub use config::{ClientKind, entry_for_url};
pub use options::{Options, split_header};
pub use serve::serve;

use crate::text::note;
pub use crate::transport::http::listen;
use crate::{Error, Server};

/// The exit status of a failed call, a lint error or a breaking change.
pub const FAILED: i32 = 1;
/// The exit status of bad usage or input.
const MISUSED: i32 = 2;

/// Where the tools come from, as the command line says it.
pub trait Source: Args {
    /// Whether it is read from somewhere, and so may have changed when it is read again.
    const IS_LOADED: bool = true;

    /// A source like this one, at another path or URL.
    fn at(&self, _place: &str) -> Option<Self> {
        None
    }

    /// Whether it is another MCP server, which can be looked at and called, but is not served again.
    fn is_running_server(&self) -> bool {
        false
    }

    /// The word that was taken for the source, if it is not one after all.
    fn spare_word(&self) -> Option<&str> {
        None
    }

    /// The source as it was typed, if it is a file.
    fn path(&self) -> Option<&str> {
        None
    }
}

#[derive(Subcommand)]
pub enum Command<S: Source> {
    /// Serve the tools, on stdio or over HTTP
    Serve(Box<With<S, serve::Serve>>),
    /// Show the tools as a table
    List(With<S, list::List>),
    /// Call one tool and print its result
    Call(With<S, call::Call>),
    /// Print the tools for a vendor's API, for people, or to keep for `diff`
    Catalog(With<S, catalog::Catalog>),
    /// Report what will break or mislead a host or a model
    Check(With<S, review::Report>),
    /// Report what has changed since an earlier catalogue, and fail if that breaks callers
    Diff(review::Diff<S>),
    /// Write the forwarded tools as Rust, to take over by hand
    Generate(With<S, generate::Generate>),
    /// Print the entry for a client's configuration file
    Config(With<S, config::Config>),
}

#[derive(Args)]
pub struct With<S: Source, C: Args> {
    #[command(flatten)]
    source: S,
    #[command(flatten)]
    command: C,
    #[command(flatten)]
    options: Options,
}

impl<S: Source, C: Args> With<S, C> {
    async fn server(&self, load: &impl AsyncFn(&S, &Options) -> Result<Server, Error>) -> Result<Server, Error> {
        self.options.load(&self.source, load).await
    }
}

impl<S: Source> Command<S> {
    /// Gives the exit status.
    pub async fn execute(self, load: impl AsyncFn(&S, &Options) -> Result<Server, Error>) -> Result<i32, Error> {
        let no_proxy =
            || Err(Error::new("--mcp and --mcp-config are for list, call, catalog, check and diff: this is no proxy"));
        match self {
            Self::Serve(with) if with.source.is_running_server() => no_proxy(),
            Self::Config(With { source, .. }) | Self::Generate(With { source, .. }) if source.is_running_server() => {
                no_proxy()
            }
            Self::Serve(with) => with.command.run(async || with.server(&load).await, S::IS_LOADED).await,
            Self::Catalog(with) => with.command.run(with.server(&load).await?),
            Self::Check(with) => with.command.check(with.server(&load).await?),
            Self::Diff(diff) => diff.run(load).await,
            Self::Generate(with) => with.command.run(&with.server(&load).await?),
            Self::List(with) => with.command.run(with.server(&load).await?),
            Self::Call(with) => with.command.run(with.server(&load).await?, with.source.spare_word()).await,
            Self::Config(with) => with.command.run(&with.server(&load).await?, with.source.path()),
        }
    }
}

/// Writes a result. A reader that has gone, as `head` does, is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<i32, Error> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the result: {error}")))
        }
        _ => Ok(0),
    }
}

/// Ends the process unless all went well.
pub fn exit_unless_ok(outcome: Result<i32, Error>) {
    match outcome {
        Ok(0) => {}
        Ok(status) => std::process::exit(status),
        Err(error) => {
            note(format_args!("error: {error}"));
            std::process::exit(MISUSED)
        }
    }
}

/// A program's own tools need no source.
#[derive(Args)]
struct Own;

impl Source for Own {
    const IS_LOADED: bool = false;
}

#[derive(Parser)]
struct Program {
    #[command(subcommand)]
    command: Command<Own>,
}

impl Server {
    /// Gives the program its command line: `serve`, `list`, `call` and the rest. Without a command it serves stdio.
    ///
    /// After a failed command it ends the process, with status 1 for a failed call and 2 for bad usage or input.
    pub async fn run(self) -> Result<(), Error> {
        let mut words: Vec<_> = std::env::args_os().collect();
        let is_flag = |word: &str| word.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&word);
        if words.get(1).is_none_or(|word| word.to_str().is_some_and(is_flag)) {
            words.insert(words.len().min(1), "serve".into());
        }
        let about = format!("{}: an MCP server. Without a command it serves stdio.", self.name);
        let matches = Program::command()
            .name(self.name.clone())
            .version(self.version.clone())
            .about(about)
            .get_matches_from(words);
        let program = Program::from_arg_matches(&matches).map_err(Error::new)?;
        exit_unless_ok(program.command.execute(async |_, _| Ok(self.clone())).await);
        Ok(())
    }
}
