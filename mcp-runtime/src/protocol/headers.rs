//! The HTTP headers that repeat parts of a stateless request. Gateways act on them, so they must not differ from it.

use http::{HeaderMap, HeaderName};

use super::message::{Params, RpcError};
use crate::json::{Json, Object};
use crate::text::shorten;
use crate::tool::schema::Types;
use crate::tool::{Tool, convert};

pub(super) static VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
static METHOD: HeaderName = HeaderName::from_static("mcp-method");
static NAME: HeaderName = HeaderName::from_static("mcp-name");

const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

pub(super) fn check_standard(http: &HeaderMap, method: &str, params: &Params<'_>) -> Result<(), RpcError> {
    expect(http, &METHOD, method)?;
    let named = match method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return Ok(()),
    };
    params.text(named).map_or(Ok(()), |name| expect(http, &NAME, &name))
}

pub(super) fn check_arguments(http: &HeaderMap, tool: &Tool, arguments: &Object) -> Result<(), RpcError> {
    for (argument, suffix) in tool.offered().filter_map(|argument| Some((argument, argument.mcp_header.as_ref()?))) {
        let Ok(name) = HeaderName::try_from(format!("mcp-param-{suffix}")) else { continue };
        let whole = |value: Json| convert(&value, Types::INTEGER).unwrap_or(value);
        match (arguments.get(&argument.name).filter(|value| !value.is_null()), value_of(http, &name)) {
            (None, _) if http.contains_key(&name) => return Err(mismatch(&name, "is given, but its argument is not")),
            (None, _) => {}
            (Some(number), _) if number.as_f64().is_some_and(|number| number.abs() > MAX_SAFE_INTEGER) => {
                return Err(mismatch(&name, "is beyond the integers that every gateway reads alike"));
            }
            (Some(number @ Json::Number(_)), Ok(given)) if whole(given.as_ref().into()) == whole(number.clone()) => {}
            (Some(value), _) => expect(http, &name, &value.to_plain())?,
        }
    }
    Ok(())
}

pub(super) fn expect(http: &HeaderMap, name: &HeaderName, in_body: &str) -> Result<(), RpcError> {
    match value_of(http, name)? {
        given if given == in_body => Ok(()),
        given => {
            Err(mismatch(name, &format!("is `{}`, but the body has `{}`", shorten(&given, 100), shorten(in_body, 100))))
        }
    }
}

fn value_of<'a>(http: &'a HeaderMap, name: &HeaderName) -> Result<std::borrow::Cow<'a, str>, RpcError> {
    let mut values = http.get_all(name).iter();
    let value = values.next().ok_or_else(|| mismatch(name, "is missing"))?;
    if values.any(|other| other != value) {
        return Err(mismatch(name, "is given twice"));
    }
    let value = value.to_str().map_err(|_| mismatch(name, "has invalid characters"))?.trim();
    let may_be_encoded = name != METHOD && name != VERSION;
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")).filter(|_| may_be_encoded) {
        Some(encoded) => {
            let decoded =
                base64_simd::STANDARD.decode_to_vec(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            decoded.map(Into::into).ok_or_else(|| mismatch(name, "is not valid Base64"))
        }
        None => Ok(value.into()),
    }
}

fn mismatch(name: &HeaderName, problem: &str) -> RpcError {
    RpcError::new(-32020, 400, format!("Header mismatch: `{name}` {problem}"))
}
