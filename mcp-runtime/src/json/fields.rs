//! Keeps some fields of a JSON value, straight from its text.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;

use super::{Cursor, ObjectWriter, Raw, push_compact};
use crate::text::listing;

/// Dotted paths, as a tree. A node without children keeps all that is below it.
#[derive(Default)]
pub(crate) struct Fields {
    children: BTreeMap<String, Fields>,
    is_whole: bool,
    was_found: Cell<bool>,
    /// The members of the first object that was found here, for saying what there is instead.
    known: OnceCell<String>,
}

/// No path is followed further than a message may nest.
const MAX_DEPTH: usize = 64;

impl Fields {
    /// `None` if there are no paths, which keeps everything.
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut root = Self::default();
        for path in paths.into_iter().flat_map(|path| path.split(',')).map(str::trim).filter(|path| !path.is_empty()) {
            let path = path.replace("[]", "").replace("[*]", "");
            let steps = path.split('.').filter(|step| !step.is_empty()).take(MAX_DEPTH);
            steps.fold(&mut root, |node, step| node.children.entry(step.into()).or_default()).is_whole = true;
        }
        (!root.children.is_empty()).then_some(root)
    }

    /// The compact JSON that is left, and a warning if a path matched nothing although there was something to match.
    pub fn apply(self, value: Raw<'_>) -> (String, Option<String>) {
        // A model sees a list under `result`, and may well start its paths there.
        let below_result = self.children.get("result").filter(|inner| {
            self.children.len() == 1
                && !inner.is_whole
                && value.items().next().is_some_and(|first| first.get("result").is_none())
        });
        let (root, mut out) = (below_result.unwrap_or(&self), String::new());
        write(&mut vec![root], 0, &mut out, &mut Cursor::new(value), 0);
        (out, root.warning(""))
    }

    fn warning(&self, path: &str) -> Option<String> {
        let missing =
            self.children.iter().filter(|(_, child)| !child.was_found.get()).map(|(name, _)| format!("{path}{name}"));
        match (Vec::from_iter(missing), self.known.get()) {
            (missing, Some(known)) if !missing.is_empty() && !known.is_empty() => {
                Some(format!("No field is called {}. There are: {known}.", listing(missing, 10)))
            }
            _ => self.children.iter().find_map(|(name, child)| child.warning(&format!("{path}{name}."))),
        }
    }

    /// A key may have dots of its own, as `@odata.count` does.
    fn child(&self, key: &str) -> Option<&Self> {
        let (first, rest) = key.bytes().position(|byte| byte == b'.').map_or((key, ""), |at| key.split_at(at));
        let child = self.children.get(first)?;
        let found = rest.strip_prefix('.').map_or(Some(child), |rest| child.child(rest))?;
        child.was_found.set(true);
        Some(found)
    }
}

/// `nodes[from..]` all apply to the value: `*` stands for any key, also one that another path names.
fn write(nodes: &mut Vec<&Fields>, from: usize, out: &mut String, cursor: &mut Cursor<'_>, depth: usize) {
    let (start, end) = (*cursor, nodes.len());
    nodes[from..].iter().for_each(|node| node.was_found.set(true));
    let chooses = depth <= MAX_DEPTH && nodes[from..].iter().all(|node| !node.is_whole);
    if chooses && cursor.enter(b'[') {
        out.push('[');
        while cursor.has_next() {
            out.extend((!out.ends_with('[')).then_some(','));
            write(nodes, from, out, cursor, depth + 1);
        }
        out.push(']');
    } else if chooses && cursor.enter(b'{') {
        let known = || listing({ start }.value().members().map(|(name, _)| name), 60);
        nodes[from..].iter().for_each(|node| _ = node.known.get_or_init(known));
        for at in from..end {
            nodes.extend(nodes[at].children.get("*"));
        }
        let (mut object, with_any) = (ObjectWriter::new(out), nodes.len());
        while let Some(name) = cursor.next_key() {
            for at in (from..end).filter(|_| name != "*") {
                nodes.extend(nodes[at].child(&name));
            }
            match nodes.len() > end {
                true => write(nodes, end, object.any_key(&name), cursor, depth + 1),
                false => _ = cursor.value(),
            }
            nodes.truncate(with_any);
        }
        nodes.truncate(end);
    } else {
        push_compact(out, cursor.value());
    }
}
