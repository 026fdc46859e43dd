//! The catalogue as one HTML file. All text reaches it as JSON, and its script only ever sets text.

use ring::digest::{SHA256, digest};

use super::{Catalog, feeds};
use crate::json::{Json, ObjectWriter};
use crate::tool::Tool;

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(include_str!("charts.js"), include_str!("tool.js"), include_str!("page.js"));

/// For a visitor who has yet to give a token.
pub(crate) const LOCKED: &str =
    r#"{"name":"Tools","version":"","instructions":null,"callable":true,"needs_token":true,"tools":[],"feeds":[]}"#;

impl Catalog<'_> {
    /// `is_callable`: whether the page is served, and so can call tools.
    pub fn page_data(&self, is_callable: bool) -> String {
        let mut out = String::new();
        let mut data = ObjectWriter::new(&mut out);
        data.string("name", &self.core.name).string("version", &self.core.version);
        data.json("instructions", &self.core.instructions.as_ref().into());
        data.json("callable", &is_callable.into()).raw("needs_token", "false");
        data.list("tools", self.tools(), |out, entry| {
            let tool = &entry.tool;
            ObjectWriter::new(out)
                .raw("definition", entry.definition())
                .json("tags", &tool.tags.iter().collect::<Json>())
                .string("effect", tool.effect())
                .json("route", &tool.endpoint.as_ref().map(ToString::to_string).into())
                .json("confirm", &tool.confirm.into())
                .json("scopes", &tool.scopes.iter().collect::<Json>())
                .json("bytes", &entry.definition().len().into());
        });
        let tools: Vec<&Tool> = self.tools().map(|entry| &entry.tool).collect();
        data.list("feeds", feeds::between(&tools), |out, feed| {
            ObjectWriter::new(out)
                .json("from", &feed.from.into())
                .json("to", &feed.to.into())
                .string("field", feed.field)
                .string("argument", feed.argument);
        });
        drop(data);
        out
    }
}

pub(crate) fn html(data: &str) -> String {
    // A browser hashes the text with its line ends made plain, whatever the checkout has.
    let [template, style, script] = [TEMPLATE, STYLE, SCRIPT].map(|text| text.replace("\r\n", "\n"));
    let hash = |text: &str| base64_simd::STANDARD.encode_to_string(digest(&SHA256, text.as_bytes()));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'",
        hash(&style),
        hash(&script)
    );
    // The data goes in last, so that nothing in it is taken for a marker.
    let parts = [
        ("/*POLICY*/", policy),
        ("/*STYLE*/", style),
        ("/*SCRIPT*/", script),
        ("/*DATA*/", data.replace('<', "\\u003c")),
    ];
    parts.iter().fold(template, |page, (marker, part)| page.replacen(marker, part, 1))
}
