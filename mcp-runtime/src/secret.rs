use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Error;

/// A value that is read only when it is needed, and is never shown.
///
/// From a text, `${NAME}` is replaced by that environment variable, and `$${` stands for `${`.
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Secret(Source);

#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a text such as \"${TOKEN}\", or { file = \"…\" }")]
enum Source {
    Template(String),
    File { file: PathBuf },
}

impl Secret {
    /// The value of an environment variable.
    pub fn env(variable: &str) -> Self {
        Self(Source::Template(format!("${{{variable}}}")))
    }

    /// The content of a file, which is read again for each call, so that it can be rotated.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Source::File { file: path.into() })
    }

    /// Exactly this text.
    pub fn literal(text: &str) -> Self {
        Self(Source::Template(text.replace("${", "$${")))
    }

    /// The environment variables that it reads.
    pub fn variables(&self) -> Vec<String> {
        let mut names = Vec::new();
        if let Source::Template(template) = &self.0 {
            let _ = expand(template, |name| {
                names.push(name.to_owned());
                Ok(String::new())
            });
        }
        names
    }

    /// Its value now.
    pub fn reveal(&self) -> Result<String, Error> {
        match &self.0 {
            Source::Template(template) if template.split(' ').any(is_bare_variable) => {
                Err(Error::new("a variable is written `${NAME}`, with braces"))
            }
            Source::Template(template) => expand(template, variable),
            Source::File { file } => {
                let unreadable =
                    |error| Error::new(format!("cannot read the credential in {}: {error}", file.display()));
                let bytes = std::fs::read(file).map_err(unreadable)?;
                let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
                match text.trim() {
                    _ if has_errors => {
                        Err(Error::new(format!("{} is not UTF-8 text: save it as such", file.display())))
                    }
                    "" => Err(Error::new(format!("{} is empty: put the credential in it", file.display()))),
                    text => Ok(text.into()),
                }
            }
        }
    }

    /// Keeps a new value where the old one was.
    pub(crate) fn replace(&self, value: &str) -> Result<(), Error> {
        match &self.0 {
            Source::File { file } => {
                std::fs::write(file, value).map_err(|error| Error::new(error).at(file.display().to_string()))
            }
            Source::Template(_) => Err(Error::new("give it as { file = \"…\" }, to have it kept")),
        }
    }

    /// A token pasted where the name of its variable belongs must not be repeated in the error.
    pub(crate) fn variable(name: &str) -> Result<Self, Error> {
        let is_like_token = name.len() >= 20 && name.contains(char::is_lowercase) && std::env::var_os(name).is_none();
        match !is_like_token
            && name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            true => Ok(Self::env(name)),
            false => {
                Err(Error::new("expected the name of an environment variable, such as SHOP_TOKEN, and not its value"))
            }
        }
    }

    pub(crate) fn is_file(&self) -> bool {
        matches!(self.0, Source::File { .. })
    }

    /// Takes a file that it names as lying in `folder`.
    pub fn relative_to(self, folder: &Path) -> Self {
        if let Source::File { file } = &self.0 { Self::file(folder.join(file)) } else { self }
    }
}

/// `$NAME`, which would be sent as it stands.
fn is_bare_variable(word: &str) -> bool {
    let is_name =
        |name: &str| name.len() > 1 && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    word.strip_prefix('$')
        .is_some_and(|name| is_name(name) && name.starts_with(|first: char| first.is_ascii_uppercase()))
}

/// White space around it comes from a file or a shell, and is never part of a credential.
fn variable(name: &str) -> Result<String, Error> {
    match std::env::var(name) {
        Ok(value) if !value.trim().is_empty() => Ok(value.trim().into()),
        Ok(_) => Err(Error::new(format!("the environment variable {name} is empty: give it a value"))),
        Err(_) => Err(Error::new(format!(
            "the environment variable {name} is not set: set it, here or in the client's configuration"
        ))),
    }
}

fn expand(mut template: &str, mut value_of: impl FnMut(&str) -> Result<String, Error>) -> Result<String, Error> {
    let mut expanded = String::new();
    while let Some((before, rest)) = template.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${"]);
            template = rest;
        } else {
            let (name, after) =
                rest.split_once('}').ok_or_else(|| Error::new("a `${` is not closed: write `${NAME}`"))?;
            expanded.extend([before, &value_of(name.trim())?]);
            template = after;
        }
    }
    Ok(expanded + template)
}

impl From<&str> for Secret {
    fn from(template: &str) -> Self {
        Self(Source::Template(template.into()))
    }
}

impl From<String> for Secret {
    fn from(template: String) -> Self {
        Self(Source::Template(template))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(***)")
    }
}
