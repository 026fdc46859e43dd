use clap::Args;

use super::print;
use crate::catalog::MANY_TOOLS;
use crate::text::{note, summary};
use crate::tool::{Kind, Tool};
use crate::{Error, Server, Service};

#[derive(Args)]
pub struct List;

impl List {
    pub(super) fn run(&self, server: Server) -> Result<i32, Error> {
        report_findings(&server);
        let service = server.start_without_credentials()?;
        let registry = service.core.shelf.current();

        let mut rows = vec![["NAME", "EFFECT", "ROUTE", "DESCRIPTION"].map(String::from)];
        rows.extend(registry.entries().map(|entry| &entry.tool).filter(|tool| !tool.is_built_in).map(row));
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default().min(60);
        let (names, effects, routes) = (width(0), width(1), width(2));
        let line = |[name, effect, route, description]: &[String; 4]| {
            format!("{name:names$}  {effect:effects$}  {route:routes$}  {description}")
        };
        // A description is someone else's text, and must not drive the terminal.
        let table: String = rows.iter().map(|row| line(row).replace(char::is_control, " ") + "\n").collect();
        warn_of_size(&service);
        print(table)
    }
}

fn row(tool: &Tool) -> [String; 4] {
    let route = match (&tool.kind, &tool.endpoint) {
        (Kind::Resource { uri, .. }, _) => uri.clone(),
        (_, Some(endpoint)) => endpoint.to_string(),
        _ => "-".into(),
    };
    [tool.name.clone(), tool.effect().into(), route, summary(&tool.advertised_description(), 80).into()]
}

/// Says which operations were skipped, and how much was mended.
pub(super) fn report_findings(server: &Server) {
    const SHOWN_MENDS: usize = 3;
    let (skipped, mended): (Vec<_>, Vec<_>) = server.origin.findings.iter().partition(|finding| finding.is_error);
    skipped.iter().chain(mended.iter().take(SHOWN_MENDS)).for_each(|finding| note(format_args!("warning: {finding}")));
    if mended.len() > SHOWN_MENDS {
        note(format_args!("warning: {} more flaws were mended; `check` lists them", mended.len() - SHOWN_MENDS));
    }
}

pub(super) fn warn_of_size(service: &Service) {
    match service.core.shelf.current().tools.len() {
        count if count > MANY_TOOLS && !service.core.lists_only_built_in => note(format_args!(
            "warning: {count} tools; many hosts refuse a list of more than {MANY_TOOLS}. \
             Use --search, or choose with --include, --exclude, --tag or --read-only."
        )),
        0 if service.core.shelf.current().entries().next().is_none() => {
            note("warning: no tool is served. If that is not meant, choose fewer filters.")
        }
        _ => {}
    }
}
