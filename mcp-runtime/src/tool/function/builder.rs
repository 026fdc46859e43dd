use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::{BoxFuture, ready};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Invocation, Reader, Slot, State};
use crate::Error;
use crate::json::{Json, Object};
use crate::tool::endpoint::ReplyType;
use crate::tool::schema::{Definitions, Shape, Types};
use crate::tool::{Argument, ArgumentSettings, Context, Kind, Null, Outcome, Returns, Settings, Tool};

/// Assembles the [`Tool`] of one annotated function.
pub struct Builder {
    tool: Tool,
    settings: &'static str,
    generator: SchemaGenerator,
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written as JSON",
    label = "this value is shown to the model or sent, so it must be serialisable",
    note = "add `#[derive(serde::Serialize)]` to the type"
)]
pub trait Writable {
    fn write(&self) -> Result<Json, serde_json::Error>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + ?Sized> Writable for T {
    fn write(&self) -> Result<Json, serde_json::Error> {
        Json::from_serialize(self)
    }
}

pub fn to_json<T: Writable + ?Sized>(value: &T) -> Result<Json, serde_json::Error> {
    value.write()
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the reply of an endpoint",
    label = "this type is read from the reply, and written as the result",
    note = "add `#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]` to the type",
    note = "or remove the return type, to pass the reply on as it is"
)]
pub trait Reply: 'static {
    const SCHEMA: fn(&mut SchemaGenerator) -> Schema;
    const READ: fn(&str) -> Result<Box<dyn Any>, serde_json::Error>;
    const RETYPE: fn(&str) -> Result<String, serde_json::Error>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + Serialize + JsonSchema + 'static> Reply for T {
    const SCHEMA: fn(&mut SchemaGenerator) -> Schema = SchemaGenerator::subschema_for::<T>;
    const READ: fn(&str) -> Result<Box<dyn Any>, serde_json::Error> =
        |json| Ok(Box::new(serde_json::from_str::<T>(json)?));
    const RETYPE: fn(&str) -> Result<String, serde_json::Error> =
        |json| serde_json::to_string(&serde_json::from_str::<T>(json)?);
}

impl Builder {
    /// `settings` is the attribute's content, as JSON.
    pub fn new(name: &str, description: &str, settings: &'static str) -> Self {
        let generator = SchemaSettings::draft2020_12().into_generator();
        let mut builder = Self { tool: Tool::new(name, unindent(description)), settings, generator };
        builder.apply_settings();
        builder
    }

    fn apply_settings(&mut self) {
        let settings = serde_json::from_str::<Settings>(self.settings).map_err(Error::new);
        let applied = settings.and_then(|settings| settings.apply(&mut self.tool));
        self.keep_flaw(applied);
    }

    fn keep_flaw<T>(&mut self, result: Result<T, impl ToString>) -> Option<T> {
        result.map_err(|flaw| self.tool.flaw = Some(flaw.to_string())).ok()
    }

    pub fn prompt(&mut self) {
        self.tool.kind = Kind::Prompt;
    }

    pub fn input_schema(&mut self, schema: Result<Json, serde_json::Error>) {
        self.tool.input_schema = self.keep_flaw(schema);
    }

    pub fn parameter<T>(&mut self, reader: Reader<T>, name: &str, description: &str, settings: &str) -> Slot<T> {
        let Some(schema) = reader.schema else {
            self.tool.may_log = true;
            return Slot { name: String::new(), members: None, read: reader.read };
        };
        let mut argument = Argument::new(name, schema(&mut self.generator).to_value().into());
        argument.description = Some(unindent(description)).filter(|text| !text.is_empty());
        argument.type_check = Some(reader.check);
        argument.required = !reader.is_optional;
        Slot { name: self.add(argument, settings), members: None, read: reader.read }
    }

    pub fn flattened<T>(&mut self, reader: Reader<T>, name: &str, settings: &str) -> Slot<T> {
        let schema = reader.schema.map_or(Json::Null, |schema| schema(&mut self.generator).to_value().into());
        let definitions = self.definitions();
        let shape = Shape::of(&schema, &definitions);
        if shape.likely_types() != Types::OBJECT || shape.is_union() {
            self.tool.flaw = Some(format!("`{name}` is not a struct with named fields, so it cannot be flattened"));
        }
        let required = shape.required();
        let members = shape.joined_members().into_iter().map(|(member, schema)| {
            let argument = Argument { required: required.contains(&member), ..Argument::new(member, schema) };
            self.add(argument, settings)
        });
        Slot { members: Some(members.collect()), name: name.into(), read: reader.read }
    }

    fn add(&mut self, mut argument: Argument, settings: &str) -> String {
        let settings = serde_json::from_str::<ArgumentSettings>(settings).map_err(Error::new);
        let applied = settings.and_then(|settings| settings.apply(&mut argument, self.tool.endpoint.as_mut()));
        self.keep_flaw(applied.map_err(|error| error.at(format!("argument `{}`", argument.name))));
        let name = argument.name.clone();
        self.tool.arguments.push(argument);
        name
    }

