//! Scopes and groups, for what is not a plain call. `tests/real` has JWTs from a real issuer.

use mcp_runtime::{Context, Secret, Server, Service, Token, mcp_resource, mcp_tool, tools};

use crate::support::*;

const TASKS: &str = r#"{"extensions": {"io.modelcontextprotocol/tasks": {}}}"#;
const ADA: [(&str, &str); 1] = [("authorization", "Bearer the-token-of-ada-0001")];

#[mcp_tool(task, tags = ["billing"], scopes = ["pay"])]
async fn settle() {
    std::future::pending().await
}

#[mcp_resource(uri = "books://ledger", scopes = ["pay"])]
fn ledger() -> &'static str {
    "private"
}

#[mcp_tool(tags = ["public"])]
fn who(context: &Context) -> String {
    format!("{:?} {:?}", context.caller().subject(), context.caller().claim("sub"))
}

fn guarded(scopes: &[&str]) -> Server {
    let token = Token::new(Secret::literal("the-token-of-ada-0001")).scopes(scopes.iter().copied());
    server().tools(tools![settle, ledger, who]).token("ada", token).group("open", ["public"]).unwrap()
}

#[tokio::test]
async fn a_task_is_not_reached_through_a_group_that_lacks_its_tool() {
    let http = Http::serve(&guarded(&["pay"]).start().unwrap()).await;
    let ask = async |path, method, params: &str| {
        HttpReply::of(http.modern_request(path, TASKS, method, params, &ADA)).await.last().clone()
    };
    let task = ask("/mcp", "tools/call", r#"{"name": "settle"}"#).await;
    let params = format!(r#"{{"taskId": {}}}"#, task["result"]["taskId"]);
    for method in ["tasks/get", "tasks/cancel"] {
        assert_eq!(code(&ask("/open/mcp", method, &params).await), -32602);
    }
    assert_eq!(ask("/mcp", "tasks/get", &params).await["result"]["status"], "working".into());
}

#[tokio::test]
async fn a_resource_asks_for_the_scope_that_it_needs() {
    let http = Http::serve(&guarded(&[]).start().unwrap()).await;
    let reply = http.modern("resources/read", r#"{"uri": "books://ledger"}"#, &ADA).await;
    assert_eq!(reply.status, 403);
    assert_has(reply.header("www-authenticate"), &["insufficient_scope", r#"scope="pay""#]);
}

#[tokio::test]
async fn the_plain_face_keeps_its_guards_in_the_users_own_router() {
    let (listener, http) = Http::listen().await;
    let app = axum::Router::new().nest("/agents", guarded(&[]).start().unwrap().plain_router());
    tokio::spawn(axum::serve(listener, app).into_future());
    let post = async |tool, headers| HttpReply::of(http.post(&format!("/agents/tool/{tool}"), "{}", headers)).await;
    assert_eq!(post("who", &ADA[..]).await.last()["output"], r#"Some("ada") None"#.into());
    assert_eq!((post("who", &[]).await.status, post("settle", &ADA).await.status), (401, 403));
}

#[tokio::test]
async fn serving_beyond_this_machine_needs_authentication_or_a_word_that_none_is_wanted() {
    let serve = async |service: Service| {
        let listener = tokio::net::TcpListener::bind("0.0.0.0:0").await.unwrap();
        service.shut_down();
        service.serve_http(listener).await
    };
    assert_has(serve(server().start().unwrap()).await.unwrap_err(), &["--no-auth"]);
    assert!(serve(server().no_auth().start().unwrap()).await.is_ok());
}
