//! What a tool does to the world, as far as its method and its words tell.

use super::Endpoint;
use crate::text::words;

/// What hosts are told about a tool's effects. Unset hints follow an endpoint's method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    /// It changes nothing.
    pub read_only: Option<bool>,
    /// It may delete or overwrite.
    pub destructive: Option<bool>,
    /// A second call with the same arguments changes nothing more.
    pub idempotent: Option<bool>,
    /// It reaches things outside a closed domain.
    pub open_world: Option<bool>,
}

/// Verbs that say that something is destroyed or changed. Words that are as often nouns are left out.
const DESTROYS: &str = "delete remove destroy purge uninstall revoke erase wipe truncate del unlink";
const CHANGES: &str = "create add insert update edit modify save set reset restart reboot shutdown cancel enable \
    disable activate deactivate approve reject send submit logout signout unsubscribe unregister rename clear flush kill";
const READS: &str = "get list read find search query fetch show retrieve check describe view count is has can preview";

impl Endpoint {
    pub(super) fn hints(&self, name: &str) -> Hints {
        let (read_only, destructive, idempotent) = match self.method.as_str() {
            "GET" => match self.writing_verb(name) {
                Some(verb) => (false, is_among(&verb, DESTROYS), false),
                None => (true, false, true),
            },
            "HEAD" | "OPTIONS" | "TRACE" | "QUERY" => (true, false, true),
            "PUT" | "DELETE" => (false, true, true),
            "POST" => (false, self.writing_verb(name).is_some_and(|verb| is_among(&verb, DESTROYS)), false),
            _ => (false, true, false),
        };
        Hints {
            read_only: Some(read_only),
            destructive: Some(destructive),
            idempotent: Some(idempotent),
            open_world: None,
        }
    }

    /// The verb with which the name or the route's end plainly says that it writes: `/DeleteAll`, `apps.uninstall`.
    fn writing_verb(&self, name: &str) -> Option<String> {
        let (path, query) = self.route.split_once('?').unwrap_or((&self.route, ""));
        let fixed_end = path.rsplit('/').find(|segment| !segment.is_empty() && !segment.starts_with('{'));
        let (route_words, name_words) = (words(&format!("{} {query}", fixed_end.unwrap_or_default())), words(name));
        let first_verb = |words: &[String]| {
            let position =
                words.iter().position(|word| [READS, DESTROYS, CHANGES].iter().any(|verbs| is_among(word, verbs)))?;
            // A verb of change in the middle is mostly part of a noun, as in `stateful_set_status`.
            let is_plain = !is_among(&words[position], CHANGES)
                || position == 0
                || (position + 1 == words.len() && words[position] != "set");
            is_plain.then(|| words[position].clone())
        };
        let is_made_from_route =
            name_words.first().is_some_and(|word| word == "get") && name_words.ends_with(&route_words);
        let says_read = name_words.iter().any(|word| is_among(word, READS)) && !is_made_from_route;
        let of_route =
            first_verb(&route_words).filter(|verb| !says_read || route_words.len() == 1 && is_among(verb, DESTROYS));
        let of_name = first_verb(&name_words).filter(|verb| !says_read || name_words.first() == Some(verb));
        of_route.into_iter().chain(of_name).find(|verb| !is_among(verb, READS))
    }
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}
