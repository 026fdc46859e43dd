//! Turns whatever a function returns into an [`Output`], by its traits and not by how its type is spelt.
//!
//! Several of the traits can hold for one type, so blanket implementations would overlap. Method lookup settles
//! it instead: called on `&&&Probe<T>`, the implementation with the most references that applies is chosen.

use std::fmt::Display;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use crate::json::Json;
use crate::tool::{Outcome, Output, ToolError};

pub struct Probe<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Probe<T> {
    pub const NEW: Self = Self(PhantomData);

    pub fn of(_: &T) -> Self {
        Self::NEW
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "this is not text, content or a serialisable value",
    note = "add `#[derive(serde::Serialize, schemars::JsonSchema)]` to the type"
)]
pub trait Returnable {
    fn output(&self) -> Outcome;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Returnable for T {
    fn output(&self) -> Outcome {
        Output::json(self)
    }
}

#[diagnostic::on_unimplemented(
    message = "the error `{Self}` cannot be shown to the model",
    label = "the error of this `Result` has no message",
    note = "implement `std::fmt::Display` for it"
)]
pub trait Failure {
    fn error(&self) -> ToolError;
}

#[diagnostic::do_not_recommend]
impl<E: Display> Failure for E {
    fn error(&self) -> ToolError {
        ToolError::new(self)
    }
}

/// Declares the ways to take a value, from the most particular to the most general.
macro_rules! ways {
    ($method:ident: $($way:ident via $chooser:ident [$($generics:tt)*] $probe:ty;)*) => {$(
        pub struct $way;

        pub trait $chooser {
            fn $method(&self) -> $way {
                $way
            }
        }

        impl<$($generics)*> $chooser for $probe {}
    )*};
}

ways! { mcp_outcome:
    OwnError via ChooseOwnError [T, E: Into<ToolError>] &&Probe<Result<T, E>>;
    OtherError via ChooseOtherError [T, E] &Probe<Result<T, E>>;
    NoError via ChooseNoError [T] Probe<T>;
}

ways! { mcp_value:
    AsContent via ChooseContent [T: Into<Output>] &Probe<T>;
    AsJson via ChooseJson [T] Probe<T>;
}

impl OwnError {
    pub fn split<T, E: Into<ToolError>>(self, result: Result<T, E>) -> Result<T, ToolError> {
        result.map_err(Into::into)
    }

    pub fn success<T, E>(self, _: Probe<Result<T, E>>) -> Probe<T> {
        Probe::NEW
    }
}

impl OtherError {
    pub fn split<T, E: Failure>(self, result: Result<T, E>) -> Result<T, ToolError> {
        result.map_err(|error| error.error())
    }

    pub fn success<T, E>(self, _: Probe<Result<T, E>>) -> Probe<T> {
        Probe::NEW
    }
}

impl NoError {
    pub fn split<T>(self, value: T) -> Result<T, ToolError> {
        Ok(value)
    }

    pub fn success<T>(self, probe: Probe<T>) -> Probe<T> {
        probe
    }
}

impl AsContent {
    pub fn output<T: Into<Output>>(self, value: T) -> Outcome {
        Ok(value.into())
    }
}

impl AsJson {
    pub fn output<T: Returnable>(self, value: T) -> Outcome {
        value.output()
    }
}

type Describe = Option<fn(&mut SchemaGenerator) -> Schema>;

pub trait SchemaOfContent {
    fn mcp_schema(&self) -> Describe {
        None
    }
}

impl<T: Into<Output>> SchemaOfContent for &&Probe<T> {}

pub trait SchemaOfValue {
    fn mcp_schema(&self) -> Describe;
}

impl<T: JsonSchema> SchemaOfValue for &Probe<T> {
    fn mcp_schema(&self) -> Describe {
        Some(SchemaGenerator::subschema_for::<T>)
    }
}

pub trait NoSchema {
    fn mcp_schema(&self) -> Describe {
        None
    }
}

impl<T> NoSchema for Probe<T> {}

pub trait JsonOfValue<T> {
    fn mcp_json(&self, value: &T) -> Result<Json, serde_json::Error>;
}

impl<T: Serialize> JsonOfValue<T> for &Probe<T> {
    fn mcp_json(&self, value: &T) -> Result<Json, serde_json::Error> {
        Json::from_serialize(value)
    }
}

/// Lets a client function compile when its declaration has already been refused for this type.
pub trait NoJson<T> {
    fn mcp_json(&self, _: &T) -> Result<Json, serde_json::Error> {
        Err(serde::ser::Error::custom("not serialisable"))
    }
}

impl<T> NoJson<T> for Probe<T> {}
