//! The result budget: what is too large for a model's context is cut, kept, and read on with `read_result`.

use std::time::Duration;

use bytes::Bytes;

use super::cut::{Cut, Cutter, piece_of_text};
use super::{Section, Store};
use crate::json::{Fields, Json, Object, Raw};
use crate::random;
use crate::tool::{Argument, Caller, Content, Context, ErrorKind, Outcome, Output, Tool, ToolError};

const LIFE: Duration = Duration::from_secs(30 * 60);
/// `{"result":…}`, the frame of `_truncated` and its hint.
const FRAME: usize = 160;
const NOTE: usize = 140;

/// The first letter of a handle tells what it holds.
const JSON: char = 'j';
const TEXT: char = 't';

/// What the model reads of it. Binary data does not count, since it cannot be cut.
pub(super) fn size(output: &Output) -> usize {
    let structured = output.structured().map_or(0, |pieces| pieces.iter().map(|piece| piece.len()).sum());
    structured
        + output.content().map(|block| if let Content::Text(text) = block { text.len() } else { 0 }).sum::<usize>()
}

pub(super) async fn cut(mut output: Output, budget: usize, caller: &Caller, store: &Store) -> Outcome {
    let room = budget.saturating_sub(output.notes_object().map_or(0, |notes| notes.len()));
    let (kind, whole) = match output.json.take() {
        Some(json) => (JSON, json),
        None => {
            let text = output.text().into_owned();
            output.messages.retain(|message| !matches!(message.content, Content::Text(_)));
            (TEXT, text)
        }
    };
    let id = format!("{kind}{}", &random::id()[..20]);
    write_piece(&mut output, &id, "", &whole, 0, room);
    let stored = store
        .put(Section::Results, &key(caller, &id), Bytes::from(whole.into_boxed_str().into_boxed_bytes()), LIFE)
        .await;
    // The upstream has done its work, so failing the call would make the model repeat a write.
    if let (Err(error), Some((_, Json::Object(note)))) = (stored, output.notes.last_mut()) {
        note.retain(|name, _| matches!(name, "shown" | "total" | "path"));
        note.insert("hint", format!("The rest could not be kept. {error}"));
    }
    Ok(output)
}

fn key(caller: &Caller, id: &str) -> String {
    format!("{id}/{}", caller.key())
}

/// Puts into `output` what fits of `value`, which stands at `pointer` in the stored result `id`.
fn write_piece(output: &mut Output, id: &str, pointer: &str, value: &str, offset: usize, room: usize) {
    let room = room.saturating_sub(FRAME);
    let cuts = if id.starts_with(TEXT) {
        let (piece, shown, total) = piece_of_text(value, offset, room.saturating_sub(NOTE), char::len_utf8);
        output.messages.insert(0, crate::Message::user(piece));
        Vec::from_iter((offset.saturating_add(shown) < total).then(|| Cut { pointer: String::new(), shown, total }))
    } else {
        let mut cutter = Cutter { out: String::new(), cuts: Vec::new(), note_size: NOTE, spent: 0 };
        cutter.write(Raw::trusted(value), pointer, offset, room, 0);
        output.json = Some(cutter.out);
        cutter.cuts
    };
    let mut notes = cuts.iter().map(|cut| {
        let next = cut.shown + if cut.pointer == pointer { offset } else { 0 };
        let handle = format!("{id}{}", cut.pointer);
        let mut note = Object::from_iter([
            ("shown", cut.shown.into()),
            ("total", cut.total.into()),
            ("handle", handle.into()),
            ("offset", next.into()),
        ]);
        if !cut.pointer.is_empty() {
            note.insert("path", &cut.pointer);
        }
        note
    });
    if let Some(mut first) = notes.next() {
        if cuts.len() > 1 {
            first.insert("also", notes.collect::<Json>());
        }
        first.insert("hint", "For the rest, call read_result with this handle and offset.");
        output.notes.push(("_truncated", first.into()));
    }
}

pub(crate) fn read_result(store: Store) -> Tool {
    let argument = |name: &str, schema: serde_json::Value| Argument::new(name, schema.into());
    let mut tool = Tool::new(
        "read_result",
        "Read on in a result that was cut. Take `handle` and `offset` from its `_truncated` note.",
    );
    (tool.hints.read_only, tool.is_built_in) = (Some(true), true);
    tool.arguments = vec![
        Argument { required: true, ..argument("handle", serde_json::json!({"type": "string"})) },
        argument(
            "offset",
            serde_json::json!({"type": "integer", "minimum": 0, "description": "Items, members or characters to skip."}),
        ),
        argument(
            "fields",
            serde_json::json!({"type": "array", "items": {"type": "string"}, "description": "Dotted paths to keep."}),
        ),
    ];
    tool.handled_by(move |context, arguments| read(store.clone(), context, Json::Object(arguments)))
}

async fn read(store: Store, context: Context, arguments: Json) -> Outcome {
    let handle = arguments["handle"].as_str().unwrap_or_default();
    let (id, pointer) = handle.split_at(handle.find('/').unwrap_or(handle.len()));
    let unknown = || {
        let message = "This handle has expired, or is not one of yours. Results are kept for up to 30 minutes: make the first call again.";
        ToolError::of_kind(ErrorKind::NotFound, message)
    };
    let stored = store.get(Section::Results, &key(context.caller(), id)).await?.ok_or_else(unknown)?;
    let stored = std::str::from_utf8(&stored).map_err(|_| unknown())?;
    let (mut output, budget) = (Output::default(), context.limits().result_budget.unwrap_or(usize::MAX));
    let mut offset = arguments["offset"].as_f64().unwrap_or_default() as usize;
    let (mut value, mut selected) = (stored, String::new());
    if id.starts_with(JSON) {
        let part = Raw::trusted(stored).pointer(pointer).ok_or_else(unknown)?;
        value = part.text();
        // A model may as well write its paths from the top of the first result.
        let above = format!("{}.", pointer.trim_start_matches('/').replace('/', "."));
        let paths = arguments["fields"].items().iter().filter_map(Json::as_str);
        if let Some(fields) = Fields::new(paths.map(|path| path.strip_prefix(&above).unwrap_or(path))) {
            let warning;
            (selected, warning) = fields.apply(part);
            // The offset of an object counts members, also those that are now left out.
            if Raw::trusted(&selected).members().count() < part.members().count() && selected.len() + FRAME <= budget {
                offset = 0;
            }
            output.notes.extend(warning.map(|warning| ("_warning", warning.into())));
        }
    }
    let value = if selected.is_empty() { value } else { &selected };
    let room = budget.saturating_sub(output.notes_object().map_or(0, |notes| notes.len()));
    write_piece(&mut output, id, pointer, value, offset, room);
    Ok(output)
}
