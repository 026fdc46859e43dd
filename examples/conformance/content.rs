use std::time::Duration;

use mcp_runtime::{Content, Context, Json, LogLevel, Message, Tool, json, mcp_prompt, mcp_resource, mcp_tool, tools};

/// One grey pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0:~\x9bU\0\0\0\nIDATx\x9cch\0\0\0\x82\0\x81w\xcdr\xb6\0\0\0\0IEND\xaeB`\x82";
/// No sound at all.
const WAV: &[u8] = b"RIFF$\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0@\x1f\0\0@\x1f\0\0\x01\0\x08\0data\0\0\0\0";
const PAUSE: Duration = Duration::from_millis(50);

pub fn all() -> Vec<Tool> {
    tools![
        test_simple_text,
        test_image_content,
        test_audio_content,
        test_embedded_resource,
        test_multiple_content_types,
        test_tool_with_logging,
        test_logging_tool,
        test_tool_with_progress,
        test_error_handling,
        test_custom_headers,
        json_schema_2020_12_tool,
        static_text,
        static_binary,
        watched,
        template,
        test_simple_prompt,
        test_prompt_with_arguments,
        test_prompt_with_embedded_resource,
        test_prompt_with_image,
    ]
}

/// Return text.
#[mcp_tool]
fn test_simple_text() -> &'static str {
    "This is a simple text response for testing."
}

/// Return an image.
#[mcp_tool]
fn test_image_content() -> Content {
    Content::image(PNG, "image/png")
}

/// Return a sound.
#[mcp_tool]
fn test_audio_content() -> Content {
    Content::audio(WAV, "audio/wav")
}

/// Return a resource.
#[mcp_tool]
fn test_embedded_resource() -> Content {
    Content::resource("test://embedded-resource", "This is an embedded resource content.", "text/plain")
}

/// Return several kinds of content.
#[mcp_tool]
fn test_multiple_content_types() -> Vec<Content> {
    vec![Content::text("Multiple content types test:"), test_image_content(), test_embedded_resource()]
}

/// Log while working.
#[mcp_tool]
async fn test_tool_with_logging(context: Context) {
    for message in ["Tool execution started", "Tool processing data", "Tool execution completed"] {
        context.log(LogLevel::Info, message);
        tokio::time::sleep(PAUSE).await;
    }
}

/// Log once.
#[mcp_tool]
fn test_logging_tool(context: Context) {
    context.log(LogLevel::Info, "Only for those who ask");
}

/// Report progress.
#[mcp_tool]
async fn test_tool_with_progress(context: Context) {
    for done in [0.0, 50.0, 100.0] {
        context.progress(done, 100.0, "");
        tokio::time::sleep(PAUSE).await;
    }
}

/// Fail.
#[mcp_tool]
fn test_error_handling() -> Result<(), &'static str> {
    Err("This tool intentionally returns an error for testing")
}

/// Take an argument that clients repeat in a header.
#[mcp_tool]
fn test_custom_headers(#[arg(mcp_header = "Region")] region: String) -> String {
    region
}

/// Advertise a schema as it is written, instead of the portable form.
#[mcp_tool(input_schema = json!({
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": {"type": "string"}}}},
    "properties": {
        "name": {"type": "string"},
        "address": {"$ref": "#/$defs/address"},
        "contactMethod": {"type": "string", "enum": ["phone", "email"]},
        "phone": {"type": "string"},
        "email": {"type": "string"},
    },
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": false,
}))]
fn json_schema_2020_12_tool(name: Option<String>) -> String {
    name.unwrap_or_default()
}

/// A fixed text.
#[mcp_resource(uri = "test://static-text", mime_type = "text/plain")]
fn static_text() -> &'static str {
    "This is the content of the static text resource."
}

/// A fixed image.
#[mcp_resource(uri = "test://static-binary", mime_type = "image/png")]
fn static_binary() -> Content {
    test_image_content()
}

/// Something to subscribe to.
#[mcp_resource(uri = "test://watched-resource")]
fn watched() -> &'static str {
    "Watched."
}

/// Data by its id.
#[mcp_resource(uri = "test://template/{id}/data", mime_type = "application/json")]
fn template(id: &str) -> Json {
    json!({"id": id, "templateTest": true, "data": format!("Data for ID: {id}")}).into()
}

/// A prompt without arguments.
#[mcp_prompt]
fn test_simple_prompt() -> &'static str {
    "This is a simple prompt for testing."
}

/// A prompt with arguments.
#[mcp_prompt]
fn test_prompt_with_arguments(#[arg(complete = ["paris", "park", "party"])] arg1: &str, arg2: &str) -> String {
    format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
}

/// A prompt with a resource in it.
#[mcp_prompt]
fn test_prompt_with_embedded_resource(#[arg(rename = "resourceUri")] uri: &str) -> Vec<Message> {
    let resource = Content::resource(uri, "Embedded resource content for testing.", "text/plain");
    vec![Message::user(resource), Message::user("Please process the embedded resource above.")]
}

/// A prompt with an image in it.
#[mcp_prompt]
fn test_prompt_with_image() -> Vec<Message> {
    vec![Message::user(test_image_content()), Message::user("Please analyze the image above.")]
}
