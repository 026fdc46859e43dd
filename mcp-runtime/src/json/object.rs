use std::collections::HashMap;

use compact_str::CompactString;

use super::{Json, ObjectWriter};

/// Comparing this many keys is quicker than hashing them, and most objects have fewer.
const FEW: usize = 16;

/// The members of a JSON object, in order.
#[derive(Clone, Default)]
pub struct Object {
    members: Vec<(CompactString, Json)>,
    /// Only for more than [`FEW`] members.
    #[allow(clippy::box_collection, reason = "it would make every value larger")]
    positions: Option<Box<HashMap<CompactString, usize>>>,
}

pub(crate) type Members<'a> =
    std::iter::Map<std::slice::Iter<'a, (CompactString, Json)>, fn(&(CompactString, Json)) -> (&str, &Json)>;

impl Object {
    /// An object with no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many members there are.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// The member called `key`.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.position(key).map(|at| &self.members[at].1)
    }

    /// The member called `key`, to change it.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Json> {
        self.position(key).map(|at| &mut self.members[at].1)
    }

    /// Sets a member. One that exists keeps its position.
    pub fn insert(&mut self, key: impl AsRef<str>, value: impl Into<Json>) {
        self.set(key.as_ref(), value.into());
    }

    /// Takes a member out.
    pub fn remove(&mut self, key: &str) -> Option<Json> {
        let at = self.position(key)?;
        if let Some(positions) = &mut self.positions {
            positions.remove(key);
            positions.values_mut().filter(|later| **later > at).for_each(|later| *later -= 1);
        }
        Some(self.members.remove(at).1)
    }

    /// Keeps the members for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut Json) -> bool) {
        self.members.retain_mut(|(key, value)| keep(key, value));
        self.index();
    }

    /// The members, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.members.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// The members, in order, to change their values.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Json)> {
        self.members.iter_mut().map(|(key, value)| (key.as_str(), value))
    }

    pub(crate) fn push_to(&self, out: &mut String) {
        let mut writer = ObjectWriter::new(out);
        self.iter().for_each(|(key, value)| _ = writer.json(key, value));
    }

    /// [`iter`](Self::iter) with a type that can be named.
    pub(crate) fn entries(&self) -> Members<'_> {
        self.members.iter().map(|(key, value)| (key, value))
    }

    pub(super) fn sort_keys(&mut self) {
        self.members.sort_by(|(left, _), (right, _)| left.cmp(right));
        self.index();
    }

    fn set(&mut self, key: &str, value: Json) {
        if let Some(known) = self.get_mut(key) {
            return *known = value;
        }
        self.members.push((key.into(), value));
        match &mut self.positions {
            Some(positions) => _ = positions.insert(key.into(), self.members.len() - 1),
            None if self.members.len() > FEW => self.index(),
            None => {}
        }
    }

    fn position(&self, key: &str) -> Option<usize> {
        match &self.positions {
            Some(positions) => positions.get(key).copied(),
            None => self.members.iter().position(|(name, _)| name == key),
        }
    }

    fn index(&mut self) {
        let positions = self.members.iter().enumerate().map(|(at, (key, _))| (key.clone(), at));
        self.positions = (self.members.len() > FEW).then(|| Box::new(positions.collect()));
    }
}

/// The order of the members does not count.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl Eq for Object {}

impl std::fmt::Debug for Object {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_map().entries(self.iter()).finish()
    }
}

impl<K: AsRef<str>> FromIterator<(K, Json)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, Json)>>(members: I) -> Self {
        let members = members.into_iter();
        let mut object = Self { members: Vec::with_capacity(members.size_hint().0), positions: None };
        members.for_each(|(key, value)| object.insert(key, value));
        object
    }
}
