use indexmap::{IndexMap, IndexSet};

use super::Definitions;
use crate::json::Json;

/// A schema with its references followed and its `allOf` parts merged, one level deep.
///
/// It only borrows the schemas that apply together, so cycles and explosive schemas cost nothing until a
/// caller descends into them.
#[derive(Clone)]
pub struct Shape<'a> {
    parts: Vec<&'a Json>,
    definitions: &'a Definitions,
}

/// Bounds the work on one level of a schema; further parts are not applied.
const MAX_PARTS: usize = 128;

impl<'a> Shape<'a> {
    /// The shape of one schema.
    pub fn of(schema: &'a Json, definitions: &'a Definitions) -> Self {
        let mut shape = Self { parts: Vec::with_capacity(2), definitions };
        shape.add(schema);
        shape
    }

    fn merged(&self, schemas: impl IntoIterator<Item = &'a Json>) -> Self {
        let mut shape = Self { parts: Vec::with_capacity(2), definitions: self.definitions };
        schemas.into_iter().for_each(|schema| shape.add(schema));
        shape
    }

    fn add(&mut self, schema: &'a Json) {
        if self.has(schema) || self.parts.len() == MAX_PARTS {
            return;
        }
        self.parts.push(schema);
        if let Some(target) = self.target(schema) {
            self.add(target);
        }
        schema["allOf"].items().iter().for_each(|part| self.add(part));
    }

    fn has(&self, schema: &Json) -> bool {
        self.parts.iter().any(|part| std::ptr::eq(*part, schema))
    }

    fn target(&self, schema: &Json) -> Option<&'a Json> {
        self.definitions.resolve(schema["$ref"].as_str()?)
    }

    /// The keyword's value in the outermost part that has it.
    pub fn get(&self, keyword: &str) -> Option<&'a Json> {
        self.parts.iter().find_map(|part| part.get(keyword))
    }

    /// The keyword's value in every part that has it.
    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Json> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// The keyword's text, unless it is blank.
    pub fn text(&self, keyword: &str) -> Option<&'a str> {
        self.all(keyword).filter_map(Json::as_str).map(str::trim).find(|text| !text.is_empty())
    }

    /// Whether the keyword is `true`.
    pub fn is(&self, keyword: &str) -> bool {
        self.get(keyword).is_some_and(Json::is_true)
    }

    /// The name of the first definition that it refers to.
    pub fn name(&self) -> Option<String> {
        self.parts.iter().find_map(|part| Definitions::name_in(part))
    }

    /// Whether no value fits.
    pub fn is_impossible(&self) -> bool {
        self.parts.contains(&&Json::Bool(false))
    }

    /// The types that every part allows.
    pub fn types(&self) -> Types {
        // Parts that contradict each other cannot have been meant so: the outer one wins.
        self.all("type").map(Types::of).fold(Types::ANY, |so_far, more| match so_far.and(more) {
            Types::NONE => so_far,
            both => both,
        })
    }

    /// The stated types or, where there are none, those that the other keywords imply.
    pub fn likely_types(&self) -> Types {
        let stated = self.types();
        let has = |keywords: &[&str]| keywords.iter().any(|keyword| self.get(keyword).is_some());
        match self.values() {
            _ if stated != Types::ANY => stated,
            Some(values) => values.into_iter().map(Types::of_value).fold(Types::NONE, Types::or),
            None if has(&["properties", "additionalProperties", "patternProperties"]) => Types::OBJECT,
            None if has(&["items", "prefixItems"]) => Types::ARRAY,
            None if has(&["pattern", "minLength", "maxLength"]) => Types::STRING,
            None if has(&["minimum", "maximum"]) => Types::NUMBER,
            None => Types::ANY,
        }
    }

    /// Whether null is a valid value.
    pub fn admits_null(&self) -> bool {
        let is_allowed = |shape: &Self| {
            shape.types().contains(Types::NULL) && shape.values().is_none_or(|values| values.contains(&&Json::Null))
        };
        self.branches().map_or_else(|| is_allowed(self), |branches| branches.iter().any(is_allowed))
    }

    /// The only values allowed, by `const` and `enum`.
    pub fn values(&self) -> Option<Vec<&'a Json>> {
        let mut lists = self.all("const").map(std::slice::from_ref).chain(self.all("enum").map(Json::items));
        let mut values: Vec<&Json> = lists.next()?.iter().collect();
        for list in lists {
            let allowed: IndexSet<String> = list.iter().map(Json::to_text).collect();
            let both: Vec<&Json> = values.iter().copied().filter(|value| allowed.contains(&value.to_text())).collect();
            if !both.is_empty() {
                values = both;
            }
        }
        Some(values)
    }

    /// The strictest value of a keyword such as `minimum` or `maxItems`.
    pub fn bound(&self, keyword: &str) -> Option<&'a Json> {
        let sign = if keyword.starts_with("min") || keyword.ends_with("Minimum") { -1.0 } else { 1.0 };
        let bounds = self.all(keyword).filter_map(|bound| Some((sign * bound.as_f64()?, bound)));
        bounds.min_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, bound)| bound)
    }

    /// For each named member of an object, the schemas that apply to it.
    pub fn member_schemas(&self) -> IndexMap<&'a str, Vec<&'a Json>> {
        let mut members: IndexMap<&str, Vec<&Json>> = IndexMap::new();
        for (name, schema) in self.all("properties").flat_map(Json::members) {
            members.entry(name).or_default().push(schema);
        }
        members
    }

    /// For each named member of an object, one schema that stands for all that apply to it.
    pub fn joined_members(&self) -> IndexMap<&'a str, Json> {
        let join = |schemas: Vec<&Json>| match schemas.as_slice() {
            [only] => (*only).clone(),
            _ => Json::object([("allOf", schemas.into_iter().cloned().collect())]),
        };
        self.member_schemas().into_iter().map(|(name, schemas)| (name, join(schemas))).collect()
    }

    /// The named members of an object.
    pub fn members(&self) -> Vec<(&'a str, Shape<'a>)> {
        self.member_schemas().into_iter().map(|(name, schemas)| (name, self.merged(schemas))).collect()
    }

    /// The names of the members that must be there.
    pub fn required(&self) -> Vec<&'a str> {
        let names: IndexSet<&str> = self.all("required").flat_map(Json::items).filter_map(Json::as_str).collect();
        names.into_iter().collect()
    }

    /// The shape under a keyword that holds one schema, such as `items`.
    pub fn child(&self, keyword: &str) -> Option<Shape<'a>> {
        self.get(keyword).map(|_| self.merged(self.all(keyword)))
    }

    /// The shape of another schema with the same definitions.
    pub fn beside(&self, schema: &'a Json) -> Shape<'a> {
        self.merged([schema])
    }

    /// This shape with `outer` around it, whose keywords then come first.
    pub fn under(&self, outer: &'a Json) -> Shape<'a> {
        self.merged(std::iter::once(outer).chain(self.parts.iter().copied()))
    }

    /// The alternatives of an `anyOf` or `oneOf`, each merged with the rest of this shape.
    pub fn branches(&self) -> Option<Vec<Shape<'a>>> {
        Some(self.open_union()?.iter().map(|branch| self.under(branch)).collect())
    }

    /// Whether it is a choice between different shapes, and not only between sets of required members.
    pub fn is_union(&self) -> bool {
        let says_more =
            |branch: &Json| branch.members().any(|(key, _)| !matches!(key, "required" | "title" | "description"));
        self.open_union().is_some_and(|branches| self.get("properties").is_none() || branches.iter().any(says_more))
    }

    /// The first union of which no branch is among the parts. A subtype that inherits from its union is such a branch.
    fn open_union(&self) -> Option<&'a [Json]> {
        let is_taken = |branch: &Json| self.has(branch) || self.target(branch).is_some_and(|target| self.has(target));
        let mut unions = self.all("anyOf").chain(self.all("oneOf")).map(Json::items);
        unions.find(|branches| self.parts.len() < MAX_PARTS && !branches.is_empty() && !branches.iter().any(is_taken))
    }

    /// Equal for shapes that allow the same values because they are made of the same schemas.
    pub fn identity(&self) -> Vec<usize> {
        let only_refers = |part: &Json| part.members().all(|(key, _)| matches!(key, "$ref" | "allOf" | "description"));
        let is_branch = |part: &Json| {
            let mut branches = self.all("anyOf").chain(self.all("oneOf")).flat_map(Json::items);
            branches.any(|branch| std::ptr::eq(branch, part))
        };
        let telling =
            self.parts.iter().filter(|part| part.as_object().is_none() || !only_refers(part) || is_branch(part));
        telling.map(|part| std::ptr::from_ref(*part).addr()).collect()
    }

    pub(crate) fn is_closed(&self) -> bool {
        match self.get("additionalProperties") {
            Some(others) => *others == Json::Bool(false),
            None => self.definitions.closed && self.get("properties").is_some(),
        }
    }
}

