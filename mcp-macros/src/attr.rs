//! Reads the content of `#[mcp_tool(…)]` and `#[arg(…)]`. Most of it becomes JSON for the runtime's `Settings`.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Lit, LitStr, Result, Token, UnOp, bracketed, parenthesized};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Tool,
    Resource,
    Prompt,
}

impl Kind {
    pub fn of_attribute(name: &Ident) -> Option<Self> {
        let kinds = [("mcp_tool", Self::Tool), ("mcp_resource", Self::Resource), ("mcp_prompt", Self::Prompt)];
        kinds.into_iter().find_map(|(known, kind)| (name == known).then_some(kind))
    }
}

/// What may follow a key.
#[derive(Clone, Copy)]
pub enum Takes {
    Flag,
    Text,
    Number,
    Duration,
    /// Nothing, or a text.
    Name,
    OneOf(&'static [&'static str]),
    Texts,
    Literals,
    /// `("/pointer" = literal, …)`.
    Pairs,
    Table(Keys),
    /// A Rust expression, which is not part of the JSON.
    Code,
    /// A list of texts, or a function.
    TextsOrCode,
}

pub type Keys = &'static [(&'static str, Takes)];

pub const METHODS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "query"];
pub const PLACES: [&str; 6] = ["path", "query", "header", "cookie", "body", "form"];

use Takes::{Code, Duration, Flag, Literals, Name, Number, OneOf, Pairs, Table, Text, Texts, TextsOrCode};

pub const FUNCTION: Keys = &[
    ("name", Text),
    ("title", Text),
    ("description", Text),
    ("version", Text),
    ("tags", Texts),
    ("read_only", Flag),
    ("destructive", Flag),
    ("idempotent", Flag),
    ("open_world", Flag),
    ("timeout", Duration),
    ("confirm", Flag),
    ("task", Name),
    ("scopes", Texts),
    ("concurrency", Number),
    ("rate", Text),
    ("input_schema", Code),
    ("output_schema", Flag),
];

pub const RESOURCE: Keys = &[("uri", Text), ("mime_type", Text), ("cache", Duration)];

pub const ROUTES: Keys = &[
    ("get", Text),
    ("post", Text),
    ("put", Text),
    ("patch", Text),
    ("delete", Text),
    ("head", Text),
    ("options", Text),
    ("query", Text),
];

pub const ENDPOINT: Keys = &[
    ("content_type", Text),
    ("body_required", Flag),
    ("xml_root", Text),
    ("accept", Text),
    ("fields", Texts),
    ("response_headers", Texts),
    ("idempotency_key", Name),
    ("envelope", Table(&[("ok", Pairs), ("data", Text), ("error", Text)])),
    ("paging", Table(PAGING)),
    ("poll", Table(POLL)),
];

const PAGING: Keys = &[
    ("cursor", Text),
    ("page", Text),
    ("offset", Text),
    ("next", Text),
    ("items", Text),
    ("total", Text),
    ("collect", Number),
];

const POLL: Keys = &[
    ("url", Text),
    ("id", Text),
    ("route", Text),
    ("status", Text),
    ("done", Literals),
    ("failed", Literals),
    ("result", Text),
    ("interval", Duration),
];

pub const ARGUMENT: Keys = &[
    ("rename", Text),
    ("description", Text),
    ("default", Code),
    ("value", Code),
    ("state", Flag),
    ("flatten", Flag),
    ("mcp_header", Text),
    ("complete", TextsOrCode),
];

const STYLES: &[&str] =
    &["simple", "label", "matrix", "form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"];

pub const BINDING: Keys = &[
    ("path", Text),
    ("query", Name),
    ("header", Name),
    ("cookie", Name),
    ("body", Name),
    ("form", Name),
    ("file", Name),
    ("style", OneOf(STYLES)),
    ("explode", Flag),
    ("content_type", Text),
];

pub struct Entry {
    pub key: Ident,
    /// `None` for code.
    pub json: Option<String>,
    pub text: Option<LitStr>,
    pub code: Option<Expr>,
}

