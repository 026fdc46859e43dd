//! The tools. Each gives one object, as `structuredContent` and as text, as mcp-runtime does.

use std::sync::Arc;

use reqwest::multipart::{Form, Part};
use reqwest::{Client, RequestBuilder};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ListToolsResult, PaginatedRequestParams, Tool};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::shapes::{Line, Node};

#[derive(Clone)]
pub struct Bench(Arc<Shared>);

struct Shared {
    router: ToolRouter<Bench>,
    list: Vec<Tool>,
    client: Client,
    upstream: String,
}

#[derive(Deserialize, JsonSchema)]
struct Add {
    a: i64,
    b: i64,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    lines: Vec<Line>,
}

#[derive(Deserialize, JsonSchema)]
struct Weigh {
    tree: Node,
}

#[derive(Deserialize, JsonSchema)]
struct Find {
    /// Whose orders to find.
    customer: String,
    /// Only orders in this state.
    status: Option<String>,
    /// How many to return.
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct Fetch {
    name: String,
    /// Members to keep, each written `items.NAME`.
    #[serde(rename = "_fields")]
    fields: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
struct Upload {
    file: File,
}

#[derive(Deserialize, JsonSchema)]
struct File {
    filename: String,
    content_type: String,
    base64: String,
}

type Outcome = Result<CallToolResult, ErrorData>;

#[tool_router]
impl Bench {
    pub fn new(client: Client, upstream: String, copies: Vec<(String, String)>) -> Self {
        let mut router = Self::tool_router();
        for (name, description) in copies {
            let mut route = router.map["find_orders"].clone();
            (route.attr.name, route.attr.description) = (name.into(), Some(description.into()));
            router.add_route(route);
        }
        Self(Arc::new(Shared { list: router.list_all(), router, client, upstream }))
    }

    /// Add two numbers.
    #[tool]
    fn add(&self, Parameters(Add { a, b }): Parameters<Add>) -> CallToolResult {
        CallToolResult::structured(json!({"result": a + b}))
    }

    /// Count the pieces of an order.
    #[tool]
    fn count(&self, Parameters(Order { lines }): Parameters<Order>) -> CallToolResult {
        CallToolResult::structured(json!({"result": lines.iter().map(|line| line.quantity).sum::<u32>()}))
    }

    /// Weigh a tree.
    #[tool]
    fn weigh(&self, Parameters(Weigh { tree }): Parameters<Weigh>) -> CallToolResult {
        CallToolResult::structured(json!({"result": tree.total()}))
    }

    /// Find orders.
    #[tool]
    fn find_orders(&self, Parameters(Find { customer, status, limit }): Parameters<Find>) -> String {
        format!("{customer} {status:?} {limit:?}")
    }

    /// Fetch a document.
    #[tool]
    async fn fetch(&self, Parameters(Fetch { name, fields }): Parameters<Fetch>) -> Outcome {
        let mut reply = send(self.0.client.get(format!("{}/data/{name}", self.0.upstream))).await?;
        if let Some(fields) = fields {
            let kept: Vec<_> = fields.iter().filter_map(|path| path.strip_prefix("items.")).collect();
            for item in reply["items"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
                item.retain(|name, _| kept.contains(&name.as_str()));
            }
        }
        Ok(CallToolResult::structured(reply))
    }

    /// Place an order.
    #[tool]
    async fn order(&self, Parameters(order): Parameters<Order>) -> Outcome {
        send(self.post().json(&order)).await.map(CallToolResult::structured)
    }

    /// Upload a file.
    #[tool]
    async fn upload(&self, Parameters(Upload { file }): Parameters<Upload>) -> Outcome {
        let bytes = base64_simd::STANDARD.decode_to_vec(file.base64).map_err(failure)?;
        let part = Part::bytes(bytes).file_name(file.filename).mime_str(&file.content_type).map_err(failure)?;
        send(self.post().multipart(Form::new().part("file", part))).await.map(CallToolResult::structured)
    }

    fn post(&self) -> RequestBuilder {
        self.0.client.post(format!("{}/sink", self.0.upstream))
    }
}

#[tool_handler(router = self.0.router)]
impl ServerHandler for Bench {
    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.list.clone()))
    }
}

async fn send(request: RequestBuilder) -> Result<Value, ErrorData> {
    async { request.send().await?.error_for_status()?.json().await }.await.map_err(failure)
}

fn failure(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
