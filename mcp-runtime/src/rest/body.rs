//! Writes the body of a request.

use std::io::Read;
use std::path::{Component, Path};

use encoding_rs::{Encoding, UTF_8};
use percent_encoding::{percent_decode_str, percent_encode};

use super::{style, xml};
use crate::json::{Json, ObjectWriter};
use crate::random;
use crate::text::essence;
use crate::tool::schema::Shape;
use crate::tool::{Binding, File, Style};

/// The size of a file from the upload folder, which is held in memory while it is sent.
const MAX_UPLOAD: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Json,
    Lines,
    Form,
    Multipart,
    Xml,
    Other,
}

impl Format {
    pub fn of(media_type: &str) -> Self {
        let essence = essence(media_type);
        match &*essence {
            "application/x-www-form-urlencoded" => Self::Form,
            _ if essence.starts_with("multipart/") => Self::Multipart,
            _ if ["ndjson", "jsonl", "jsonlines", "json-seq", "stream+json"]
                .iter()
                .any(|end| essence.ends_with(end)) =>
            {
                Self::Lines
            }
            _ if essence.ends_with("json") || essence.contains("-json-") => Self::Json,
            _ if essence.ends_with("/xml") || essence.ends_with("+xml") => Self::Xml,
            _ => Self::Other,
        }
    }
}

pub(super) fn charset_of(media_type: &str) -> Option<&'static Encoding> {
    let parameters = media_type.split(';').skip(1).filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.into_iter().find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Encoding::for_label(label.trim().trim_matches('"').as_bytes())
}

pub(super) struct Member<'a> {
    pub name: &'a str,
    pub value: &'a Json,
    pub binding: &'a Binding,
}

pub(super) enum Content<'a> {
    Members(Vec<Member<'a>>),
    Whole(&'a Json, &'a Binding),
}

struct Upload<'a> {
    filename: Option<&'a str>,
    content_type: Option<&'a str>,
    bytes: Vec<u8>,
}

pub(super) struct Writer<'a> {
    pub media_type: &'a str,
    pub shape: Shape<'a>,
    pub upload_dir: Option<&'a Path>,
}

