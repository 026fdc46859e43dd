use mcp_runtime::{Context, Tool, ToolError, json, mcp_prompt, mcp_tool, tools};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub type Said = Result<String, ToolError>;

pub fn all() -> Vec<Tool> {
    tools![
        test_sampling,
        test_elicitation,
        test_elicitation_sep1034_defaults,
        test_elicitation_sep1330_enums,
        test_missing_capability,
        test_streaming_elicitation,
        elicitation,
        sampling,
        list_roots,
        request_state,
        tampered_state,
        multiple_inputs,
        multi_round,
        capabilities,
        test_input_required_result_prompt,
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Person {
    name: String,
}

pub async fn ask_name(context: &Context, key: &str) -> Said {
    Ok(context.ask::<Person>(key, "What is your name?").await?.accepted()?.name)
}

/// For forms that the suite spells out to the letter.
pub async fn ask_for(context: &Context, key: &str, message: &str, properties: Value) -> Said {
    let schema = json!({"type": "object", "properties": properties});
    Ok(format!("Elicitation completed: {:?}", context.ask_form(key, message, schema.into()).await?))
}

/// Ask the client's model.
#[mcp_tool]
async fn test_sampling(context: &Context, prompt: &str) -> Said {
    Ok(format!("LLM response: {}", context.sample("sample", prompt, 100).await?))
}

/// Ask the person.
#[mcp_tool]
async fn test_elicitation(context: &Context, message: &str) -> Said {
    ask_for(context, "user", message, json!({"username": {"type": "string"}, "email": {"type": "string"}})).await
}

/// Ask with defaults.
#[mcp_tool]
async fn test_elicitation_sep1034_defaults(context: &Context) -> Said {
    let properties = json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    });
    ask_for(context, "profile", "Check these.", properties).await
}

/// Ask with each kind of choice.
#[mcp_tool]
async fn test_elicitation_sep1330_enums(context: &Context) -> Said {
    let plain = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled = json!([{"const": "value1", "title": "First"}, {"const": "value2", "title": "Second"}]);
    let properties = json!({
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    });
    ask_for(context, "choices", "Choose.", properties).await
}

/// Need a capability that the client has not declared.
#[mcp_tool]
async fn test_missing_capability(context: &Context) -> Said {
    sampling(context).await
}

/// Report progress, and then ask.
#[mcp_tool]
async fn test_streaming_elicitation(context: &Context) -> Said {
    context.progress(1.0, None, "about to ask");
    elicitation(context).await
}

/// Ask for a name.
#[mcp_tool(name = "test_input_required_result_elicitation")]
async fn elicitation(context: &Context) -> Said {
    Ok(format!("Hello, {}!", ask_name(context, "user_name").await?))
}

/// Ask the model a question.
#[mcp_tool(name = "test_input_required_result_sampling")]
async fn sampling(context: &Context) -> Said {
    context.sample("capital_question", "What is the capital of France?", 100).await
}

/// Ask for the roots.
#[mcp_tool(name = "test_input_required_result_list_roots")]
async fn list_roots(context: &Context) -> Said {
    Ok(format!("{:?}", context.roots("client_roots").await?))
}

/// Ask, with state that comes back. The runtime refuses state that does not open before this runs.
#[mcp_tool(name = "test_input_required_result_request_state")]
async fn request_state(context: &Context) -> Said {
    Ok(ask_for(context, "confirm", "Please confirm", json!({"ok": {"type": "boolean"}})).await? + " state-ok")
}

/// Ask, with state that the suite then alters.
#[mcp_tool(name = "test_input_required_result_tampered_state")]
async fn tampered_state(context: &Context) -> Said {
    request_state(context).await
}

/// Ask three things at once.
#[mcp_tool(name = "test_input_required_result_multiple_inputs")]
async fn multiple_inputs(context: &Context) -> Said {
    let greeting = context.sample("greeting", "Generate a greeting", 50);
    Ok(format!("{:?}", tokio::try_join!(ask_name(context, "user_name"), greeting, list_roots(context))?))
}

/// Ask one thing after another.
#[mcp_tool(name = "test_input_required_result_multi_round")]
async fn multi_round(context: &Context) -> Said {
    let name = ask_name(context, "step1").await?;
    let color = ask_for(context, "step2", "What is your favorite color?", json!({"color": {"type": "string"}})).await?;
    Ok(format!("{name}: {color}"))
}

/// Ask only for what the client can give.
#[mcp_tool(name = "test_input_required_result_capabilities")]
async fn capabilities(context: &Context) -> Said {
    if context.client_capabilities().elicitation { elicitation(context).await } else { sampling(context).await }
}

/// A prompt that asks first.
#[mcp_prompt]
async fn test_input_required_result_prompt(context: &Context) -> Said {
    ask_for(context, "user_context", "What context should the prompt use?", json!({"context": {"type": "string"}}))
        .await
}
