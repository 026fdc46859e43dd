use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ToolError;
use crate::json::{Json, ObjectWriter, Raw};

/// What a call gives back: a JSON value, blocks of content, or both.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    /// Compact.
    pub(crate) json: Option<String>,
    /// Whether even an object stands under `result`.
    pub(crate) is_wrapped: bool,
    /// Members such as `_page` that ride beside the value.
    pub(crate) notes: Vec<(&'static str, Json)>,
    pub(crate) messages: Vec<Message>,
}

/// One block of a result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Content {
    Text(String),
    Image {
        data: Vec<u8>,
        mime_type: String,
    },
    Audio {
        data: Vec<u8>,
        mime_type: String,
    },
    /// An embedded resource that is text.
    TextResource {
        uri: String,
        mime_type: String,
        text: String,
    },
    /// An embedded resource that is not.
    BlobResource {
        uri: String,
        mime_type: String,
        data: Vec<u8>,
    },
    /// A resource that the client can read.
    Link {
        uri: String,
        name: String,
    },
}

/// One message of a prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// Who says it.
    pub role: Role,
    /// What is said.
    pub content: Content,
}

/// Who says a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Role {
    User,
    Assistant,
}

impl Content {
    /// Plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// An image, such as `image/png`.
    pub fn image(data: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        Self::Image { data: data.into(), mime_type: mime_type.into() }
    }

    /// A sound, such as `audio/wav`.
    pub fn audio(data: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        Self::Audio { data: data.into(), mime_type: mime_type.into() }
    }

    /// An embedded resource that is text.
    pub fn resource(uri: impl Into<String>, text: impl Into<String>, mime_type: impl Into<String>) -> Self {
        Self::TextResource { uri: uri.into(), mime_type: mime_type.into(), text: text.into() }
    }

    /// An embedded resource of any bytes.
    pub fn blob(uri: impl Into<String>, data: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        Self::BlobResource { uri: uri.into(), mime_type: mime_type.into(), data: data.into() }
    }

    /// A link to a resource.
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self::Link { uri: uri.into(), name: name.into() }
    }
}

impl<T: Into<String>> From<T> for Content {
    fn from(text: T) -> Self {
        Self::text(text)
    }
}

impl Message {
    /// What the user says.
    pub fn user(content: impl Into<Content>) -> Self {
        Self { role: Role::User, content: content.into() }
    }

    /// What the model says.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self { role: Role::Assistant, content: content.into() }
    }
}

impl Output {
    /// Any serialisable value, as structured content.
    pub fn json<T: Serialize + ?Sized>(value: &T) -> Result<Self, ToolError> {
        let mut json =
            serde_json::to_string(value).map_err(|error| ToolError::new(format!("The result is not JSON: {error}")))?;
        // Only a `RawValue` can bring a line break, which would end the message on stdio.
        if memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some() {
            json = Raw::trusted(json.trim()).to_compact();
        }
        Ok(Self::of_json(json))
    }

    pub(crate) fn of_json(json: String) -> Self {
        Self { json: Some(json), ..Self::default() }
    }

    /// Adds a block.
    pub fn with(mut self, content: impl Into<Content>) -> Self {
        self.messages.push(Message::user(content));
        self
    }

    /// The blocks, without the one that repeats the JSON value.
    pub fn content(&self) -> impl Iterator<Item = &Content> {
        self.messages.iter().map(|message| &message.content)
    }

    /// The JSON value as compact text, or else the text blocks.
    pub fn text(&self) -> Cow<'_, str> {
        let texts =
            self.content().filter_map(|block| if let Content::Text(text) = block { Some(text.as_str()) } else { None });
        self.json.as_deref().map_or_else(|| texts.collect::<Vec<_>>().join("\n").into(), Cow::Borrowed)
    }

    /// Reads the JSON value, or else the text, as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        let parsed = match &self.json {
            Some(json) => serde_json::from_str(json),
            None => Json::from(self.text().into_owned()).deserialize(),
        };
        parsed.map_err(|error| ToolError::new(format!("The result is not a `{}`: {error}", std::any::type_name::<T>())))
    }

    /// A note beside the value, such as `_page`.
    pub fn note(&self, name: &str) -> Option<&Json> {
        self.notes.iter().find_map(|(known, note)| (*known == name).then_some(note))
    }

    /// The one object that clients get, in three pieces so that a large value need not be copied.
    pub(crate) fn structured(&self) -> Option<[Cow<'_, str>; 3]> {
        let json = self.json.as_deref()?;
        let wraps = self.is_wrapped
            || !json.starts_with('{')
            || self.notes.iter().any(|(name, _)| Raw::trusted(json).get(name).is_some());
        let (start, value) = if wraps { (r#"{"result":"#, json) } else { ("", &json[..json.len() - 1]) };
        let end = match self.notes_object() {
            Some(notes) if value == "{" => notes[1..].to_owned().into(),
            Some(notes) => format!(",{}", &notes[1..]).into(),
            None => "}".into(),
        };
        Some([start.into(), value.into(), end])
    }

    pub(crate) fn notes_object(&self) -> Option<String> {
        self.notes.first()?;
        let mut out = String::new();
        let mut object = ObjectWriter::new(&mut out);
        for (name, note) in &self.notes {
            object.json(name, note);
        }
        drop(object);
        Some(out)
    }
}

impl From<Vec<Message>> for Output {
    fn from(messages: Vec<Message>) -> Self {
        Self { messages, ..Self::default() }
    }
}

macro_rules! conversions {
    ($($source:ty => $messages:expr,)*) => {$(
        impl From<$source> for Output {
            fn from(value: $source) -> Self {
                $messages(value).into()
            }
        }
    )*};
}

conversions! {
    () => |()| vec![Message::user("Done.")],
    Message => |message| vec![message],
    Content => |content| vec![Message::user(content)],
    Vec<Content> => |blocks: Vec<Content>| Vec::from_iter(blocks.into_iter().map(Message::user)),
    String => |text| vec![Message::user(text)],
    &String => |text| vec![Message::user(text)],
    &str => |text| vec![Message::user(text)],
    Box<str> => |text| vec![Message::user(text)],
    Cow<'_, str> => |text| vec![Message::user(text)],
}
