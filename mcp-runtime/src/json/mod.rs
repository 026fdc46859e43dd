//! JSON that keeps the digits of its numbers and the order of its keys.
//!
//! `serde_json::Value` keeps neither unless features are turned on that would spread to the user's whole build.
//! So `serde_json` decides what is valid, [`Raw`] walks valid text in place, and [`Json`] is the tree for the
//! few values that have to be changed.

mod cursor;
mod fields;
mod object;
mod raw;
mod scan;
mod tree;
mod write;

pub(crate) use cursor::Cursor;
pub(crate) use fields::Fields;
pub(crate) use object::Members;
pub use object::Object;
pub use raw::Raw;
pub use tree::{Json, Number};
pub(crate) use write::{ObjectWriter, push_compact, push_escaped, push_list, push_string};

/// One step of a JSON pointer (RFC 6901), escaped.
pub fn escape_step(step: &str) -> String {
    step.replace('~', "~0").replace('/', "~1")
}

/// The steps of a JSON pointer (RFC 6901), unescaped.
pub fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}
