//! One operation, read first and made a tool once all schemas are mended.

use indexmap::IndexMap;
use mcp_runtime::rest::Scheme;
use mcp_runtime::text::essence;
use mcp_runtime::tool::schema::Definitions;
use mcp_runtime::tool::{Argument, Endpoint, Place, Returns};
use mcp_runtime::{Json, Tool};

use super::body::{Body, is_json};
use super::mend::Mender;
use super::{arguments, is_set, parameter, route, servers, text};
use crate::document::Node;

pub(super) struct Operation<'a> {
    pub id: Option<String>,
    /// The path as the description has it.
    pub key: &'a str,
    pub endpoint: Endpoint,
    node: Node<'a>,
    description: String,
    parameters: Vec<Argument>,
    body: Option<Body<'a>>,
    returns: Option<Json>,
}

impl<'a> Operation<'a> {
    /// `items` are the path items that hold what the operations of a path share.
    pub fn read(
        method: &str,
        key: &'a str,
        node: &Node<'a>,
        items: &[Node<'a>],
        mender: &mut Mender<'a>,
    ) -> Result<Self, String> {
        let (source, root) = (node.value, mender.documents.root());
        if source.as_object().is_none() && !source.is_null() {
            return Err("it is not an object".into());
        }
        let is_open = source.get("security") == Some(&Json::Array(Vec::new()));
        let (mut parameters, keeps_slashes) = read_parameters(key, items.iter().rev().chain([node]), is_open, mender)?;
        let mut warnings = Vec::new();
        let route = route::reconcile(key, &mut parameters, &keeps_slashes, &mut warnings);
        if route.split('?').next().unwrap_or_default().split(['/', '\\']).any(|part| part == ".." || part == ".") {
            return Err("its path has a `.` or `..` part".into());
        }
        let mut endpoint = Endpoint::new(method.parse().map_err(|_| "its method is no HTTP method")?, route);
        let accept =
            source["parameters"].items().iter().find(|each| each["name"].to_plain().eq_ignore_ascii_case("accept"));
        endpoint.accept = accept.and_then(|accept| match accept.get("schema").unwrap_or(accept)["enum"].items() {
            [only] => text(only),
            _ => None,
        });
        let inherited = |key: &str| {
            std::iter::once(node).chain(items).find_map(|holder| holder.value.get(key).filter(|value| !value.is_null()))
        };
        endpoint.server = inherited("servers")
            .and_then(servers::first_url)
            .filter(|own| Some(own) != servers::first_url(&root["servers"]).as_ref());
        endpoint.security = source.get("security").or(root.get("security")).map(|alternatives| {
            alternatives
                .items()
                .iter()
                .map(|schemes| schemes.members().map(|(name, _)| name.to_owned()).collect())
                .collect()
        });

        let consumes: Vec<&str> =
            source.get("consumes").unwrap_or(&root["consumes"]).items().iter().filter_map(Json::as_str).collect();
        let body = take_body(&mut parameters, &mut endpoint, &consumes, &mut warnings)
            .map(|parameter| Body::of_parameter(parameter, &consumes));
        let body = Body::read(&node.get("requestBody"), mender)?.or(body);
        if body.is_some() {
            parameters.retain(|parameter| parameter.binding.place != Some(Place::Member));
        }
        warnings.into_iter().for_each(|warning| mender.warn(node, warning, "Correct the description."));

        let said = |key: &str| text(&source[key]);
        let mut parts: Vec<String> = match (said("summary"), said("description")) {
            (Some(summary), Some(description)) if description.starts_with(summary.trim_end_matches('.')) => {
                vec![description]
            }
            (None, None) => inherited("summary").or(inherited("description")).and_then(text).into_iter().collect(),
            (summary, description) => summary.into_iter().chain(description).collect(),
        };
        if let Some(first) = parts.first_mut().filter(|_| is_set(&source["deprecated"])) {
            first.insert_str(0, "Deprecated. ");
        }
        Ok(Self {
            id: said("operationId"),
            key,
            endpoint,
            node: node.clone(),
            description: parts.join("\n\n"),
            parameters,
            body,
            returns: None,
        })
    }

    pub fn mend_response(&mut self, mender: &mut Mender<'a>) {
        let responses = self.node.get("responses");
        let successes = responses.members().filter(|(status, _)| status.starts_with('2'));
        let Some(response) = successes
            .min_by_key(|(status, _)| *status)
            .and_then(|(_, response)| mender.documents.follow(response).ok())
        else {
            return;
        };
        let content = response.get("content");
        let schema = content
            .members()
            .find(|(media_type, _)| is_json(media_type))
            .map_or(response, |(_, media)| media)
            .get("schema");
        self.returns = schema.value.as_object().map(|_| mender.mend(&schema));

        let produces = self.node.value.get("produces").unwrap_or(&mender.documents.root()["produces"]);
        let mut offered: Vec<&str> = content
            .value
            .members()
            .map(|(media_type, _)| media_type)
            .chain(produces.items().iter().filter_map(Json::as_str))
            .collect();
        if self.endpoint.accept.is_none()
            && !offered.is_empty()
            && !offered.iter().any(|media_type| matches!(&*essence(media_type), "application/json" | "*/*"))
        {
            offered.sort_by_key(|media_type| !is_json(media_type));
            self.endpoint.accept = Some(format!("{}, */*;q=0.8", offered[0]));
        }
    }

    pub fn into_tool(self, name: String, definitions: &Definitions) -> Tool {
        let mut tool = Tool::new(name, self.description);
        tool.tags = self.node.value["tags"].items().iter().filter_map(text).collect();
        tool.returns =
            self.returns.map(|schema| Returns { schema, definitions: definitions.clone(), is_advertised: false });
        (tool.definitions, tool.endpoint) = (definitions.clone(), Some(self.endpoint));
        arguments::fill(&mut tool, self.parameters, self.body);
        arguments::take_hints_from_action(&mut tool, &self.node.value[super::SAVED_QUERY]);
        tool
    }
}

/// Also gives the names of those that may hold slashes. A later holder's parameter replaces an earlier one's.
fn read_parameters<'a: 'b, 'b>(
    key: &str,
    holders: impl Iterator<Item = &'b Node<'a>>,
    is_open: bool,
    mender: &mut Mender<'a>,
) -> Result<(Vec<Argument>, Vec<String>), String> {
    let (mut parameters, mut keeps_slashes, documents) = (IndexMap::new(), Vec::new(), mender.documents);
    for holder in holders {
        for listed in documents.follow(holder.get("parameters"))?.items() {
            let node = documents.follow(listed.clone())?;
            if !mender.spend(1) {
                return Err("the description is too large".into());
            }
            let Some(mut argument) = parameter::read(&node, key, mender)? else { continue };
            if listed.value.get("$ref").is_some() {
                argument.description = text(&listed.value["description"]).or(argument.description);
            }
            let place = argument.binding.place;
            if place == Some(Place::Path)
                && (is_set(&node.value["allowReserved"]) || is_set(&node.value["x-ms-skip-url-encoding"]))
            {
                keeps_slashes.push(argument.name.clone());
            }
            let is_credential = mender.schemes.values().any(|scheme| match (scheme, place) {
                (Scheme::Header(name), Some(Place::Header)) => name.eq_ignore_ascii_case(&argument.name),
                (Scheme::Query(name), Some(Place::Query)) | (Scheme::Cookie(name), Some(Place::Cookie)) => {
                    *name == argument.name
                }
                _ => false,
            });
            // An operation that takes no credential may well have a `key` of its own.
            if !is_credential || (is_open && argument.name == "key") {
                parameters.insert(
                    (
                        place,
                        if place == Some(Place::Header) { argument.name.to_lowercase() } else { argument.name.clone() },
                    ),
                    argument,
                );
            }
        }
    }
    Ok((parameters.into_values().collect(), keeps_slashes))
}

