//! The request body of an operation: which of its media types is used, and which arguments it gives.

use mcp_runtime::Json;
use mcp_runtime::text::essence;
use mcp_runtime::tool::schema::{Definitions, Shape, Types};
use mcp_runtime::tool::{Argument, Place};

use super::mend::Mender;
use super::parameter::read_style;
use super::{is_set, text};
use crate::document::Node;

pub(super) struct Body<'a> {
    /// The media types that are worth considering, the best first.
    offers: Vec<Offer<'a>>,
    pub is_required: bool,
    description: Option<String>,
}

pub(super) struct Offer<'a> {
    pub media_type: String,
    pub schema: Json,
    encoding: &'a Json,
}

/// Lower is better.
fn rank(media_type: &str) -> usize {
    let essence = essence(media_type);
    let order = [
        essence == "application/json",
        essence == "application/merge-patch+json",
        (essence.ends_with("+json") || essence.ends_with("/json")) && !essence.contains("json-patch"),
        essence == "*/*" || essence == "application/*",
        essence.contains("json"),
        essence == "application/x-www-form-urlencoded",
        essence.starts_with("multipart/"),
        essence.ends_with("xml"),
        essence.starts_with("text/") || essence.ends_with("yaml"),
    ];
    order.iter().position(|holds| *holds).unwrap_or(order.len())
}

const LAST_JSON: usize = 4;
const MULTIPART: usize = 6;
const LAST_TEXT: usize = 8;

pub(super) fn is_json(media_type: &str) -> bool {
    rank(media_type) <= LAST_JSON
}

impl<'a> Body<'a> {
    pub fn read(node: &Node<'a>, mender: &mut Mender<'a>) -> Result<Option<Self>, String> {
        let node = mender.documents.follow(node.clone())?;
        let mut content: Vec<(&str, Node)> = node.get("content").members().collect();
        content.sort_by_key(|(media_type, media)| (media.value.members().next().is_none(), rank(media_type)));
        let mut offers = Vec::new();
        for (_, (media_type, media)) in content
            .into_iter()
            .enumerate()
            .filter(|(index, (media_type, _))| *index == 0 || rank(media_type) == MULTIPART)
        {
            let media = mender.documents.follow(media)?;
            let schema = match media.value.get("itemSchema").filter(|_| media.value.get("schema").is_none()) {
                Some(_) => Json::object([("type", "array".into()), ("items", mender.mend(&media.get("itemSchema")))]),
                None => mender.mend(&media.get("schema")),
            };
            offers.push(Offer { media_type: media_type.into(), schema, encoding: &media.value["encoding"] });
        }
        let description = text(&node.value["description"]);
        Ok((!offers.is_empty()).then(|| Self { offers, is_required: is_set(&node.value["required"]), description }))
    }

    /// From Swagger's `in: body`.
    pub fn of_parameter(parameter: Argument, consumes: &[&str]) -> Self {
        let media_type = consumes.iter().min_by_key(|media_type| rank(media_type)).unwrap_or(&"application/json");
        let offers = vec![Offer { media_type: (*media_type).into(), schema: parameter.schema, encoding: &Json::Null }];
        Self { offers, is_required: parameter.required, description: parameter.description }
    }

    /// JSON cannot carry a file, so a form that requires one goes before it.
    pub fn chosen(&self, definitions: &Definitions) -> &Offer<'a> {
        let needs_file = |offer: &&Offer| {
            offer
                .members(definitions)
                .is_some_and(|members| members.iter().any(|each| each.binding.is_file && each.required))
        };
        self.offers.iter().find(needs_file).unwrap_or(&self.offers[0])
    }

    /// The body as the single argument `body`.
    pub fn whole(&self, offer: &Offer<'_>, definitions: &Definitions) -> Argument {
        let (shape, rank) = (without_null(Shape::of(&offer.schema, definitions)), rank(&offer.media_type));
        let is_scalar = !shape.is_union() && matches!(shape.likely_types().without(Types::NULL), Types::STRING)
            || shape.likely_types() == Types::ANY && !shape.is_union();
        let mut argument = Argument::new("body", offer.schema.clone());
        argument.binding.place = Some(Place::Body);
        argument.binding.is_file =
            is_scalar && (rank > LAST_TEXT || (offer.media_type.contains('*') && is_file(&shape)));
        if is_scalar && matches!(rank, 7 | LAST_TEXT) && shape.likely_types() == Types::ANY {
            argument.schema = Json::object([("type", "string".into())]);
        }
        (argument.required, argument.description) = (self.is_required, self.description.clone());
        argument
    }
}

