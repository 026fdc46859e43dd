//! A description and the files that it refers to, each as a lenient JSON tree.

mod read;
mod syntax;
mod yaml;

use std::collections::HashMap;
use std::path::PathBuf;

use mcp_runtime::json::{escape_step, steps};
use mcp_runtime::{Error, Json};
use percent_encoding::percent_decode_str;
use read::Reader;
pub use read::read_file;
pub use syntax::{decode, parse, relaxed_json};
use url::Url;

use crate::Loader;

const MAX_FILES: usize = 10_000;
const MAX_HOPS: usize = 32;

pub struct Documents(Vec<Document>);

struct Document {
    name: String,
    url: Option<Url>,
    /// A file that cannot be read only matters to what refers to it.
    content: Result<Json, Error>,
    /// The documents that its references name, by the part before `#`.
    links: HashMap<String, usize>,
}

/// A value, and where it stands.
#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Json,
    pub document: usize,
    pub pointer: String,
}

impl<'a> Node<'a> {
    pub fn get(&self, key: &str) -> Self {
        self.child(key, &self.value[key])
    }

    pub fn child(&self, step: &str, value: &'a Json) -> Self {
        Self { value, document: self.document, pointer: format!("{}/{}", self.pointer, escape_step(step)) }
    }

    pub fn members(&self) -> impl Iterator<Item = (&'a str, Self)> {
        self.value.members().map(|(key, value)| (key, self.child(key, value)))
    }

    pub fn items(&self) -> impl Iterator<Item = Self> {
        self.value.items().iter().enumerate().map(|(index, value)| self.child(&index.to_string(), value))
    }
}

impl Documents {
    pub fn of_text(text: &str) -> Result<Self, Error> {
        Ok(Self::of_value("description", syntax::parse(text)?))
    }

    pub fn of_value(name: &str, value: Json) -> Self {
        Self(vec![Document { name: name.into(), url: None, content: Ok(value), links: HashMap::new() }])
    }

    pub async fn load(source: &str, loader: &Loader) -> Result<Self, Error> {
        let (mut reader, first, name) = Reader::new(source, loader)?;
        let (url, root) = reader.read(&first, &first).await.map_err(|error| error.at(&name))?;
        let mut known = HashMap::from([(first, 0), (url.clone(), 0)]);
        let mut documents = vec![Document { name, url: Some(url), content: Ok(root), links: HashMap::new() }];
        let mut next = 0;
        while let Some(Document { url: Some(base), content, .. }) = documents.get(next) {
            let (base, mut files) = (base.clone(), Vec::new());
            content.iter().for_each(|content| referenced_files(content, &mut files));
            for file in files {
                let Ok(url) = base.join(&file) else { continue };
                if !known.contains_key(&url) && documents.len() < MAX_FILES {
                    known.insert(url.clone(), documents.len());
                    let (url, content) = match reader.read(&url, &base).await {
                        Ok((url, content)) => (url, Ok(content)),
                        Err(error) if reader.is_exhausted() => return Err(error.at(&documents[0].name)),
                        Err(error) => (url.clone(), Err(error)),
                    };
                    let relative = documents[0].url.as_ref().and_then(|root| root.make_relative(&url));
                    documents.push(Document {
                        name: relative.unwrap_or_else(|| file.clone()),
                        url: Some(url),
                        content,
                        links: HashMap::new(),
                    });
                }
                documents[next].links.extend(known.get(&url).map(|index| (file, *index)));
            }
            next += 1;
        }
        Ok(Self(documents))
    }

    pub fn root(&self) -> &Json {
        self.0[0].content.as_ref().unwrap_or(&Json::Null)
    }

