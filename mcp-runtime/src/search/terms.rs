//! From text to the terms that are matched, and from a term to those that mean much the same.

use std::collections::HashMap;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

use crate::text::words;

const FILLER: &str = "a an the of to for in on at by with from and or is are was were be been being do does did it its \
    this that these those there as into onto about please can could would should will want need like let us some any \
    just so if than then have has had s t he she him his her their they them we our you your given specified specific \
    certain particular via using api rest http json v1 v2 v3";

/// Each line of the list is one group of words that people use for one another.
static SYNONYMS: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
    let mut synonyms: HashMap<String, Vec<String>> = HashMap::new();
    for line in include_str!("synonyms.txt").lines().filter(|line| !line.starts_with('#')) {
        let (from, to) = line.split_once('>').unwrap_or((line, line));
        let [from, to] = [from, to].map(|side| side.split_whitespace().map(key_of).collect::<Vec<_>>());
        for word in from {
            synonyms.entry(word.clone()).or_default().extend(to.iter().filter(|other| **other != word).cloned());
        }
    }
    synonyms
});

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// A phrase is written with hyphens in the list.
fn key_of(entry: &str) -> String {
    entry.split('-').map(stem).collect::<Vec<_>>().join(" ")
}

/// Scripts that are written without spaces.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{0e00}'..='\u{0e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// Words, and of unspaced text each character and each pair of them.
pub(super) fn tokens(text: &str) -> Vec<String> {
    // The plural of an abbreviation would be split before its last capital.
    let singular = |word: &str| {
        word.strip_suffix('s')
            .filter(|stem| stem.len() > 1 && stem.bytes().all(|byte| byte.is_ascii_uppercase()))
            .unwrap_or(word)
            .to_owned()
    };
    let mut tokens: Vec<String> =
        text.split(|c: char| is_unspaced(c) || !c.is_alphanumeric()).flat_map(|word| words(&singular(word))).collect();
    for run in text.split(|character| !is_unspaced(character)).filter(|run| !run.is_empty()) {
        let characters: Vec<char> = run.chars().collect();
        tokens.extend(characters.windows(2).chain(characters.chunks(1)).map(String::from_iter));
    }
    tokens
}

/// `None` for a word that says nothing.
pub(super) fn term(token: &str) -> Option<String> {
    (!FILLER.split_whitespace().any(|filler| filler == token)).then(|| stem(token))
}

/// For each thing that a query says, the terms that could match it and how much each counts.
pub(super) fn of_query(query: &str) -> Vec<Vec<(String, f32)>> {
    const OF_SYNONYM: f32 = 0.7;
    let tokens = tokens(query);
    let stems: Vec<String> = tokens.iter().map(|token| stem(token)).collect();
    let mut ideas: Vec<Vec<(String, f32)>> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_lone_character = token.chars().count() == 1 && token.starts_with(is_unspaced);
        let mut idea = Vec::from_iter(term(token).map(|term| (term, if is_lone_character { 0.25 } else { 1.0 })));
        // `log in` is also `login`, and a verb's particle may come a few words later.
        idea.extend(tokens.get(at + 1).filter(|_| token.is_ascii()).map(|next| (stem(&format!("{token}{next}")), 1.0)));
        let phrases = stems[at + 1..].iter().take(4).map(|later| format!("{} {later}", stems[at]));
        let synonyms = phrases.chain([stems[at].clone()]).filter_map(|key| SYNONYMS.get(&key)).flatten();
        idea.extend(synonyms.filter(|synonym| !synonym.contains(' ')).map(|synonym| (synonym.clone(), OF_SYNONYM)));
        if !ideas.iter().any(|known| known.first() == idea.first()) {
            ideas.push(idea);
        }
    }
    ideas
}
