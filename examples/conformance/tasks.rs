use std::time::Duration;

use mcp_runtime::{Context, Tool, ToolError, json, mcp_tool, tools};

use crate::asking::{Said, ask_for, ask_name};

pub fn all() -> Vec<Tool> {
    tools![greet, slow_compute, failing_job, protocol_error_job, confirm_delete, multi_input, test_tool_with_task]
}

/// Greet at once.
#[mcp_tool]
fn greet(name: &str) -> String {
    format!("Hello, {name}!")
}

/// Take some seconds.
#[mcp_tool(task)]
async fn slow_compute(#[arg(default = 0)] seconds: u16, label: Option<&str>) -> String {
    tokio::time::sleep(Duration::from_secs(seconds.into())).await;
    format!("{} took {seconds} s", label.unwrap_or("It"))
}

/// Fail as a tool.
#[mcp_tool(task = "required")]
fn failing_job() -> Said {
    Err("The job has failed.".into())
}

/// Fail with a protocol error.
#[mcp_tool(task)]
fn protocol_error_job() -> Said {
    Err(ToolError::protocol(-32603, "The job has broken down."))
}

/// Ask from inside a task.
#[mcp_tool(task)]
async fn confirm_delete(context: &Context, #[arg(default = "a file")] filename: &str) -> Said {
    ask_for(context, "confirm", &format!("Delete {filename}?"), json!({"confirm": {"type": "boolean"}})).await
}

/// Ask two things at once from inside a task.
#[mcp_tool(task)]
async fn multi_input(context: &Context) -> Said {
    let name = ask_for(context, "name", "Your name?", json!({"name": {"type": "string"}}));
    Ok(format!("{:?}", tokio::try_join!(name, confirm_delete(context, "it"))?))
}

/// Ask first, and only then become a task.
#[mcp_tool]
async fn test_tool_with_task(context: &Context) -> Said {
    let name = ask_name(context, "user_name").await?;
    context.become_task();
    Ok(format!("Hello, {name}!"))
}
