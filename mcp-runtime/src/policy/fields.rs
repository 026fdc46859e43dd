//! Keeps some fields of a JSON value, straight from its text.

use std::collections::BTreeMap;

use crate::json::{Cursor, ObjectWriter, Raw, push_compact};
use crate::text::listing;

/// Dotted paths, as a tree. A node without children keeps all that is below it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fields {
    children: BTreeMap<String, Fields>,
    is_whole: bool,
    was_found: bool,
    /// The members of the first object that was found here, for saying what there is instead.
    known: Option<String>,
}

/// No path is followed further than a message may nest.
const MAX_DEPTH: usize = 64;

impl Fields {
    /// `None` if there are no paths, which keeps everything.
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut root = Self::default();
        for path in paths.into_iter().flat_map(|path| path.split(',')).map(str::trim).filter(|path| !path.is_empty()) {
            let path = path.replace("[]", "").replace("[*]", "");
            let steps: Vec<&str> = path.split('.').filter(|step| !step.is_empty()).take(MAX_DEPTH).collect();
            root.add(&steps);
        }
        (!root.children.is_empty()).then_some(root)
    }

    fn add(&mut self, steps: &[&str]) {
        match steps.split_first() {
            Some((first, rest)) => self.children.entry((*first).into()).or_default().add(rest),
            None => self.is_whole = true,
        }
    }

    /// The compact JSON that is left, and a warning if a path matched nothing although there was something to match.
    pub fn apply(mut self, value: Raw<'_>) -> (String, Option<String>) {
        // A model sees a list under `result`, and may well start its paths there.
        if let Some(inner) = self.children.get("result").filter(|_| value.is_array() && self.children.len() == 1)
            && !inner.is_whole
            && value.items().next().is_some_and(|first| first.get("result").is_none())
        {
            self = inner.clone();
        }
        let mut out = String::new();
        self.write(&mut out, &mut Cursor::new(value), 0);
        (out, self.warning(""))
    }

    fn warning(&self, path: &str) -> Option<String> {
        let missing =
            self.children.iter().filter(|(_, child)| !child.was_found).map(|(name, _)| format!("{path}{name}"));
        match (Vec::from_iter(missing), &self.known) {
            (missing, Some(known)) if !missing.is_empty() && !known.is_empty() => {
                Some(format!("No field is called {}. There are: {known}.", listing(missing, 10)))
            }
            _ => self.children.iter().find_map(|(name, child)| child.warning(&format!("{path}{name}."))),
        }
    }

    fn write(&mut self, out: &mut String, cursor: &mut Cursor<'_>, depth: usize) {
        self.was_found = true;
        let (chooses, mut start) = (!self.is_whole && depth <= MAX_DEPTH, *cursor);
        if chooses && cursor.enter(b'[') {
            out.push('[');
            while cursor.has_next() {
                out.extend((!out.ends_with('[')).then_some(','));
                self.write(out, cursor, depth + 1);
            }
            out.push(']');
        } else if chooses && cursor.enter(b'{') {
            self.known.get_or_insert_with(|| listing(start.value().members().map(|(name, _)| name), 60));
            let mut object = ObjectWriter::new(out);
            while let Some(name) = cursor.next_key() {
                match self.child(&name) {
                    Some(child) => child.write(object.key(&name), cursor, depth + 1),
                    None => _ = cursor.value(),
                }
            }
        } else {
            push_compact(out, cursor.value());
        }
    }

    /// A key may have dots of its own, as `@odata.count` does. `*` stands for any key.
    fn child(&mut self, key: &str) -> Option<&mut Self> {
        let exists = key.split('.').try_fold(&*self, |node, step| node.children.get(step)).is_some();
        if !exists {
            return self.children.get_mut("*");
        }
        key.split('.').try_fold(self, |node, step| {
            node.was_found = true;
            node.children.get_mut(step)
        })
    }
}
