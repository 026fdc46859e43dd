//! Long work: tasks, and jobs that an upstream has only accepted.

use std::time::Duration;

use mcp_runtime::{Json, mcp_tool, tools};

use crate::support::*;

const TASKS: &str = r#"{"extensions": {"io.modelcontextprotocol/tasks": {}}, "elicitation": {}}"#;

#[mcp_tool(post = "/exports", poll(interval = "20ms"))]
async fn by_location();

#[mcp_tool(post = "/exports", poll(id = "/job", route = "/jobs/{id}", status = "/state", done = ["done"], failed = ["failed"], result = "/url", interval = "20ms"))]
async fn by_id();

#[mcp_tool(post = "/exports", task, confirm)]
async fn approved();

#[mcp_tool(task)]
async fn ninety_seconds() -> &'static str {
    tokio::time::sleep(Duration::from_secs(90)).await;
    "done"
}

async fn await_status(wire: &mut Wire, task: &Json, status: &str) -> Json {
    for _ in 0..3000 {
        let state = wire.request("tasks/get", &format!(r#"{{"taskId": {}}}"#, task["taskId"])).await["result"].clone();
        match state["status"].as_str().unwrap() {
            now if now == status => return state,
            now => assert!(now == "working" || now == "input_required", "{state}"),
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("the task is never {status}");
}

#[tokio::test]
async fn an_accepted_job_becomes_a_task_that_another_connection_can_follow() {
    let accepted = reply(202, &[("location", "/jobs/1")], "");
    let mock = Mock::playing(vec![accepted.clone(), accepted, ok(r#"{"rows": 1.10}"#)]).await;
    let service = server().forward(mock.upstream(), tools![by_location]).start().unwrap();
    let task = Wire::open(&service, MODERN, TASKS).await.call("by_location", "{}").await;
    assert_eq!(task["resultType"], "task".into());
    let ended = await_status(&mut Wire::open(&service, MODERN, TASKS).await, &task, "completed").await;
    assert_eq!(text(&ended["result"]), r#"{"rows":1.10}"#);
    assert_eq!(
        Vec::from_iter(mock.received().iter().map(Received::line)),
        ["POST /exports", "GET /jobs/1", "GET /jobs/1"]
    );
}

#[tokio::test]
async fn a_client_without_tasks_gets_progress_and_then_the_result() {
    let running = [r#"{"job": "a/b"}"#, r#"{"state": "queued"}"#].map(ok);
    let mock =
        Mock::playing([&running[..], &[ok(r#"{"state": "done", "url": "/files/1"}"#), ok("[1]")]].concat()).await;
    let result = call(&mock.client(tools![by_id]), "by_id", "{}").await;
    assert_gives(&result, r#"{"result": [1]}"#);
    assert_eq!(
        (&result.notifications[0]["params"]["message"], mock.received()[1].target.as_str()),
        (&"queued".into(), "/jobs/a%2Fb")
    );

    let failing = Mock::playing([&running[..], &[ok(r#"{"state": "failed", "why": "disk full"}"#)]].concat()).await;
    assert_fails(&call(&failing.client(tools![by_id]), "by_id", "{}").await, &["disk full", "Do not repeat"]);
}

#[tokio::test]
async fn a_task_asks_for_approval_and_cancelling_it_stops_its_request() {
    let mock = Mock::playing(vec![Reply::Stall(Vec::new())]).await;
    let mut wire =
        Wire::open(&server().forward(mock.upstream(), tools![approved]).start().unwrap(), MODERN, TASKS).await;
    let first = wire.call("approved", "{}").await;
    let yes = format!(
        r#"{{"name": "approved", "arguments": {{}}, "requestState": {}, "inputResponses": {{"_confirm": {{"action": "accept"}}}}}}"#,
        first["requestState"]
    );
    let task = wire.request("tools/call", &yes).await["result"].clone();
    while mock.count() == 0 {
        await_status(&mut wire, &task, "working").await;
    }
    wire.request("tasks/cancel", &format!(r#"{{"taskId": {}}}"#, task["taskId"])).await;
    await_status(&mut wire, &task, "cancelled").await;
    drop(mock.abandoned.acquire().await);
    assert_eq!(code(&wire.request("tasks/get", r#"{"taskId": "unknown"}"#).await), -32602);
}

#[tokio::test(start_paused = true)]
async fn a_long_call_outlives_the_usual_deadline_and_is_never_silent_for_long() {
    let result = call(&client(tools![ninety_seconds]), "ninety_seconds", "{}").await;
    assert_eq!(result.text(), "done");
    assert!(result.notifications.len() >= 8, "{:?}", result.notifications);
}

#[tokio::test]
async fn a_job_outlives_a_few_failed_looks_and_is_named_when_they_go_on() {
    let (accepted, broken) = (reply(202, &[("location", "/jobs/1")], ""), reply(500, &[], ""));
    let mock = Mock::playing(vec![accepted.clone(), broken.clone(), ok("[1]"), accepted, broken]).await;
    assert_gives(&call(&mock.client(tools![by_location]), "by_location", "{}").await, r#"{"result": [1]}"#);
    assert_fails(&call(&mock.client(tools![by_location]), "by_location", "{}").await, &["/jobs/1", "Do not repeat"]);
}
