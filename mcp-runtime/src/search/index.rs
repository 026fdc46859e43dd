//! Ranks tools by how much of a query they cover, by how much of their own name the query covers,
//! and by whether they do the kind of thing that it asks for.

use std::collections::HashMap;

use super::intent::Intent;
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
    /// For each tool, the terms of the thing that it acts on: the end of its route.
    subjects: Vec<Vec<String>>,
    intents: Vec<Option<Intent>>,
    /// Tools with one route are told apart by intent alone.
    routes: Vec<String>,
}

/// A tool's texts, each with its weight and whether it says what the tool is.
fn texts(tool: &Tool) -> Vec<(String, f32, bool)> {
    let description = tool.advertised_description();
    let mut texts = vec![
        (summary(&description, 120).into_owned(), 0.9, false),
        (tool.title.clone().unwrap_or_default(), 1.0, false),
        (tool.tags.join(" "), 0.4, false),
        (description.into_owned(), 0.4, false),
    ];
    let mut is_named_by_route = false;
    if let Some(endpoint) = &tool.endpoint {
        let fixed = route_parts(&endpoint.route)
            .filter_map(|part| if let RoutePart::Text(text) = part { Some(text) } else { None });
        let fixed: String = fixed.collect();
        let segments: Vec<&str> = fixed.split('/').filter(|segment| !segment.is_empty()).collect();
        is_named_by_route = segments.first().is_some_and(|first| {
            tool.name.starts_with(&format!("{}_{first}", endpoint.method.as_str().to_lowercase()))
        });
        texts.extend([
            (segments.last().copied().unwrap_or_default().into(), 1.0, true),
            (fixed, 0.7, is_named_by_route),
        ]);
    }
    texts.extend((!is_named_by_route).then(|| (tool.name.clone(), 0.9, true)));
    // People shorten long names to their initials, as in `VM` and `CRD`.
    let mut words = terms::tokens(&tool.name);
    words.retain(|word| !Intent::is_plain_verb(word));
    let initials: Vec<char> = words.iter().filter_map(|word| word.chars().next()).collect();
    texts.extend(initials.len().checked_sub(3).map(|start| (String::from_iter(&initials[start..]), 0.5, false)));
    for argument in tool.offered().take(200) {
        let shape = Shape::of(&argument.schema, &tool.definitions);
        let inner = shape.child("items").unwrap_or_else(|| shape.clone());
        let forms = inner.branches().unwrap_or_else(|| vec![inner.clone()]);
        let values = forms.iter().take(10).flat_map(|form| form.values().unwrap_or_default());
        let values: Vec<_> = values.take(60).filter_map(|value| value.as_str()).collect();
        let members: Vec<&str> =
            forms.iter().take(10).flat_map(|form| form.member_schemas().into_keys()).take(60).collect();
        let described = argument.description.as_deref().or(shape.text("description")).unwrap_or_default();
        texts.extend([
            (argument.name.clone(), 0.4, false),
            (values.join(" "), 0.4, false),
            (members.join(" "), 0.3, false),
            (summary(described, 160).into_owned(), 0.2, false),
        ]);
    }
    // What a tool gives, and how its API describes that kind of thing.
    if let Some(shape) = tool.returns.as_ref().map(|returns| returns.shape()) {
        let thing = shape.child("items").unwrap_or(shape);
        let members: Vec<&str> = thing.member_schemas().into_keys().take(60).collect();
        texts.extend([
            (members.join(" "), 0.25, false),
            (summary(thing.text("description").unwrap_or_default(), 200).into_owned(), 0.3, false),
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
            let mut head: Vec<(String, f32)> = Vec::new();
            for (text, weight, is_head) in texts(tool) {
                let terms = known.entry(text).or_insert_with_key(|text| {
                    let term = |token| stems.entry(token).or_insert_with_key(|token| terms::term(token)).clone();
                    terms::tokens(text).into_iter().filter_map(term).collect()
                });
                for term in terms.iter() {
                    index.add(term, number, weight);
                    if is_head && head.iter().all(|(known, _)| known != term) {
                        head.push((term.clone(), 0.0));
                    }
                }
            }
            index.heads.push(head);
            let route = tool.endpoint.as_ref().and_then(|endpoint| endpoint.route.split(['?', '#']).next());
            let subject =
                route.and_then(|route| route.rsplit('/').find(|segment| !segment.is_empty() && !segment.contains('{')));
            let terms =
                terms::tokens(subject.unwrap_or(&tool.name)).into_iter().filter_map(|token| terms::term(&token));
            index.subjects.push(terms.filter(|term| !Intent::is_plain_verb(term)).collect());
            index.intents.push(Intent::of_tool(tool));
            index.routes.push(tool.endpoint.as_ref().map_or(&tool.name, |endpoint| &endpoint.route).clone());
        }
        let (count, postings) = (index.heads.len(), &index.postings);
        let weight = |term: &str| if Intent::is_plain_verb(term) { 0.0 } else { rarity(&postings[term], count) };
        index.heads.iter_mut().flatten().for_each(|(term, own)| *own = weight(term));
        index
    }

    fn add(&mut self, term: &str, tool: usize, weight: f32) {
        match self.postings.get_mut(term) {
            Some(postings) => match postings.last_mut().filter(|(last, _)| *last == tool) {
                Some((_, strength)) => *strength = strength.max(weight),
                None => postings.push((tool, weight)),
            },
            None => drop(self.postings.insert(term.into(), vec![(tool, weight)])),
        }
    }

    /// The numbers of the tools that match at all, the best first.
    pub fn rank(&self, query: &str) -> Vec<usize> {
        let count = self.heads.len();
        let (mut scores, mut asked) = (vec![0.0; count], HashMap::<&str, f32>::new());
        for idea in terms::of_query(query) {
            let (mut best, matches) = (vec![0.0_f32; count], self.matches(&idea));
            // A rare synonym says no more than the word that was asked for.
            let most = matches
                .iter()
                .filter(|(.., likeness)| *likeness == 1.0)
                .map(|(_, postings, _)| rarity(postings, count))
                .reduce(f32::max);
            for (term, postings, likeness) in matches {
                let is_plain = Intent::is_plain_verb(term)
                    || (likeness < 1.0 && idea.first().is_some_and(|(word, _)| Intent::is_plain_verb(word)));
                let plainness = if is_plain { 0.3 } else { 1.0 };
                let weight = plainness * likeness * rarity(postings, count).min(most.unwrap_or(f32::MAX) + 0.5);
                postings.iter().for_each(|(tool, strength)| best[*tool] = best[*tool].max(weight * strength));
                asked.entry(term).and_modify(|known| *known = known.max(likeness)).or_insert(likeness);
            }
            scores.iter_mut().zip(best).for_each(|(score, best)| *score += best);
        }
        let wanted = Intent::of_query(query);
        for (tool, score) in scores.iter_mut().enumerate().filter(|(_, score)| **score > 0.0) {
            let (head, subject, intent) = (&self.heads[tool], &self.subjects[tool], &self.intents[tool]);
            let covered: f32 = head.iter().filter_map(|(term, weight)| Some(weight * asked.get(term.as_str())?)).sum();
            let named: f32 = subject.iter().filter_map(|term| asked.get(term.as_str())).sum();
            *score *= 1.0
                + 0.45 * named / subject.len().max(1) as f32
                + 0.6 * covered / head.iter().map(|(_, weight)| weight).sum::<f32>().max(0.01);
            *score *= Intent::fit(&wanted, *intent);
        }
        let best_first = |scores: &[f32]| {
            let mut ranked: Vec<usize> = (0..count).filter(|tool| scores[*tool] > 0.0).collect();
            ranked.sort_by(|left, right| scores[*right].total_cmp(&scores[*left]));
            ranked
        };
        // A few hits should not all be spent on one route.
        let mut seen: HashMap<&str, f32> = HashMap::new();
        for tool in best_first(&scores) {
            scores[tool] *=
                *seen.entry(&self.routes[tool]).and_modify(|factor| *factor = (*factor * 0.85).max(0.3)).or_insert(1.0);
        }
        best_first(&scores)
    }

    /// The terms of an idea that some tool has. A word that none has is perhaps misspelt, or spelt out.
    fn matches(&self, idea: &[(String, f32)]) -> Vec<(&str, &Postings, f32)> {
        let exact = idea.iter().filter_map(|(term, likeness)| Some((self.postings.get_key_value(term)?, *likeness)));
        let unknown = idea
            .first()
            .map(|(term, _)| term)
            .filter(|term| term.len() >= 5 && term.is_ascii() && !self.postings.contains_key(*term));
        let near = unknown.into_iter().flat_map(|word| {
            let is_near = move |term: &str| {
                let is_part = term.len() >= 4
                    && (word.starts_with(term)
                        || word.ends_with(term)
                        || term.starts_with(word)
                        || term.ends_with(word));
                is_part
                    || (word.len() >= 6
                        && term.len().abs_diff(word.len()) <= 2
                        && strsim::osa_distance(term, word) <= 1 + word.len() / 9)
            };
            self.postings.iter().filter(move |(term, _)| is_near(term)).map(|posting| (posting, 0.5))
        });
        exact.chain(near).map(|((term, postings), likeness)| (term.as_str(), postings.as_slice(), likeness)).collect()
    }
}

/// A term that many tools have says little. Those that have it only in passing count less.
fn rarity(postings: &Postings, tools: usize) -> f32 {
    let having: f32 = postings.iter().map(|(_, strength)| strength).sum();
    (1.0 + tools as f32 / (2.0 + having)).ln()
}
