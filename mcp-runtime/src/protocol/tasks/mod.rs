//! The tasks extension. The process that runs a task only writes its record to the store and looks there for
//! answers and cancellation, so any replica can serve `tasks/get`, `tasks/update` and `tasks/cancel`.

mod record;
mod runner;

use std::sync::Arc;

use record::Place;
pub(super) use runner::open;

use super::dispatch::Request;
use super::era::TASKS;
use super::lookup::check_scopes;
use super::{Action, Core, RpcError};
use crate::json::Json;
use crate::tool::{Capabilities, Tool, ToolError};

pub(super) fn unsupported() -> ToolError {
    let required = Json::object([("extensions", Json::object([(TASKS, Json::object([]))]))]);
    Capabilities::missing(required, "the tasks extension")
}

impl Core {
    pub(super) fn about_task(self: &Arc<Self>, method: &str, request: &Request<'_>) -> Result<Action, RpcError> {
        if !request.era.client.tasks {
            return Err(unsupported().into());
        }
        let caller = request.peer.caller.clone();
        let place = Place::new(Arc::clone(self), &request.params.text("taskId")?, caller.key());
        let (method, answers, revision) =
            (method.to_owned(), request.params.object("inputResponses")?, request.era.revision);
        Ok(self.work(request, |core, id| async move {
            let record = place.load().await?;
            let tool = Tool { scopes: record.scopes.clone(), tags: record.tags.clone(), ..Tool::default() };
            caller.is_in_group(&tool).then_some(()).ok_or_else(record::unknown)?;
            check_scopes(&tool, "task", &record.id, &caller)?;
            match method.as_str() {
                "tasks/get" => return Ok(core.result_for(&id, revision, |task| record.write(task))),
                "tasks/cancel" if record.is_running() => place.put("cancel", "1", &record).await?,
                "tasks/update" => {
                    for (key, answer) in record.questions.iter().filter_map(|(key, _)| Some((key, answers.get(key)?))) {
                        place.put(&format!("answer/{key}"), answer.to_text(), &record).await?;
                    }
                }
                _ => {}
            }
            Ok(core.result_for(&id, revision, |_| {}))
        }))
    }
}