/// A set of JSON Schema types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u8);

#[allow(missing_docs)]
impl Types {
    pub const NONE: Self = Self(0);
    pub const STRING: Self = Self(1);
    pub const INTEGER: Self = Self(2);
    /// Integers are numbers too.
    pub const NUMBER: Self = Self(2 | 4);
    pub const BOOLEAN: Self = Self(8);
    pub const OBJECT: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const NULL: Self = Self(64);
    pub const ANY: Self = Self(127);

    const NAMED: [(&'static str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("null", Self::NULL),
    ];

    /// The types that the value of a `type` keyword names.
    pub fn of(keyword: &Json) -> Self {
        match keyword {
            Json::String(name) => Self::named(name),
            _ => keyword.items().iter().map(Self::of).fold(Self::NONE, Self::or),
        }
    }

    pub fn named(name: &str) -> Self {
        Self::NAMED.iter().find(|(known, _)| *known == name).map_or(Self::NONE, |(_, types)| *types)
    }

    pub fn of_value(value: &Json) -> Self {
        match value {
            Json::Null => Self::NULL,
            Json::Bool(_) => Self::BOOLEAN,
            Json::Number(number) if number.is_integer() => Self::INTEGER,
            Json::Number(_) => Self::NUMBER,
            Json::String(_) => Self::STRING,
            Json::Array(_) => Self::ARRAY,
            Json::Object(_) => Self::OBJECT,
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn contains(self, other: Self) -> bool {
        self.and(other) == other
    }

    /// The fewest names that cover the set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let is_covered = move |types: Self| types == Self::INTEGER && self.contains(Self::NUMBER);
        Self::NAMED
            .into_iter()
            .filter(move |(_, types)| self.contains(*types) && !is_covered(*types))
            .map(|(name, _)| name)
    }
}
