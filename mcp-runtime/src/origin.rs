use std::fmt;
use std::path::PathBuf;

/// What is known of the source that a server's tools were loaded from.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// What was skipped or mended in it.
    pub findings: Vec<Finding>,
    /// The files that it is made of.
    pub files: Vec<PathBuf>,
    /// The environment variables that it reads, apart from credentials.
    pub variables: Vec<String>,
}

/// Something that will break or mislead a host or a model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    /// Whether something is lost or broken, and not only mended or unwise.
    pub is_error: bool,
    /// Its kind, such as `skipped-operation`.
    pub rule: &'static str,
    /// A tool, or a file and a JSON pointer into it.
    pub place: String,
    /// What is wrong.
    pub problem: String,
    /// What to do about it.
    pub remedy: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = format!("{}: {}. {}", self.place, self.problem, self.remedy);
        formatter.write_str(&line.replace(char::is_control, " "))
    }
}
