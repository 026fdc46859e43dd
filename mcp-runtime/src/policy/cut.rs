//! Cuts a JSON value to a size, and says where.

use crate::json::{ObjectWriter, Raw, escape_step, push_string};

/// One list, string or object of which only the start is shown.
pub(super) struct Cut {
    pub pointer: String,
    pub shown: usize,
    pub total: usize,
}

/// A value of this size is not worth cutting: the note about it would be as long.
const SMALL: usize = 240;
/// How many members of one object may be cut, each with a note of its own.
const MAX_SIBLINGS: usize = 4;
const MAX_DEPTH: usize = 24;

pub(super) struct Cutter {
    pub out: String,
    pub cuts: Vec<Cut>,
    /// What a note costs, apart from its pointer.
    pub note_size: usize,
    /// The notes so far, which count as output.
    pub spent: usize,
}

impl Cutter {
    /// Writes `value` from its `offset`th item, member or character on, in about `room` bytes with the notes.
    pub fn write(&mut self, value: Raw<'_>, pointer: &str, offset: usize, room: usize, depth: usize) {
        let is_cuttable = value.is_string() || value.is_array() || value.is_object();
        if !is_cuttable || (offset == 0 && value.text().len() <= room.max(SMALL)) {
            return self.out.push_str(value.text());
        }
        let position = self.cuts.len();
        let note = self.note_size + 2 * pointer.len();
        let (shown, total) = match value.as_str() {
            Some(text) => {
                let (piece, shown, total) = piece_of_text(&text, offset, room.saturating_sub(note), escaped_size);
                push_string(&mut self.out, piece);
                (shown, total)
            }
            None if value.is_array() => self.write_items(value, pointer, offset, room.saturating_sub(note), depth),
            None => self.write_members(value, pointer, offset, room.saturating_sub(note), depth),
        };
        if offset.saturating_add(shown) < total {
            self.cuts.insert(position, Cut { pointer: pointer.into(), shown, total });
            self.spent += note;
        }
    }

    fn write_items(
        &mut self,
        list: Raw<'_>,
        pointer: &str,
        offset: usize,
        room: usize,
        depth: usize,
    ) -> (usize, usize) {
        let (start, mut shown, mut total) = (self.out.len(), 0, 0);
        self.out.push('[');
        for (index, item) in list.items().enumerate() {
            total += 1;
            if index != offset.saturating_add(shown) {
                continue;
            }
            if self.out.len() - start + item.text().len() + 2 <= room {
                self.out.extend([if shown > 0 { "," } else { "" }, item.text()]);
                shown += 1;
            } else if shown == 0 && goes_deeper(room, depth) {
                // An item that would not fit on any page has to be cut itself.
                self.write(item, &format!("{pointer}/{index}"), 0, room.saturating_sub(2), depth + 1);
                total += list.items().count() - total;
                shown = 1;
                break;
            }
        }
        self.out.push(']');
        (shown, total)
    }

    /// Small members stay whole, and the few large ones share what is left. A map of many is cut like a list.
    fn write_members(
        &mut self,
        object: Raw<'_>,
        pointer: &str,
        offset: usize,
        room: usize,
        depth: usize,
    ) -> (usize, usize) {
        let total = object.members().count();
        let key_size = |name: &str| name.chars().map(escaped_size).sum::<usize>() + 4;
        let (mut members, mut least, mut large) = (Vec::new(), 2, 0);
        let smallest_cut = SMALL + self.note_size + 2 * pointer.len();
        for (name, value) in object.members().skip(offset) {
            let is_large = value.text().len() > room / MAX_SIBLINGS && value.text().len() > smallest_cut;
            least += key_size(&name) + if is_large { smallest_cut } else { value.text().len() };
            large += usize::from(is_large);
            let is_full = least > room || large > MAX_SIBLINGS || (is_large && depth >= MAX_DEPTH);
            if is_full && !(members.is_empty() && goes_deeper(room, depth)) {
                break;
            }
            members.push((name, value, is_large || is_full));
        }
        let whole = |(name, value, is_large): &(std::borrow::Cow<str>, Raw, bool)| {
            key_size(name) + if *is_large { 0 } else { value.text().len() }
        };
        let mut left = room.saturating_sub(2 + members.iter().map(whole).sum::<usize>());
        let mut large = members.iter().filter(|(.., is_large)| *is_large).count();

        self.out.push_str("{}");
        for (name, value, is_large) in &members {
            ObjectWriter::reopen(&mut self.out).any_key(name);
            self.out.pop();
            if *is_large {
                let before = self.out.len() + self.spent;
                self.write(*value, &format!("{pointer}/{}", escape_step(name)), 0, left / large, depth + 1);
                (left, large) = (left.saturating_sub(self.out.len() + self.spent - before), large - 1);
            } else {
                self.out.push_str(value.text());
            }
            self.out.push('}');
        }
        (members.len(), total)
    }
}

/// The value that was asked for always shows something, or reading on would never end.
fn goes_deeper(room: usize, depth: usize) -> bool {
    depth == 0 || (depth < MAX_DEPTH && room >= 2 * SMALL)
}

fn escaped_size(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        ..' ' => 6,
        _ => character.len_utf8(),
    }
}

/// The characters from `offset` on that fit in `room`, at least one; how many those are; and how many there are.
pub(super) fn piece_of_text(text: &str, offset: usize, room: usize, size: fn(char) -> usize) -> (&str, usize, usize) {
    let mut characters = text.chars();
    if let Some(last_skipped) = offset.checked_sub(1) {
        characters.nth(last_skipped);
    }
    let (rest, mut used) = (characters.as_str(), 2);
    let is_over = |(at, character): &(usize, char)| {
        used += size(*character);
        used > room && *at > 0
    };
    let piece = &rest[..rest.char_indices().find(is_over).map_or(rest.len(), |(at, _)| at)];
    (piece, piece.chars().count(), text.chars().count())
}