#[derive(Default)]
pub struct Entries(pub Vec<Entry>);

impl Entries {
    /// Reads more entries, as one parameter may have several attributes.
    pub fn read(&mut self, tokens: TokenStream, known: &[Keys]) -> Result<()> {
        (|input: ParseStream| self.read_from(input, known)).parse2(tokens)
    }

    fn read_from(&mut self, input: ParseStream, known: &[Keys]) -> Result<()> {
        while !input.is_empty() {
            let key = input
                .call(Ident::parse_any)
                .map_err(|error| Error::new(error.span(), "expected a setting, such as `name = \"…\"`"))?;
            let keys = known.iter().copied().flatten();
            let Some((_, takes)) = keys.clone().find(|(name, _)| key == name) else {
                return Err(unknown(&key.to_string(), key.span(), "setting", keys.map(|(name, _)| *name)));
            };
            if self.get(&key.to_string()).is_some() {
                return Err(Error::new(key.span(), format!("`{key}` is given twice; remove one")));
            }
            self.0.push(entry(key, *takes, input)?);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(())
    }

    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.key == key)
    }

    pub fn text(&self, key: &str) -> Option<&LitStr> {
        self.get(key)?.text.as_ref()
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|entry| entry.json.as_deref() != Some("false"))
    }

    pub fn among<'a>(&'a self, keys: &'a [&str]) -> impl Iterator<Item = &'a Entry> {
        self.0.iter().filter(|entry| keys.iter().any(|key| entry.key == key))
    }

    pub fn first_of(&self, keys: Keys) -> Option<&Entry> {
        self.0.iter().find(|entry| keys.iter().any(|(key, _)| entry.key == key))
    }

    pub fn set_text(&mut self, key: &str, text: &str) {
        self.0.push(Entry {
            key: Ident::new(key, Span::call_site()),
            json: Some(quoted(text)),
            text: None,
            code: None,
        });
    }

    /// Leaves out the keys that only the macro acts on.
    pub fn to_json(&self) -> String {
        let for_runtime = self.0.iter().filter(|entry| entry.key != "state" && entry.key != "flatten");
        let members: Vec<String> =
            for_runtime.filter_map(|entry| Some(format!("\"{}\":{}", entry.key, entry.json.as_ref()?))).collect();
        format!("{{{}}}", members.join(","))
    }
}

pub fn unknown<'a>(wrong: &str, span: Span, what: &str, known: impl Iterator<Item = &'a str> + Clone) -> Error {
    let scored = known.clone().map(|name| (strsim::jaro_winkler(wrong, name), name));
    let advice = match scored.filter(|(score, _)| *score > 0.8).max_by(|left, right| left.0.total_cmp(&right.0)) {
        Some((_, nearest)) => format!("did you mean `{nearest}`?"),
        None => format!("use one of: {}", known.collect::<Vec<_>>().join(", ")),
    };
    Error::new(span, format!("unknown {what} `{wrong}`; {advice}"))
}

