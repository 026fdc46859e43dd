//! `check` and `diff`: a report on stdout, and a verdict in the exit status.

use clap::{Args, ValueEnum};

use super::{FAILED, Options, Source, print};
use crate::catalog::diff::{self, Class};
use crate::catalog::{Catalog, saved, warning};
use crate::json::Json;
use crate::server::Group;
use crate::text::listing;
use crate::{Error, Finding, Limits, Secret, Server};

#[derive(Args)]
pub struct Report {
    /// How the report is written
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Report {
    /// Each row has its class and its line for people, and its members for programs.
    fn print(&self, key: &str, classes: &[&str], rows: Vec<(&str, String, Json)>) -> Result<i32, Error> {
        let count = |class: &str| rows.iter().filter(|(own, ..)| *own == class).count();
        print(match self.format {
            Format::Json => {
                format!("{:#}\n", Json::object([(key, rows.iter().map(|(.., json)| json.clone()).collect())]))
            }
            Format::Text => {
                let lines =
                    rows.iter().map(|(class, line, _)| format!("{class}: {}\n", line.replace(char::is_control, " ")));
                let counts: Vec<String> = classes.iter().map(|class| format!("{class}: {}", count(class))).collect();
                lines.collect::<String>()
                    + &if rows.is_empty() { format!("No {key}.\n") } else { format!("({})\n", counts.join(", ")) }
            }
        })?;
        Ok(if count(classes[0]) > 0 { FAILED } else { 0 })
    }

    pub(super) fn check(&self, server: Server) -> Result<i32, Error> {
        let mut findings = server.origin.findings.clone();
        findings.extend(server.groups.iter().flat_map(credential_findings));
        findings.extend(Catalog::of(&server.start_without_credentials()?.core, Default::default()).findings());
        findings.sort_by_key(|finding| !finding.is_error);
        let row = |finding: &Finding| {
            let level = if finding.is_error { "error" } else { "warning" };
            let members = [
                ("level", level),
                ("rule", finding.rule),
                ("place", &finding.place),
                ("problem", &finding.problem),
                ("remedy", &finding.remedy),
            ];
            (
                level,
                format!("{finding} [{}]", finding.rule),
                Json::object(members.map(|(name, text)| (name, text.into()))),
            )
        };
        self.print("findings", &["error", "warning"], findings.iter().map(row).collect())
    }
}

/// What would stop `serve`, or make the upstream refuse its calls. No credential's value is used.
fn credential_findings(group: &Group) -> Vec<Finding> {
    let Some(upstream) = &group.upstream else { return Vec::new() };
    let mut findings = Vec::new();
    let mut add = |rule, problem: String, remedy| findings.push(warning(rule, upstream.name(), problem, remedy));
    let endpoints = || group.tools.iter().filter_map(|tool| tool.endpoint.as_ref());
    if endpoints().any(|endpoint| upstream.base_for(endpoint).is_err()) {
        add("missing-base-url", "it has no base URL".into(), "Give one with --base-url, or `base_url` in a manifest");
    }
    let schemes = upstream.unfilled_schemes();
    if !schemes.is_empty() {
        let problem = format!("no credential is given for its security schemes: {}", listing(schemes, 10));
        add("missing-credential", problem, "Fill one with --secret SCHEME=VAR, or `auth` in a manifest");
    }
    for variable in upstream.variables().into_iter().chain(group.pinned_secrets().flat_map(|secret| secret.variables()))
    {
        if Secret::env(&variable).reveal().is_err() {
            add(
                "missing-credential",
                format!("the variable {variable} is not set here"),
                "Set it where the server runs",
            );
        }
    }
    findings
}

#[derive(Args)]
pub struct Diff<S: Source> {
    /// The earlier catalogue, saved with `catalog`, or its source
    old: String,
    #[command(flatten)]
    new: S,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    options: Options,
}

impl<S: Source> Diff<S> {
    pub(super) async fn run(&self, load: impl AsyncFn(&S, &Options) -> Result<Server, Error>) -> Result<i32, Error> {
        let mut limits = Limits::default();
        self.options.change_limits(&mut limits)?;
        let catalog = async |path: Option<&str>, source: Option<&S>| {
            if let Some(saved) = path.map(|path| saved::read(path, limits.description_bytes)).transpose()?.flatten() {
                return Ok(saved);
            }
            let source = source
                .ok_or_else(|| Error::new("this is no saved catalogue: make one with `catalog`").at(&self.old))?;
            let service = self.options.load(source, &load).await?.start_without_credentials()?;
            Ok::<_, Error>(Catalog::of(&service.core, Default::default()).saved())
        };
        let old = catalog(Some(&self.old), self.new.at(&self.old).as_ref()).await?;
        let changes = diff::between(&old, &catalog(self.new.path(), Some(&self.new)).await?);
        let row = |change: &diff::Change| {
            let members = [("class", change.class.name()), ("name", &change.name), ("change", &change.what)];
            (
                change.class.name(),
                format!("{}: {}", change.name, change.what),
                Json::object(members.map(|(name, text)| (name, text.into()))),
            )
        };
        self.report.print(
            "changes",
            &[Class::Breaking, Class::Reworded, Class::Harmless].map(Class::name),
            changes.iter().map(row).collect(),
        )
    }
}
