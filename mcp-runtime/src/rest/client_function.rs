//! What a function without a body does when Rust code calls it.

#![allow(missing_docs)]

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::Upstream;
use super::forward::forward;
use super::plan::Plan;
use crate::json::{Json, Object};
use crate::tool::check::Checker;
use crate::tool::{Caller, Context, Environment, ErrorKind, Outcome, Tool, ToolError};

pub struct Declared {
    make: fn() -> Tool,
    prepared: OnceLock<Result<(Tool, Checker), ToolError>>,
}

pub struct ClientCall {
    declared: &'static Declared,
    arguments: Object,
}

impl Declared {
    pub const fn new(make: fn() -> Tool) -> Self {
        Self { make, prepared: OnceLock::new() }
    }

    pub fn call(&'static self) -> ClientCall {
        ClientCall { declared: self, arguments: Object::new() }
    }

    fn prepared(&self) -> Result<&(Tool, Checker), ToolError> {
        let prepared = self.prepared.get_or_init(|| {
            let mut tool = (self.make)();
            tool.validate().map_err(ToolError::new)?;
            // What is pinned for a model is an ordinary parameter for code.
            tool.arguments
                .iter_mut()
                .for_each(|argument| argument.default = argument.pinned.take().or(argument.default.take()));
            Checker::new(&tool).map(|checker| (tool, checker))
        });
        prepared.as_ref().map_err(ToolError::clone)
    }
}

impl ClientCall {
    /// `None` is left out, unless it is the inner one of two options.
    pub fn argument(
        &mut self,
        name: &str,
        value: Result<Json, serde_json::Error>,
        keeps_null: bool,
    ) -> Result<(), ToolError> {
        let value = value.map_err(|error| ToolError::new(format!("`{name}` is not JSON: {error}")))?;
        if keeps_null || !value.is_null() {
            self.arguments.insert(name, value);
        }
        Ok(())
    }

    pub fn members(&mut self, value: Result<Json, serde_json::Error>) -> Result<(), ToolError> {
        value
            .map_err(ToolError::new)?
            .members()
            .try_for_each(|(name, member)| self.argument(name, Ok(member.clone()), false))
    }

    pub async fn untyped(self, upstream: &Upstream) -> Outcome {
        let (tool, checker) = self.declared.prepared()?;
        let arguments = checker.check(tool, self.arguments)?;
        let plan = Plan::new(tool.clone(), upstream).map_err(ToolError::new)?;
        let mut limits = upstream.config.limits.clone();
        limits.timeout =
            tool.timeout.unwrap_or(if plan.endpoint.poll.is_some() { limits.task_timeout } else { limits.timeout });
        let timeout = limits.timeout;
        // Inside a tool, it acts for that tool's caller and in its trace.
        let outer = Context::current();
        let context = Context::new(
            Arc::new(Environment { limits, ..Environment::default() }),
            outer.as_ref().map_or_else(Caller::default, |outer| outer.caller().clone()),
            Default::default(),
        );
        context.state().traceparent = outer.and_then(|outer| outer.state().traceparent.clone());
        tokio::time::timeout(timeout, Box::pin(forward(upstream, &plan, &context, &arguments, false)))
            .await
            .unwrap_or_else(|_| {
                let advice = if plan.is_read_only { "" } else { " Its outcome is unknown." };
                Err(ToolError::of_kind(
                    ErrorKind::Timeout,
                    format!("{} timed out after {}.{advice}", plan.operation(), humantime::format_duration(timeout)),
                ))
            })
    }

    pub async fn typed<T: Any>(self, upstream: &Upstream) -> Result<T, ToolError> {
        let (tool, _) = self.declared.prepared()?;
        let output = self.untyped(upstream).await?;
        let misfit = |cause: String| {
            ToolError::of_kind(
                ErrorKind::Upstream { status: None },
                format!("The reply to `{}` does not fit its declared type: {cause}", tool.name),
            )
        };
        let reply_type = tool
            .endpoint
            .as_ref()
            .and_then(|endpoint| endpoint.reply_type)
            .ok_or_else(|| misfit("it has none".into()))?;
        let value = (reply_type.read)(&output.text()).map_err(|error| misfit(error.to_string()))?;
        value.downcast().map(|value| *value).map_err(|_| misfit("it has another".into()))
    }
}
