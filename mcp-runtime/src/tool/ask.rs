//! Asking the client: for a person's input, for a model's answer, or for its roots.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{Context, ErrorKind, Event, ToolError, form};
use crate::json::Json;

/// The key of the question that `confirm` asks. Its answer counts only with the sealed state.
pub(crate) const APPROVAL_KEY: &str = "_confirm";

/// What a client has said that it can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// It can show a person a form.
    pub elicitation: bool,
    /// It can ask its model.
    pub sampling: bool,
    /// It can list its roots.
    pub roots: bool,
    /// It can follow a task.
    pub tasks: bool,
}

/// What a person did with a question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer<T> {
    /// They answered.
    Accepted(T),
    /// They refused.
    Declined,
    /// They closed it without choosing.
    Cancelled,
}

/// A folder or file that the client works in.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Root {
    /// A `file://` URI.
    pub uri: String,
    /// A name for people.
    pub name: Option<String>,
}

impl<T> Answer<T> {
    /// The answer, or an error that tells the model that there is none.
    pub fn accepted(self) -> Result<T, ToolError> {
        match self {
            Self::Accepted(answer) => Ok(answer),
            _ => {
                Err(ToolError::of_kind(ErrorKind::Denied, "The person declined. Do not ask again unless they say so."))
            }
        }
    }
}

impl Capabilities {
    /// The error that the specification prescribes for a capability that is missing.
    pub(crate) fn missing(required: Json, need: &str) -> ToolError {
        let data = Some(Json::object([("requiredCapabilities", required)]));
        ToolError::of_kind(
            ErrorKind::Protocol { code: -32021, data },
            format!("This call needs {need}, which this client does not support. Nothing was done."),
        )
    }
}

impl Context {
    /// Asks the person to fill in a `T`: a struct of strings, numbers, booleans and enums.
    ///
    /// **The function may run again from its start.** Under MCP 2026-07-28 the call ends here, the client repeats
    /// it with the answer, and this method then returns at once. So ask before changing anything.
    /// `key` tells the questions of one call apart. Questions that are awaited together are asked together.
    pub async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        key: &str,
        message: &str,
    ) -> Result<Answer<T>, ToolError> {
        let schema = form::of::<T>()?;
        Ok(match self.ask_form(key, message, schema.clone()).await? {
            Answer::Accepted(content) => Answer::Accepted(form::read(&schema, content)?),
            Answer::Declined => Answer::Declined,
            Answer::Cancelled => Answer::Cancelled,
        })
    }

    /// Like [`ask`](Self::ask), with a `requestedSchema` of your own and the answer unchecked.
    pub async fn ask_form(&self, key: &str, message: &str, schema: Json) -> Result<Answer<Json>, ToolError> {
        let params = Json::object([("message", message.into()), ("requestedSchema", schema)]);
        let result = self.request(key, "elicitation/create", self.client_capabilities().elicitation, params).await?;
        match result["action"].as_str() {
            Some("accept") => Ok(Answer::Accepted(result["content"].clone())),
            Some("decline") => Ok(Answer::Declined),
            Some("cancel") => Ok(Answer::Cancelled),
            _ => Err(malformed(key)),
        }
    }

    /// Asks the client's model, and gives its text. The function may run again, as with [`ask`](Self::ask).
    pub async fn sample(&self, key: &str, prompt: &str, max_tokens: u64) -> Result<String, ToolError> {
        let content = Json::object([("type", "text".into()), ("text", prompt.into())]);
        let messages = vec![Json::object([("role", "user".into()), ("content", content)])];
        let params = Json::object([("messages", messages.into()), ("maxTokens", max_tokens.into())]);
        let result = self.request(key, "sampling/createMessage", self.client_capabilities().sampling, params).await?;
        let blocks = std::iter::once(&result["content"]).chain(result["content"].items());
        let texts: Vec<&str> = blocks.filter_map(|block| block["text"].as_str()).collect();
        if texts.is_empty() { Err(malformed(key)) } else { Ok(texts.concat()) }
    }

    /// Asks the client for its roots. The function may run again, as with [`ask`](Self::ask).
    pub async fn roots(&self, key: &str) -> Result<Vec<Root>, ToolError> {
        let result = self.request(key, "roots/list", self.client_capabilities().roots, Json::object([])).await?;
        result["roots"].deserialize().map_err(|_| malformed(key))
    }

    async fn request(
        &self,
        key: &str,
        method: &'static str,
        is_supported: bool,
        params: Json,
    ) -> Result<Json, ToolError> {
        if !is_supported {
            let capability = method.split('/').next().unwrap_or(method);
            return Err(Capabilities::missing(Json::object([(capability, Json::object([]))]), capability));
        }
        let (reply, answer) = oneshot::channel();
        let _pause = Pause::new(self);
        self.emit(Event::Ask { key: key.into(), method, params, reply });
        match tokio::time::timeout(self.limits().task_timeout, answer).await {
            Ok(Ok(answer)) => answer,
            _ => Err(ToolError::new("The client did not answer the server's question.")),
        }
    }
}

fn malformed(key: &str) -> ToolError {
    ToolError::protocol(-32602, format!("The client's answer to `{key}` does not have the form that was asked for"))
}

/// Holds the deadline back while it lives.
struct Pause<'a>(&'a Context, Instant);

impl<'a> Pause<'a> {
    fn new(context: &'a Context) -> Self {
        let mut state = context.state();
        (state.questions, state.has_asked) = (state.questions + 1, true);
        Self(context, Instant::now())
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.questions -= 1;
        state.deadline = state.deadline.map(|deadline| deadline + self.1.elapsed());
    }
}
