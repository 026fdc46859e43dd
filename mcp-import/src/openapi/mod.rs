//! Swagger 2.0 and OpenAPI 3, read as one dialect: real documents mix them anyway.

mod arguments;
mod body;
pub mod mend;
mod names;
mod operation;
mod parameter;
mod route;
mod servers;

use mcp_runtime::text::shorten;
use mcp_runtime::{Error, Json, Origin};
use mend::Mender;
pub use names::without_accents;
use operation::Operation;

use crate::Api;
use crate::document::{Documents, Node};

/// Where an operation that was made of a saved request has the values of its query.
pub const SAVED_QUERY: &str = "x-saved-query";

const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

pub fn import(documents: &Documents) -> Result<Api, Error> {
    let (root, mut mender, mut operations) = (documents.root_node(), Mender::new(documents), Vec::new());
    for paths in [root.get("paths"), root.get("x-ms-paths")] {
        let paths = documents.follow(paths).map_err(|problem| Error::new(problem).at(documents.name(0)))?;
        for (path, item) in paths.members().filter(|(path, _)| !path.starts_with("x-")) {
            read_path(path, item, &mut mender, &mut operations);
        }
    }
    if let Some(path) = servers::unfilled_path(root.value) {
        mender.warn(
            &root.get("servers"),
            format!("its base path `{path}` has a variable without a value"),
            "It is left out: give the whole base URL, with its path.",
        );
    }
    // Flaws in what is only returned are not worth a warning, so those schemas come last.
    mender.mend_referenced();
    let findings = mender.take_findings();
    operations.iter_mut().for_each(|operation| operation.mend_response(&mut mender));
    let definitions = mender.finish().map_err(|error| error.at(documents.name(0)))?;
    if operations.is_empty() {
        let why = findings
            .iter()
            .find(|finding| finding.is_error)
            .map_or("it has no operations under `paths`".into(), |first| {
                format!("no operation can be used; the first: {first}")
            });
        return Err(Error::new(why).at(documents.name(0)));
    }

    let names = names::of_tools(&operations);
    let tools =
        operations.into_iter().zip(names).map(|(operation, name)| operation.into_tool(name, &definitions)).collect();
    let info = |key: &str, otherwise: &str| {
        text(&root.value["info"][key]).map_or(otherwise.into(), |text| shorten(&text, 100).into_owned())
    };
    let upstream = servers::upstream(documents);
    Ok(Api {
        title: info("title", "api"),
        version: info("version", "0"),
        upstream,
        tools,
        origin: Origin { findings, files: documents.files(), variables: Vec::new() },
    })
}

fn read_path<'a>(path: &'a str, item: Node<'a>, mender: &mut Mender<'a>, operations: &mut Vec<Operation<'a>>) {
    let documents = mender.documents;
    // What stands beside a reference counts too.
    let mut items = vec![item.clone()];
    if item.value.get("$ref").is_some() {
        match documents.follow(item.clone()) {
            Ok(referenced) => items.push(referenced),
            Err(problem) => mender.skip(&item, path, &problem),
        }
    }
    let mut seen = Vec::new();
    for holder in &items {
        let standard =
            holder.members().filter(|(method, _)| METHODS.iter().any(|known| known.eq_ignore_ascii_case(method)));
        let additional: Vec<_> = holder.get("additionalOperations").members().collect();
        for (method, node) in standard.chain(additional).map(|(method, node)| (method.to_uppercase(), node)) {
            if !seen.contains(&method) {
                match documents
                    .follow(node.clone())
                    .and_then(|node| Operation::read(&method, path, &node, &items, mender))
                {
                    Ok(operation) => operations.push(operation),
                    Err(problem) => mender.skip(&node, &format!("{method} {path}"), &problem),
                }
                seen.push(method);
            }
        }
    }
}

/// A text that is not blank. YAML makes numbers of some.
fn text(value: &Json) -> Option<String> {
    matches!(value, Json::String(_) | Json::Number(_))
        .then(|| value.to_plain().trim().replace("\r\n", "\n"))
        .filter(|text| !text.is_empty())
}

fn is_set(flag: &Json) -> bool {
    flag.is_true() || flag.as_str().is_some_and(|text| ["true", "yes"].contains(&text.to_lowercase().as_str()))
}
