use std::path::PathBuf;

use clap::Args;

use super::{list, print};
use crate::catalog::generate::Crate;
use crate::text::note;
use crate::{Error, Json, Server};

#[derive(Args)]
pub struct Generate {
    /// Write a crate into this new folder; without it, print one main.rs
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Make the crate depend on the mcp-runtime in this folder
    #[arg(long, value_name = "DIR")]
    runtime_path: Option<PathBuf>,
}

impl Generate {
    pub(super) fn run(&self, server: &Server) -> Result<i32, Error> {
        list::report_findings(server);
        // The declarations must be ones that a server would take.
        server.clone().start_without_credentials()?;
        let tools = server
            .groups
            .iter()
            .flat_map(|group| group.tools.iter().map(|tool| (group.upstream.as_ref(), tool.clone())));
        let chosen =
            tools.filter_map(|(upstream, mut tool)| server.setup.select(&mut tool).then_some((upstream, tool)));
        let generated = Crate::of(&server.name, &server.version, chosen);
        generated.left_out.iter().for_each(|reason| note(format_args!("warning: left out {reason}")));
        let manifest = generated.manifest(&match &self.runtime_path {
            Some(path) => format!("{{ path = {} }}", Json::from(&*std::path::absolute(path)?.to_string_lossy())),
            None => format!("\"{}\"", env!("CARGO_PKG_VERSION")),
        });
        let Some(folder) = &self.out else {
            let manifest: String =
                manifest.lines().map(|line| format!("// {line}").trim_end().to_owned() + "\n").collect();
            return print(format!("// Its Cargo.toml:\n//\n{manifest}\n{}", generated.inline()));
        };
        if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(
                Error::new("the folder is not empty, and nothing is overwritten: name a new one").at(folder.display())
            );
        }
        let write = || {
            std::fs::create_dir_all(folder.join("src"))?;
            generated
                .files()
                .iter()
                .try_for_each(|(name, text)| std::fs::write(folder.join("src").join(name), text))?;
            std::fs::write(folder.join("Cargo.toml"), &manifest)
        };
        write().map_err(|error| Error::new(error).at(folder.display()))?;
        note(format_args!(
            "Wrote the crate {} to {}. Try `cargo run -- list` there.",
            generated.name,
            folder.display()
        ));
        Ok(0)
    }
}
