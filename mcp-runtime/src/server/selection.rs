use globset::{GlobBuilder, GlobMatcher};
use indexmap::IndexSet;

use crate::Error;
use crate::text::{listing, note, suggestion};
use crate::tool::Tool;

/// Which tools are served. A list that is empty does not choose; names and tags match in any case.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Choosing tools", about = None, long_about = None))]
pub struct Selection {
    /// Keep only the tools whose name matches
    #[cfg_attr(feature = "cli", arg(long, value_name = "GLOB"))]
    pub include: Vec<String>,
    /// Leave out the tools whose name matches
    #[cfg_attr(feature = "cli", arg(long, value_name = "GLOB"))]
    pub exclude: Vec<String>,
    /// Keep only the tools with this tag
    #[cfg_attr(feature = "cli", arg(long = "tag", value_name = "TAG"))]
    pub tags: Vec<String>,
    /// Keep only the tools with this HTTP method
    #[cfg_attr(feature = "cli", arg(long = "method", value_name = "METHOD", value_delimiter = ','))]
    pub methods: Vec<String>,
    /// Leave out every tool that is not known to be a read
    #[cfg_attr(feature = "cli", arg(long))]
    pub read_only: bool,
    /// Put this before every tool's name
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXT"))]
    pub prefix: Option<String>,
}

impl Selection {
    /// A function for [`Server::select`](crate::Server::select). A name or tag that none of `tools` has is an error.
    pub fn compile(self, tools: &[&Tool]) -> Result<impl Fn(&mut Tool) -> bool + use<>, Error> {
        let globs = |patterns: &[String]| -> Result<Vec<GlobMatcher>, Error> {
            let compile =
                |pattern: &String| GlobBuilder::new(pattern).case_insensitive(true).build().map_err(Error::new);
            patterns.iter().map(|pattern| Ok(compile(pattern)?.compile_matcher())).collect()
        };
        let (include, exclude, prefix) =
            (globs(&self.include)?, globs(&self.exclude)?, self.prefix.clone().unwrap_or_default());
        // A misspelt name to exclude would leave in just what was to be kept from the model.
        for glob in
            include.iter().chain(&exclude).filter(|glob| !tools.iter().any(|tool| is_named(tool, glob, &prefix)))
        {
            let pattern = glob.glob().glob();
            let message = format!(
                "no tool's name matches `{pattern}`.{}",
                suggestion(pattern, tools.iter().map(|tool| tool.name.as_str()))
            );
            match pattern.contains(['*', '?', '[', '{']) {
                true => note(format_args!("warning: {message}")),
                false => return Err(Error::new(message)),
            }
        }
        self.tags.iter().try_for_each(|tag| super::check_tag(tag, tools.iter().copied()))?;
        let used: IndexSet<&str> =
            tools.iter().flat_map(|tool| &tool.endpoint).map(|endpoint| endpoint.method.as_str()).collect();
        let is_known = |method: &&String| {
            used.iter()
                .chain(&["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
                .any(|known| known.eq_ignore_ascii_case(method))
        };
        if let Some(unknown) = self.methods.iter().find(|method| !is_known(method)) {
            return Err(Error::new(format!("no tool has the method `{unknown}`. There are: {}", listing(&used, 10))));
        }
        Ok(move |tool: &mut Tool| {
            let is_kept = (include.is_empty() || include.iter().any(|glob| is_named(tool, glob, &prefix)))
                && !exclude.iter().any(|glob| is_named(tool, glob, &prefix))
                && is_chosen(&self.tags, tool.tags.iter().map(String::as_str))
                && is_chosen(&self.methods, tool.endpoint.iter().map(|endpoint| endpoint.method.as_str()))
                && (!self.read_only || tool.is_read_only());
            tool.add_prefix(&prefix);
            is_kept
        })
    }
}

fn is_chosen<'a>(wanted: &[String], mut own: impl Iterator<Item = &'a str>) -> bool {
    wanted.is_empty() || own.any(|own| wanted.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
}

fn is_named(tool: &Tool, glob: &GlobMatcher, prefix: &str) -> bool {
    glob.is_match(&tool.name) || glob.is_match(format!("{prefix}{}", tool.name))
}