impl Writer<'_> {
    /// The bytes and their `Content-Type`.
    pub fn write(&self, content: Content<'_>) -> Result<(Vec<u8>, String), String> {
        let (format, plain) = (Format::of(self.media_type), Binding::default());
        let members = match content {
            Content::Members(members) => members,
            Content::Whole(value, binding) if binding.is_file => {
                let file = self.read_file(value)?;
                let is_open = self.media_type.contains('*') || self.media_type == "application/octet-stream";
                let media_type = file.content_type.filter(|_| is_open);
                let fallback = if is_open { "application/octet-stream" } else { self.media_type };
                return Ok((file.bytes, media_type.unwrap_or(fallback).into()));
            }
            Content::Whole(value @ Json::Object(_), _) if matches!(format, Format::Form | Format::Multipart) => {
                value.members().map(|(name, value)| Member { name, value, binding: &plain }).collect()
            }
            Content::Whole(value, _) => return self.encoded(self.text(format, value)?),
        };
        let mut text = String::new();
        match format {
            Format::Multipart => return self.multipart(&members),
            Format::Form => {
                for Member { name, value, binding } in members {
                    style::pairs(name, &blanked(value, binding), binding, style::encode, &mut |name, value| {
                        style::append(&mut text, "&", name, value)
                    });
                }
            }
            Format::Json => {
                let mut object = ObjectWriter::new(&mut text);
                members.iter().for_each(|member| _ = object.json(member.name, member.value));
            }
            _ => {
                text =
                    self.text(format, &Json::object(members.iter().map(|member| (member.name, member.value.clone()))))?
            }
        }
        self.encoded(text)
    }

    /// In the charset that the media type names, or else with a media type that names UTF-8.
    fn encoded(&self, text: String) -> Result<(Vec<u8>, String), String> {
        let Some(charset) = charset_of(self.media_type).filter(|charset| *charset != UTF_8) else {
            return Ok((text.into_bytes(), self.media_type.into()));
        };
        let transcode = |text: &str| match charset.encode(text) {
            (_, _, true) => Err(format!("the body has characters that its charset, {}, cannot hold", charset.name())),
            (bytes, ..) => Ok(bytes.into_owned()),
        };
        let bytes = match Format::of(self.media_type) {
            // XML says itself that it is UTF-8, and nothing is written in UTF-16.
            format if format == Format::Xml || charset.output_encoding() != charset => {
                return Ok((text.into_bytes(), format!("{}; charset=utf-8", essence(self.media_type))));
            }
            Format::Form => {
                let (mut form, delimiters) = (String::new(), ['&', '=', ',', '|']);
                for piece in text.split_inclusive(delimiters) {
                    let (escaped, delimiter) = piece.split_at(piece.trim_end_matches(delimiters).len());
                    let bytes = transcode(&percent_decode_str(escaped).decode_utf8_lossy())?;
                    form.extend(percent_encode(&bytes, style::ALL_BUT_UNRESERVED).chain([delimiter]));
                }
                form.into_bytes()
            }
            _ => transcode(&text)?,
        };
        Ok((bytes, self.media_type.into()))
    }

    fn text(&self, format: Format, value: &Json) -> Result<String, String> {
        Ok(match (format, value) {
            (Format::Json, _) => value.to_text(),
            (Format::Lines, Json::Array(lines)) => {
                let start = if self.media_type.contains("json-seq") { "\u{1e}" } else { "" };
                lines.iter().map(|line| format!("{start}{line}\n")).collect()
            }
            (Format::Xml, _) => xml::document(value, &self.shape)?,
            _ => value.to_plain().into_owned(),
        })
    }

    fn multipart(&self, members: &[Member<'_>]) -> Result<(Vec<u8>, String), String> {
        let (boundary, mut body) = (random::id(), Vec::new());
        // As browsers write them.
        let quoted = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        let mut add = |name: &str, filename: Option<&str>, media_type: Option<&str>, content: &[u8]| {
            let filename = filename
                .map(|filename| format!("; filename=\"{}\"", quoted(filename).replace('\\', "%5C")))
                .unwrap_or_default();
            let media_type = media_type.map(|media_type| format!("Content-Type: {media_type}\r\n")).unwrap_or_default();
            let head = format!(
                "--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"{filename}\r\n{media_type}\r\n",
                quoted(name)
            );
            // With room for the last boundary, which must not make a large body move.
            body.reserve(2 * head.len() + content.len());
            [head.as_bytes(), content, b"\r\n"].iter().for_each(|piece| body.extend_from_slice(piece));
        };
        for Member { name, value, binding } in members {
            let declared = binding
                .media_type
                .as_deref()
                .filter(|media_type| media_type.parse::<mime::Mime>().is_ok() && !media_type.contains('*'));
            let has_style = binding.style.is_some_and(|style| style != Style::Form) || binding.explode == Some(false);
            let values = match value {
                Json::Array(items)
                    if binding.is_file || declared.is_none_or(|declared| Format::of(declared) != Format::Json) =>
                {
                    items
                }
                _ => std::slice::from_ref(*value),
            };
            if has_style && !binding.is_file {
                style::pairs(name, &blanked(value, binding), binding, style::verbatim, &mut |name, value| {
                    add(name, None, None, value.as_bytes())
                });
                continue;
            }
            if values.is_empty() && !binding.is_file {
                add(name, None, None, b"");
            }
            for value in values {
                match value {
                    _ if binding.is_file => {
                        let file = self.read_file(value).map_err(|problem| format!("`{name}`: {problem}"))?;
                        let media_type = file.content_type.or(declared).unwrap_or("application/octet-stream");
                        add(name, Some(file.filename.unwrap_or(name)), Some(media_type), &file.bytes);
                    }
                    Json::Array(_) | Json::Object(_) => {
                        add(name, None, declared.or(Some("application/json")), value.to_text().as_bytes())
                    }
                    Json::Null => add(name, None, None, b""),
                    _ => add(name, None, declared, value.to_plain().as_bytes()),
                }
            }
        }
        body.extend(format!("--{boundary}--\r\n").bytes());
        Ok((body, format!("{}; boundary={boundary}", self.media_type.split(';').next().unwrap_or_default())))
    }

    fn read_file<'v>(&self, file: &'v Json) -> Result<Upload<'v>, String> {
        let [filename, content_type, text, base64, path] =
            ["filename", "content_type", "text", "base64", "path"].map(|member| file[member].as_str());
        if content_type.is_some_and(|kind| kind.parse::<mime::Mime>().is_err() || kind.contains(['\r', '\n'])) {
            return Err("`content_type` is not a media type, such as text/plain".into());
        }
        let bytes = match (path, self.upload_dir) {
            (None, _) => File::content(text, base64).map_err(|error| error.to_string())?,
            (Some(_), _) if text.or(base64).is_some() => return Err("give either `path` or the content".into()),
            (Some(path), Some(folder)) => read_below(folder, Path::new(path))?,
            (Some(_), None) => return Err("`path` is not allowed: this server reads no local files".into()),
        };
        Ok(Upload { filename: filename.or_else(|| Path::new(path?).file_name()?.to_str()), content_type, bytes })
    }
}

/// A form says "nothing" with an empty value. Leaving the field out would keep what it held.
fn blanked(value: &Json, binding: &Binding) -> Json {
    match value {
        _ if binding.media_type.as_ref().is_some_and(|kind| kind.contains("json")) => value.clone(),
        Json::Object(members) => Json::object(members.iter().map(|(name, member)| (name, blanked(member, binding)))),
        _ if value.is_null() || *value == Json::Array(Vec::new()) => "".into(),
        _ => value.clone(),
    }
}

fn read_below(folder: &Path, path: &Path) -> Result<Vec<u8>, String> {
    // One answer for all, so that it tells nothing of the files outside.
    let refusal = || format!("`path`: there is no file {} in the upload folder", path.display());
    let folder = folder.canonicalize().map_err(|_| refusal())?;
    let real = folder.join(path).canonicalize().map_err(|_| refusal())?;
    if path.components().any(|step| step == Component::ParentDir) || !real.starts_with(&folder) || !real.is_file() {
        return Err(refusal());
    }
    let file = std::fs::File::open(real).map_err(|_| refusal())?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_UPLOAD) {
        return Err(format!("`path`: the file is larger than the limit of {MAX_UPLOAD} bytes"));
    }
    let mut bytes = Vec::new();
    file.take(MAX_UPLOAD).read_to_end(&mut bytes).map_err(|error| format!("`path`: {error}"))?;
    Ok(bytes)
}