/// Takes Swagger's body parameter out of the list, and settles how its `formData` parameters are sent.
fn take_body(
    parameters: &mut Vec<Argument>,
    endpoint: &mut Endpoint,
    consumes: &[&str],
    warnings: &mut Vec<String>,
) -> Option<Argument> {
    let mut bodies: Vec<Argument> =
        parameters.extract_if(.., |parameter| parameter.binding.place == Some(Place::Body)).collect();
    let mut fields =
        parameters.iter_mut().filter(|parameter| parameter.binding.place == Some(Place::Member)).peekable();
    let has_fields = fields.peek().is_some();
    if has_fields && endpoint.method == http::Method::GET {
        fields.for_each(|field| field.binding.place = Some(Place::Query));
    } else if has_fields {
        let takes = |kind: &str| consumes.iter().any(|media_type| media_type.contains(kind));
        let is_multipart = takes("multipart") && !takes("urlencoded");
        endpoint.content_type =
            Some(if is_multipart { "multipart/form-data" } else { "application/x-www-form-urlencoded" }.into());
        warnings.extend(
            bodies.drain(..).map(|body| format!("it has form fields, so the body `{}` is left out", body.name)),
        );
    }
    if bodies.len() < 2 {
        return bodies.pop();
    }
    warnings.push("it has several body parameters, which are taken as the members of one object".into());
    let required = bodies.iter().filter(|member| member.required).map(|member| member.name.clone()).collect::<Json>();
    let properties = Json::Object(bodies.into_iter().map(|member| (member.name, member.schema)).collect());
    let mut body = Argument::new(
        "body",
        Json::object([("type", "object".into()), ("properties", properties), ("required", required)]),
    );
    body.required = !body.schema["required"].items().is_empty();
    Some(body)
}
