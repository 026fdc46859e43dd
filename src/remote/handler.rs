//! Passes a server's progress and questions on to the call that the command line is making.

use std::sync::OnceLock;

use mcp_runtime::{Answer, Context, Json, ToolError, json};
use rmcp::model::{ClientConfig, ElicitRequestParams, ElicitResult, ErrorData, ProgressNotificationParam};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, RoleClient};

#[derive(Default)]
pub struct Handler {
    /// A command makes one call at most.
    pub call: OnceLock<Context>,
}

fn failed(cause: impl ToString) -> ErrorData {
    ErrorData::internal_error(cause.to_string(), None)
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        (config.client_info.name, config.client_info.version) =
            (env!("CARGO_PKG_NAME").into(), env!("CARGO_PKG_VERSION").into());
        let capabilities = json!({"elicitation": {"form": {}}, "extensions": {"io.modelcontextprotocol/tasks": {}}});
        config.capabilities = serde_json::from_value(capabilities).unwrap_or_default();
        config
    }

    async fn on_progress(&self, update: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        if let Some(call) = self.call.get() {
            call.progress(update.progress, update.total, update.message.unwrap_or_default());
        }
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let call = self.call.get().ok_or_else(|| failed("no call is running"))?;
        let answer = answer(&Json::from_serialize(&question).map_err(failed)?, call).await.map_err(failed)?;
        serde_json::from_value(answer.to_value()).map_err(failed)
    }
}

pub async fn answer(question: &Json, call: &Context) -> Result<Json, ToolError> {
    Ok(Json::from(
        match call.ask_form("remote", &question["message"].to_plain(), question["requestedSchema"].clone()).await {
            Ok(Answer::Accepted(content)) => {
                json!({"action": "accept", "content": if content.is_null() { json!({}) } else { content.to_value() }})
            }
            Ok(Answer::Declined) => json!({"action": "decline"}),
            Ok(Answer::Cancelled) => json!({"action": "cancel"}),
            Err(_) => {
                return Err(
                    "The server asks a question, and no terminal is there to answer it. To approve, give --yes.".into(),
                );
            }
        },
    ))
}
