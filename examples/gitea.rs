//! Five endpoints of Gitea, with replies cut down to what a model needs.
//!
//! `GITEA_TOKEN=… cargo run --example gitea -- call list_issues owner=me repo=notes --base-url http://127.0.0.1:3000`

use mcp_runtime::{Error, Server, Upstream, mcp_tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Issue {
    number: u64,
    title: String,
    body: String,
    state: State,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Open,
    Closed,
}

/// Create a repository of the signed-in user.
#[mcp_tool(post = "/user/repos", fields = ["full_name", "html_url"])]
async fn create_repository(name: &str, #[arg(default = true)] private: bool);

/// Open an issue.
#[mcp_tool(post = "/repos/{owner}/{repo}/issues")]
async fn create_issue(owner: &str, repo: &str, #[schemars(length(min = 1))] title: &str, body: Option<&str>) -> Issue;

/// Read an issue.
#[mcp_tool(get = "/repos/{owner}/{repo}/issues/{number}")]
async fn get_issue(owner: &str, repo: &str, number: u64) -> Issue;

/// List the issues of a repository, newest first.
#[mcp_tool(get = "/repos/{owner}/{repo}/issues", fields = ["number", "title", "state", "user.login"])]
async fn list_issues(
    owner: &str,
    repo: &str,
    state: Option<State>,
    /// Words to search for.
    #[arg(query = "q")]
    text: Option<&str>,
    page: Option<u32>,
);

/// Close, reopen or retitle an issue.
#[mcp_tool(patch = "/repos/{owner}/{repo}/issues/{number}", idempotent)]
async fn edit_issue(owner: &str, repo: &str, number: u64, state: Option<State>, title: Option<&str>) -> Issue;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let gitea = Upstream::new("http://127.0.0.1:3000/api/v1")?.header("Authorization", "token ${GITEA_TOKEN}")?;
    let tools = tools![create_repository, create_issue, get_issue, list_issues, edit_issue];
    Server::new("gitea", "1.0.0").forward(gitea, tools).run().await
}