    pub fn root_node(&self) -> Node<'_> {
        Node { value: self.root(), document: 0, pointer: String::new() }
    }

    pub fn replace_root(&mut self, root: Json) {
        self.0[0].content = Ok(root);
    }

    /// The URL that it was fetched from, against which a relative server resolves.
    pub fn web_url(&self) -> Option<&Url> {
        self.0[0].url.as_ref().filter(|url| url.scheme() != "file")
    }

    pub fn name(&self, document: usize) -> &str {
        &self.0[document].name
    }

    pub fn place(&self, node: &Node<'_>) -> String {
        format!("{}#{}", self.name(node.document), node.pointer)
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let urls = self.0.iter().filter_map(|document| document.url.as_ref()).filter(|url| url.scheme() == "file");
        urls.filter_map(|url| url.to_file_path().ok()).collect()
    }

    /// What `reference` names, as it is written in the document `from`.
    pub fn target(&self, reference: &str, from: usize) -> Result<Node<'_>, String> {
        let (file, fragment) = reference.trim().split_once('#').unwrap_or((reference.trim(), ""));
        let missing = || format!("the reference `{reference}` leads nowhere");
        let document = if file.is_empty() { Some(from) } else { self.0[from].links.get(file).copied() };
        // Some generators write only the name of a schema.
        let by_name = || {
            ["/definitions", "/components/schemas"]
                .into_iter()
                .find_map(|home| self.at(from, &format!("{home}/{}", escape_step(file))))
        };
        let document = match document.map(|document| (document, &self.0[document].content)) {
            Some((document, Ok(_))) => document,
            Some((_, Err(error))) => {
                return by_name().ok_or_else(|| format!("the reference `{reference}` cannot be read: {error}"));
            }
            None => return by_name().ok_or_else(missing),
        };
        let pointer =
            if fragment.is_empty() || fragment.starts_with('/') { fragment.to_owned() } else { format!("/{fragment}") };
        let decoded = || self.at(document, &percent_decode_str(&pointer).decode_utf8_lossy());
        // A converter has often moved the schemas, or a part still speaks as if it stood in the root.
        let moved = || {
            self.at(document, &pointer.replace("/definitions/", "/components/schemas/"))
                .or_else(|| self.at(0, &pointer).filter(|_| file.is_empty()))
        };
        let anchored = || anchored(self.at(document, "")?, fragment).filter(|_| !fragment.starts_with('/'));
        self.at(document, &pointer).or_else(decoded).or_else(moved).or_else(anchored).ok_or_else(missing)
    }

    fn at(&self, document: usize, pointer: &str) -> Option<Node<'_>> {
        let value = self.0[document].content.as_ref().ok()?.pointer(pointer)?;
        Some(Node { value, document, pointer: pointer.into() })
    }

    /// The end of the chain of references that starts at `node`.
    pub fn follow<'a>(&'a self, mut node: Node<'a>) -> Result<Node<'a>, String> {
        for _ in 0..MAX_HOPS {
            match node.value["$ref"].as_str() {
                Some(reference) => node = self.target(reference, node.document)?,
                None => return Ok(node),
            }
        }
        Err(format!("the reference {} leads in a circle", node.value["$ref"]))
    }

    /// What a schema is called: the last step of its pointer, or else its file.
    pub fn schema_name(&self, node: &Node<'_>) -> String {
        let file = || {
            self.name(node.document)
                .rsplit('/')
                .next()
                .and_then(|file| file.split('.').next())
                .unwrap_or_default()
                .to_owned()
        };
        steps(&node.pointer).last().unwrap_or_else(file)
    }
}

/// The schema with this `$anchor`, among those that have a name.
fn anchored<'a>(root: Node<'a>, anchor: &str) -> Option<Node<'a>> {
    let homes = [root.get("components").get("schemas"), root.get("$defs")];
    homes.into_iter().find_map(|home| {
        home.value
            .members()
            .find(|(_, schema)| schema["$anchor"].as_str() == Some(anchor))
            .map(|(name, schema)| home.child(name, schema))
    })
}

fn referenced_files(value: &Json, files: &mut Vec<String>) {
    let file = value["$ref"].as_str().and_then(|reference| reference.trim().split('#').next());
    files.extend(file.filter(|file| !file.is_empty()).map(String::from));
    value
        .items()
        .iter()
        .chain(value.members().map(|(_, member)| member))
        .for_each(|child| referenced_files(child, files));
}