fn entry(key: Ident, takes: Takes, input: ParseStream) -> Result<Entry> {
    let example = match takes {
        Flag => format!("`{key}` or `{key} = false`"),
        Text | OneOf(_) => format!("`{key} = \"…\"`"),
        Number => format!("`{key} = 10`"),
        Duration => format!("`{key} = \"30s\"`"),
        Name => format!("`{key}` or `{key} = \"…\"`"),
        Texts | Literals | TextsOrCode => format!("`{key} = [\"a\", \"b\"]`"),
        Pairs => format!("`{key}(\"/code\" = 0)`"),
        Table(keys) => format!("`{key}({} …)`", keys[0].0),
        Code => format!("`{key} = …`"),
    };
    let misused = |span: Span| Error::new(span, format!("write this as {example}"));
    let mut entry = Entry { key, json: None, text: None, code: None };
    let is_bare = input.is_empty() || input.peek(Token![,]);
    entry.json = match takes {
        Flag | Name if is_bare => Some("true".into()),
        Table(_) if is_bare => Some("{}".into()),
        Code if is_bare && entry.key == "default" => None,
        Table(_) | Pairs if input.peek(syn::token::Paren) => Some(nested(takes, input)?),
        _ if input.parse::<Option<Token![=]>>()?.is_none() => return Err(misused(entry.key.span())),
        Texts | Literals | TextsOrCode if input.peek(syn::token::Bracket) => {
            let content;
            bracketed!(content in input);
            let items = Punctuated::<Expr, Token![,]>::parse_terminated(&content)?;
            let is_allowed = |json: &String| matches!(takes, Literals) || json.starts_with('"');
            let items = items.iter().map(|item| literal(item).filter(is_allowed).ok_or_else(|| misused(span_of(item))));
            Some(format!("[{}]", items.collect::<Result<Vec<_>>>()?.join(",")))
        }
        Code | TextsOrCode => {
            entry.code = Some(input.parse()?);
            None
        }
        _ => {
            let value: Expr = input.parse()?;
            match (takes, bare_literal(&value)) {
                (Flag, Some(Lit::Bool(_))) | (Number, Some(Lit::Int(_))) => {}
                (OneOf(known), Some(Lit::Str(text))) if !known.contains(&text.value().as_str()) => {
                    return Err(unknown(&text.value(), text.span(), "value", known.iter().copied()));
                }
                (Duration, Some(Lit::Str(text))) if humantime::parse_duration(&text.value()).is_err() => {
                    return Err(misused(text.span()));
                }
                (Text | Name | Duration | OneOf(_), Some(Lit::Str(text))) => entry.text = Some(text.clone()),
                _ => return Err(misused(span_of(&value))),
            }
            literal(&value)
        }
    };
    Ok(entry)
}

fn nested(takes: Takes, input: ParseStream) -> Result<String> {
    let content;
    parenthesized!(content in input);
    if let Table(keys) = takes {
        let mut entries = Entries::default();
        entries.read_from(&content, &[keys])?;
        return Ok(entries.to_json());
    }
    let pair = |input: ParseStream| {
        let (pointer, _, value): (LitStr, Token![=], Expr) = (input.parse()?, input.parse()?, input.parse()?);
        let value =
            literal(&value).ok_or_else(|| Error::new(span_of(&value), "write a text, a number or a boolean here"))?;
        Ok(format!("{}:{value}", quoted(&pointer.value())))
    };
    let pairs: Vec<String> =
        Punctuated::<String, Token![,]>::parse_terminated_with(&content, pair)?.into_iter().collect();
    Ok(format!("{{{}}}", pairs.join(",")))
}

fn bare_literal(expression: &Expr) -> Option<&Lit> {
    match expression {
        Expr::Lit(literal) => Some(&literal.lit),
        // What a `macro_rules!` passes on.
        Expr::Group(group) => bare_literal(&group.expr),
        _ => None,
    }
}

/// A literal, or a list of them, as JSON.
pub fn literal(expression: &Expr) -> Option<String> {
    match (expression, bare_literal(expression)) {
        (_, Some(Lit::Str(text))) => Some(quoted(&text.value())),
        (_, Some(Lit::Bool(flag))) => Some(flag.value.to_string()),
        (_, Some(Lit::Int(number))) => Some(number.base10_digits().into()),
        (_, Some(Lit::Float(number))) => Some(number.base10_digits().trim_end_matches('.').into()),
        (Expr::Unary(unary), _) if matches!(unary.op, UnOp::Neg(_)) => Some(format!("-{}", literal(&unary.expr)?)),
        (Expr::Array(array), _) => {
            Some(format!("[{}]", array.elems.iter().map(literal).collect::<Option<Vec<_>>>()?.join(",")))
        }
        _ => None,
    }
}

fn quoted(text: &str) -> String {
    let escape = |c: char| if matches!(c, '"' | '\\' | ..' ') { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

pub fn span_of(tokens: &impl ToTokens) -> Span {
    syn::spanned::Spanned::span(tokens)
}
