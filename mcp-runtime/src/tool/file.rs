use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::ToolError;

/// A file as a model gives it: `{filename, content_type, text | base64}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// Its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    /// Its media type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

impl File {
    /// A file with this name and content.
    pub fn new(filename: impl Into<String>, content: impl AsRef<[u8]>) -> Self {
        Self {
            filename: Some(filename.into()),
            base64: Some(base64_simd::STANDARD.encode_to_string(content)),
            ..Self::default()
        }
    }

    /// Its content.
    pub fn bytes(&self) -> Result<Vec<u8>, ToolError> {
        Self::content(self.text.as_deref(), self.base64.as_deref())
    }

    /// Base64 may be broken into lines, and may lack its padding.
    pub(crate) fn content(text: Option<&str>, base64: Option<&str>) -> Result<Vec<u8>, ToolError> {
        match (text, base64) {
            (Some(text), None) => Ok(text.into()),
            (None, Some(encoded)) => base64_simd::forgiving_decode_to_vec(encoded.as_bytes()).map_err(|_| {
                "`base64` is not valid: it is cut short, or has characters other than A-Z a-z 0-9 + /".into()
            }),
            _ => Err(ToolError::new("a file needs either `text` or `base64`")),
        }
    }

    pub(crate) fn schema(takes_path: bool) -> Schema {
        let mut schema = json_schema!({
            "type": "object",
            "description": "A file. Give its content as `text` or as `base64`.",
            "properties": {
                "filename": {"type": "string", "minLength": 1},
                "content_type": {"type": "string", "minLength": 1},
                "text": {"type": "string"},
                "base64": {"type": "string"},
            },
            "additionalProperties": false,
        });
        if let Some(properties) = schema.get_mut("properties").filter(|_| takes_path) {
            let description = "Instead of content: a file in the upload folder.";
            properties["path"] = serde_json::json!({"type": "string", "description": description});
        }
        schema
    }
}

impl JsonSchema for File {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "File".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        Self::schema(false)
    }
}
