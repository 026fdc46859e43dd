//! Ranks tools by how much of a query they cover, and by how much of their own name the query covers.

use std::collections::HashMap;

use super::terms;
use crate::text::summary;
use crate::tool::schema::Shape;
use crate::tool::{RoutePart, Tool, route_parts};

type Postings = [(usize, f32)];

#[derive(Default)]
pub(super) struct Index {
    /// For each term, the tools that have it and how strongly, up to 1.
    postings: HashMap<String, Vec<(usize, f32)>>,
    /// For each tool, the terms that say what it is, and how much each says.
    heads: Vec<Vec<(String, f32)>>,
}

/// A tool's texts, each with its weight and whether it says what the tool is.
fn texts(tool: &Tool) -> Vec<(String, f32, bool)> {
    let description = tool.advertised_description();
    let mut texts = vec![
        (tool.name.clone(), 1.0, true),
        (summary(&description, 120).into_owned(), 1.0, false),
        (tool.title.clone().unwrap_or_default(), 1.0, false),
        (tool.tags.join(" "), 0.4, false),
        (description.into_owned(), 0.35, false),
    ];
    if let Some(endpoint) = &tool.endpoint {
        let fixed = route_parts(&endpoint.route)
            .filter_map(|part| if let RoutePart::Text(text) = part { Some(text) } else { None });
        let fixed: String = fixed.collect();
        let is_one = endpoint.route.trim_end_matches('/').ends_with('}');
        let verb = match endpoint.method.as_str() {
            "GET" if is_one => "get",
            "GET" => "get list",
            "POST" => "create",
            "PUT" | "PATCH" => "update",
            "DELETE" => "delete",
            _ => "",
        };
        let last = fixed.rsplit('/').find(|segment| !segment.is_empty()).unwrap_or_default().to_owned();
        texts.extend([(last, 0.8, true), (fixed, 0.6, false), (verb.into(), 0.7, false)]);
    }
    for argument in tool.offered().take(200) {
        let shape = Shape::of(&argument.schema, &tool.definitions);
        let values = shape.child("items").unwrap_or_else(|| shape.clone()).values().unwrap_or_default();
        let values: Vec<_> = values.iter().take(50).filter_map(|value| value.as_str()).collect();
        let described = argument.description.as_deref().or(shape.text("description")).unwrap_or_default();
        let members: Vec<&str> = shape.member_schemas().into_keys().take(50).collect();
        texts.extend([
            (argument.name.clone(), 0.35, false),
            (values.join(" "), 0.4, false),
            (format!("{} {}", summary(described, 120), members.join(" ")), 0.15, false),
        ]);
    }
    texts
}

impl Index {
    pub fn of<'a>(tools: impl Iterator<Item = &'a Tool>) -> Self {
        // Large APIs repeat their arguments' texts in every operation.
        let (mut index, mut known): (Self, HashMap<String, Vec<String>>) = Default::default();
        let mut stems: HashMap<String, Option<String>> = HashMap::new();
        for (number, tool) in tools.enumerate() {
            let (mut strengths, mut head): (HashMap<String, f32>, Vec<(String, f32)>) = Default::default();
            for (text, weight, is_head) in texts(tool) {
                let terms = known.entry(text).or_insert_with_key(|text| {
                    let term = |token| stems.entry(token).or_insert_with_key(|token| terms::term(token)).clone();
                    terms::tokens(text).into_iter().filter_map(term).collect()
                });
                for term in terms.iter() {
                    match strengths.get_mut(term) {
                        Some(strength) => *strength = strength.max(weight),
                        None => drop(strengths.insert(term.clone(), weight)),
                    }
                    if is_head && head.iter().all(|(known, _)| known != term) {
                        head.push((term.clone(), 0.0));
                    }
                }
            }
            strengths
                .into_iter()
                .for_each(|(term, strength)| index.postings.entry(term).or_default().push((number, strength)));
            index.heads.push(head);
        }
        let (count, postings) = (index.heads.len(), &index.postings);
        index.heads.iter_mut().flatten().for_each(|(term, weight)| *weight = rarity(&postings[term], count));
        index
    }

    /// The numbers of the tools that match at all, the best first.
    pub fn rank(&self, query: &str) -> Vec<usize> {
        let count = self.heads.len();
        let (mut scores, mut asked) = (vec![0.0; count], HashMap::<&str, f32>::new());
        for idea in terms::of_query(query) {
            let mut best = vec![0.0_f32; count];
            for (term, postings, likeness) in self.matches(&idea) {
                let weight = likeness * rarity(postings, count);
                postings.iter().for_each(|(tool, strength)| best[*tool] = best[*tool].max(weight * strength));
                asked.entry(term).and_modify(|known| *known = known.max(likeness)).or_insert(likeness);
            }
            scores.iter_mut().zip(best).for_each(|(score, best)| *score += best);
        }
        for (score, head) in scores.iter_mut().zip(&self.heads) {
            let covered: f32 = head.iter().filter_map(|(term, weight)| Some(weight * asked.get(term.as_str())?)).sum();
            *score *= 1.0 + 0.6 * covered / head.iter().map(|(_, weight)| weight).sum::<f32>().max(0.01);
        }
        let mut ranked: Vec<usize> = (0..count).filter(|tool| scores[*tool] > 0.0).collect();
        ranked.sort_by(|left, right| scores[*right].total_cmp(&scores[*left]));
        ranked
    }

    /// The terms of an idea that some tool has. A word that none has is perhaps misspelt, or spelt out.
    fn matches(&self, idea: &[(String, f32)]) -> Vec<(&str, &Postings, f32)> {
        let exact = idea.iter().filter_map(|(term, likeness)| Some((self.postings.get_key_value(term)?, *likeness)));
        let unknown =
            idea.first().map(|(term, _)| term).filter(|term| term.len() >= 5 && !self.postings.contains_key(*term));
        let near = unknown.into_iter().flat_map(|word| {
            let is_near = move |term: &str| {
                term.len() >= 4
                    && (word.starts_with(term)
                        || term.starts_with(word)
                        || term.len().abs_diff(word.len()) <= 1 && strsim::osa_distance(term, word) == 1)
            };
            self.postings.iter().filter(move |(term, _)| word.is_ascii() && is_near(term)).map(|posting| (posting, 0.5))
        });
        exact.chain(near).map(|((term, postings), likeness)| (term.as_str(), postings.as_slice(), likeness)).collect()
    }
}

/// A term that many tools have says little. Those that have it only in passing count less.
fn rarity(postings: &Postings, tools: usize) -> f32 {
    let having: f32 = postings.iter().map(|(_, strength)| strength).sum();
    (1.0 + tools as f32 / (1.0 + having)).ln()
}