    /// Takes the last argument's schema from a struct whose one field has its type and `#[schemars]` attributes.
    pub fn constrain(&mut self, wrapper: fn(&mut SchemaGenerator) -> Schema) {
        let wrapper = Json::from(wrapper(&mut self.generator).to_value());
        if let (Some(argument), Some((_, schema))) =
            (self.tool.arguments.last_mut(), wrapper["properties"].members().next())
        {
            argument.schema = schema.clone();
        }
    }

    pub fn default(&mut self, value: Result<Json, serde_json::Error>) {
        let value = self.keep_flaw(value);
        self.change_last(|argument| argument.default = value.filter(|value| !value.is_null()));
    }

    pub fn pin(&mut self, value: Result<Json, serde_json::Error>) {
        let value = self.keep_flaw(value);
        self.change_last(|argument| argument.pinned = value);
    }

    pub fn completer(&mut self, completer: fn(&str) -> Vec<String>) {
        self.change_last(|argument| argument.completer = Some(completer));
    }

    pub fn null_clears(&mut self) {
        self.change_last(|argument| argument.null = Null::Clears);
    }

    fn change_last(&mut self, change: impl FnOnce(&mut Argument)) {
        self.tool.arguments.last_mut().map(change);
    }

    pub fn state<T: 'static>(&mut self) -> State<T> {
        self.tool.needs.push((TypeId::of::<T>(), type_name::<T>()));
        State(PhantomData)
    }

    pub fn returns(&mut self, schema: Option<fn(&mut SchemaGenerator) -> Schema>) {
        let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
        let schema = schema
            .map(|schema| Json::from(schema(&mut generator).to_value()))
            .filter(|schema| *schema != Json::Bool(true));
        let definitions = Definitions::new(serde_json::Value::Object(generator.take_definitions(false)));
        self.tool.returns = schema.map(|schema| Returns { schema, definitions, is_advertised: true });
        // One of the settings is about what has only now been declared.
        self.apply_settings();
    }

    pub fn reply<T: Reply>(&mut self) {
        self.returns(Some(T::SCHEMA));
        if let Some(endpoint) = &mut self.tool.endpoint {
            endpoint.reply_type = Some(ReplyType { retype: T::RETYPE, read: T::READ });
        }
    }

    fn definitions(&self) -> Definitions {
        Definitions::of_rust_types(serde_json::Value::Object(self.generator.definitions().clone()).into())
    }

    pub fn finish(mut self) -> Tool {
        self.tool.definitions = self.definitions();
        self.tool.place_arguments();
        for argument in self.tool.arguments.iter_mut().filter(|each| each.null == Null::Ordinary && !each.required) {
            remove_null(&mut argument.schema);
        }
        self.tool
    }

    pub fn asynchronous(
        self,
        start: impl Fn(&mut Invocation) -> Option<BoxFuture<'static, Outcome>> + Send + Sync + 'static,
    ) -> Tool {
        self.with_start(Box::new(move |call| {
            let work = start(call)?;
            Some(Box::pin(call.context.clone().around(work)))
        }))
    }

    pub fn blocking(
        self,
        start: impl Fn(&mut Invocation) -> Option<Box<dyn FnOnce() -> Outcome + Send>> + Send + Sync + 'static,
    ) -> Tool {
        self.with_start(Box::new(move |call| {
            let (function, blocking) = (start(call)?, call.context.environment().blocking.clone());
            Some(Box::pin(async move { blocking.run(function).await }))
        }))
    }

    fn with_start(self, start: Box<Start>) -> Tool {
        let handler = move |context: Context, arguments: Object| {
            let mut call = Invocation { context, arguments, mistakes: Vec::new() };
            start(&mut call).unwrap_or_else(|| Box::pin(ready(Err(call.refusal()))))
        };
        Tool { handler: Some(Arc::new(handler)), ..self.finish() }
    }
}

type Start = dyn Fn(&mut Invocation) -> Option<BoxFuture<'static, Outcome>> + Send + Sync;

/// `Option` makes an argument optional. That schemars also lets it be null would send nulls upstream.
fn remove_null(schema: &mut Json) {
    let Json::Object(schema) = schema else { return };
    for (keyword, value) in schema.iter_mut() {
        match (keyword, value) {
            ("type", Json::Array(types)) => types.retain(|kind| kind.as_str() != Some("null")),
            ("enum", Json::Array(values)) => values.retain(|value| !value.is_null()),
            ("anyOf", Json::Array(branches)) => branches.retain(|branch| branch["type"].as_str() != Some("null")),
            _ => {}
        }
    }
}

/// Doc comments without the space after their slashes.
fn unindent(comment: &str) -> String {
    comment
        .lines()
        .map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end())
        .collect::<Vec<_>>()
        .join("\n")
        .trim()
        .into()
}
