use std::any::{TypeId, type_name};
use std::marker::PhantomData;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::{DeserializeOwned, Visitor};

use crate::json::{Json, Object};
use crate::tool::argument::{TypeCheck, type_mistake};
use crate::tool::{Context, ToolError};

pub struct Invocation {
    pub(super) context: Context,
    pub(super) arguments: Object,
    pub(super) mistakes: Vec<String>,
}

type Read<T> = fn(&Json, &Context) -> Result<T, serde_json::Error>;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument of a tool",
    label = "this type has no JSON schema, or cannot be read from JSON",
    note = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to the type",
    note = "if it is shared state and not for the model to give, mark the parameter `#[arg(state)]`"
)]
pub trait Parameter: Sized {
    fn reader() -> Reader<Self>;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument of an endpoint",
    label = "this type has no JSON schema, or cannot be read from JSON and written to it",
    note = "add `#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]` to the type"
)]
pub trait Forwarded: Sized {
    fn reader() -> Reader<Self>;
}

/// All that is needed of a parameter's type. It has no bounds, so a wrong type is reported once, where it is made.
pub struct Reader<T> {
    /// `None` for what is injected.
    pub(super) schema: Option<fn(&mut SchemaGenerator) -> Schema>,
    pub(super) read: Read<T>,
    pub(super) check: TypeCheck,
    pub(super) is_optional: bool,
}

pub fn parameter<T: Parameter>() -> Reader<T> {
    T::reader()
}

pub fn forwarded<T: Forwarded>() -> Reader<T> {
    T::reader()
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Parameter for T {
    fn reader() -> Reader<T> {
        Reader {
            schema: Some(SchemaGenerator::subschema_for::<T>),
            read: |value, _| value.deserialize(),
            check: |value| value.deserialize::<T>().map(drop),
            is_optional: T::deserialize(Absent).is_ok(),
        }
    }
}

#[diagnostic::do_not_recommend]
impl Parameter for Context {
    fn reader() -> Reader<Self> {
        Reader { schema: None, read: |_, context| Ok(context.clone()), check: |_| Ok(()), is_optional: true }
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + Serialize + JsonSchema> Forwarded for T {
    fn reader() -> Reader<T> {
        parameter()
    }
}

/// What serde gives a missing field: only an `Option` takes it.
struct Absent;

impl<'de> serde::Deserializer<'de> for Absent {
    type Error = serde::de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(serde::de::Error::custom("absent"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// Reads one parameter from a call.
pub struct Slot<T> {
    pub(super) name: String,
    /// The arguments that are its members, if it is flattened.
    pub(super) members: Option<Vec<String>>,
    pub(super) read: Read<T>,
}

impl<T> Slot<T> {
    pub fn take(&self, call: &mut Invocation) -> Option<T> {
        let read = match &self.members {
            Some(members) => {
                let given = members.iter().filter_map(|name| Some((name, call.arguments.remove(name)?)));
                (self.read)(&Json::Object(given.collect()), &call.context)
            }
            None => (self.read)(call.arguments.get(&self.name).unwrap_or(&Json::Null), &call.context),
        };
        read.map_err(|error| call.mistakes.push(type_mistake(&self.name, &error))).ok()
    }
}

impl<T> Slot<Option<Option<T>>> {
    /// Tells absent from null, which serde cannot.
    pub fn take_nested(&self, call: &mut Invocation) -> Option<Option<Option<T>>> {
        match call.arguments.get(&self.name) {
            Some(Json::Null) => Some(Some(None)),
            _ => self.take(call),
        }
    }
}

pub struct State<T>(pub(super) PhantomData<fn() -> T>);

impl<T: Send + Sync + 'static> State<T> {
    pub fn take(&self, call: &mut Invocation) -> Option<Arc<T>> {
        let state = call.context.environment().states.get(&TypeId::of::<T>());
        let state = state.and_then(|state| Arc::clone(state).downcast().ok());
        if state.is_none() {
            call.mistakes.push(format!("the server has no state of type `{}`", type_name::<T>()));
        }
        state
    }
}

impl Invocation {
    pub(super) fn refusal(self) -> ToolError {
        ToolError::mistakes(self.mistakes)
    }
}