impl Offer<'_> {
    /// The body's members as arguments, if it is an object with named ones.
    pub fn members(&self, definitions: &Definitions) -> Option<Vec<Argument>> {
        let shape = without_null(Shape::of(&self.schema, definitions));
        let (mut schemas, required) = (shape.joined_members(), shape.required());
        let is_empty_on_purpose = shape.get("additionalProperties") == Some(&Json::Bool(false));
        if shape.is_union()
            || !shape.likely_types().contains(Types::OBJECT)
            || (schemas.is_empty() && !is_empty_on_purpose)
            || rank(&self.media_type) > LAST_TEXT
        {
            return None;
        }
        let is_form = matches!(rank(&self.media_type), 5 | MULTIPART);
        let writable =
            shape.members().into_iter().filter(|(_, member)| !member.is("readOnly") && !member.is_impossible());
        let arguments = writable.map(|(name, member)| {
            let mut argument = Argument::new(name, std::mem::take(&mut schemas[name]));
            argument.required = required.contains(&name);
            (argument.binding.place, argument.binding.name) = (Some(Place::Member), Some(name.into()));
            if is_form {
                let encoding = &self.encoding[name];
                read_style(encoding, &mut argument.binding);
                argument.binding.media_type = text(&encoding["contentType"])
                    .filter(|media_type| !media_type.contains(',') && encoding.get("style").is_none());
                argument.binding.is_file = rank(&self.media_type) == MULTIPART && is_file(&member);
            }
            argument
        });
        Some(arguments.collect())
    }

    /// The schema of members that are not named, if the description takes such: expressly, for its subtypes, or
    /// by requiring one.
    pub fn other_members(&self, definitions: &Definitions) -> Option<Json> {
        let shape = without_null(Shape::of(&self.schema, definitions));
        shape
            .get("additionalProperties")
            .filter(|others| **others != Json::Bool(false))
            .cloned()
            .or_else(|| shape.get("patternProperties").or(shape.get("discriminator")).map(|_| true.into()))
            .or_else(|| {
                shape.required().iter().any(|name| !shape.member_schemas().contains_key(name)).then(|| true.into())
            })
    }

    /// The media type as it is sent.
    pub fn content_type(&self, is_file: bool) -> String {
        let is_valid = http::HeaderValue::try_from(&self.media_type).is_ok() && self.media_type.contains('/');
        match self.media_type.as_str() {
            open if open.starts_with("text/*") => "text/plain".into(),
            open if (open.contains('*') && !is_file) || !is_valid => "application/json".into(),
            stated => stated.into(),
        }
    }
}

/// What is left of a union of one shape and null.
fn without_null(shape: Shape<'_>) -> Shape<'_> {
    (0..4).fold(shape, |shape, _| {
        let mut branches = shape.branches().filter(|_| shape.is_union()).unwrap_or_default();
        branches.retain(|branch| branch.types() != Types::NULL);
        if branches.len() == 1 { branches.remove(0) } else { shape }
    })
}

/// Whether it is a file, or a list of files.
pub(super) fn is_file(shape: &Shape<'_>) -> bool {
    let is_binary = |shape: Shape| {
        let shape = without_null(shape);
        matches!(shape.text("format"), Some("binary" | "file"))
            || (shape.get("contentMediaType").is_some() && shape.get("contentEncoding").is_none())
    };
    is_binary(shape.clone()) || without_null(shape.clone()).child("items").is_some_and(is_binary)
}
