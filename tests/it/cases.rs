//! The forwarding cases of `tests/cases`: one small API, one call, what must be sent and what must come back.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_runtime::Json;

use crate::program::Folder;
use crate::support::*;

fn texts(list: &Json) -> Vec<String> {
    list.items().iter().map(|item| item.to_plain().into_owned()).collect()
}

fn includes(got: &Json, wanted: &Json) -> bool {
    match wanted {
        Json::Object(_) => {
            wanted.members().all(|(name, member)| got.get(name).is_some_and(|got| includes(got, member)))
        }
        _ => got == wanted,
    }
}

/// Only the order among pairs of one name matters.
fn pairs(query: &str) -> Vec<(String, String)> {
    let mut pairs: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    pairs.sort_by(|left, right| left.0.cmp(&right.0));
    pairs
}

fn encoded(text: &str, encoding: &Json) -> Vec<u8> {
    match encoding.as_str().unwrap_or("utf-8") {
        "utf-16" => "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        label => {
            encoding_rs::Encoding::for_label(label.replace("latin-", "latin").as_bytes()).unwrap().encode(text).0.into()
        }
    }
}

fn scripted(script: &Json) -> Reply {
    let mut text = script["body"].as_str().unwrap_or(r#"{"ok":true}"#).to_owned();
    if let Ok(count) = script["items"].deserialize::<usize>() {
        text = format!("[{}]", Vec::from_iter((0..count).map(|n| text.replace("{n}", &n.to_string()))).join(","));
    }
    let mut body = script["base64"]
        .as_str()
        .map_or_else(|| encoded(&text, &script["encoding"]), |data| BASE64_STANDARD.decode(data).unwrap());
    let mut headers: Vec<_> =
        script["headers"].members().map(|(name, value)| (name, value.as_str().unwrap())).collect();
    headers.extend((!body.is_empty()).then(|| ("content-type", script["type"].as_str().unwrap_or("application/json"))));
    if script["gzip"].is_true() {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(&body).unwrap();
        body = packer.finish().unwrap();
        headers.push(("content-encoding", "gzip"));
    }
    match (reply(script["status"].deserialize().unwrap_or(200), &headers, body), script["hang_up"].as_str()) {
        _ if script.get("delay").is_some() => Reply::Stall(Vec::new()),
        (_, Some("before")) => Reply::HangUp(Vec::new()),
        (Reply::Whole(bytes), Some(_)) => Reply::HangUp(bytes[..bytes.len() - 1].into()),
        (whole, _) => whole,
    }
}

fn check_request(got: &Received, sent: &Json) {
    let (path, query) = got.target.split_once('?').unwrap_or((&got.target, ""));
    let media_type = got.header("content-type").unwrap_or_default();
    for (key, wanted) in sent.members() {
        let text = wanted.to_plain();
        match key {
            "method" => assert_eq!(got.method, text),
            "path" => assert_eq!(path.replace("%2E", "."), text),
            "query" => assert_eq!(pairs(query), pairs(&text)),
            "raw_query" => assert_eq!(query, text),
            "headers" => {
                wanted.members().for_each(|(name, value)| assert_eq!(got.header(&name.to_lowercase()), value.as_str()))
            }
            "type" => assert_eq!(media_type.split(';').next().unwrap(), text),
            "text" => assert_eq!(got.body, text),
            "form" => assert_eq!(pairs(&got.body), pairs(&text)),
            "json" => assert_eq!((json(&got.body), media_type.contains("json")), (json(&text), true)),
            "parts" => {
                let boundary = format!("--{}", media_type.split_once("boundary=").unwrap().1);
                let mut parts = Vec::from_iter(
                    got.body.split(&boundary).filter_map(|part| part.split_once("\r\n\r\n")).map(|(head, content)| {
                        let quoted =
                            |name: &str| head.split_once(name).map_or("", |(_, rest)| rest.split('"').next().unwrap());
                        [quoted(" name=\""), quoted(" filename=\""), content.strip_suffix("\r\n").unwrap()]
                            .map(String::from)
                            .to_vec()
                    }),
                );
                // A case gives bytes as Latin-1, and the mock keeps them as text.
                let as_kept =
                    |text: String| String::from_utf8_lossy(&Vec::from_iter(text.chars().map(|c| c as u8))).into_owned();
                let mut expected: Vec<Vec<String>> = wanted.items().iter().map(texts).collect();
                expected.iter_mut().for_each(|part| part[2] = as_kept(part[2].clone()));
                parts.sort();
                expected.sort();
                assert_eq!(parts, expected);
            }
            _ => panic!("`sent.{key}` is not known"),
        }
    }
}

fn check_result(case: &Json, result: &Json, log: &str) {
    let text: String = result["content"].items().iter().filter_map(|block| block["text"].as_str()).collect();
    let (words, structured) = (case.get("refused").or(case.get("failed")), &result["structuredContent"]);
    assert_eq!(result["isError"].is_true(), words.is_some(), "{result}");
    assert!(structured.is_null() || (words.is_none() && json(&text) == *structured));
    for word in words.into_iter().chain([&case["contains"]]).flat_map(texts) {
        assert_has(text.to_lowercase(), &[&word.to_lowercase()]);
    }
    assert!(texts(&case["lacks"]).iter().all(|word| !format!("{result}{log}").contains(word)));
    assert!(text.len() <= case["max_bytes"].deserialize().unwrap_or(usize::MAX));
    case["result"].as_str().inspect(|whole| assert_eq!(*structured, json(whole)));
    assert!(case["result_has"].as_str().is_none_or(|part| includes(structured, &json(part))));
    assert!(case.get("block").is_none_or(|block| result["content"].items().iter().any(|got| includes(got, block))));
}

fn check_definitions(case: &Json, tools: &[&Json], tool: &Json) {
    let sorted = |mut names: Vec<String>| {
        names.sort();
        names
    };
    let names = sorted(tools.iter().map(|tool| tool["name"].to_plain().into()).collect());
    case.get("tools").inspect(|wanted| assert_eq!(names, sorted(texts(wanted))));
    assert_eq!(names.len(), case["tool_count"].deserialize().unwrap_or(names.len()));
    assert!(case["definition"].as_str().is_none_or(|part| includes(tool, &json(part))), "{tool}");
    assert!(texts(&case["hidden"]).iter().all(|name| tool["inputSchema"]["properties"].get(name).is_none()));
    tools.iter().for_each(|tool| assert_portable(&tool["inputSchema"]));
}

async fn run(case: Json, revision: &'static str, folder_name: String) {
    let (elsewhere, replies) =
        (Mock::answering("{}").await, std::sync::Arc::new(std::sync::OnceLock::<Vec<Reply>>::new()));
    let script = replies.clone();
    let mock = Mock::with(move |_, earlier| {
        script.get().and_then(|replies| replies.get(earlier).or(replies.last())).unwrap().clone()
    })
    .await;
    let case = json(&case.to_string().replace("@BASE@", &mock.url).replace("@ELSEWHERE@", &elsewhere.url));
    replies.get_or_init(|| {
        case.get("replies").map_or(std::slice::from_ref(&case["reply"]), Json::items).iter().map(scripted).collect()
    });

    let mut folder =
        Folder::with(&folder_name, &[]).set("http_proxy", &elsewhere.url).set("https_proxy", &elsewhere.url);
    folder = case["env"].members().fold(folder, |folder, (name, value)| folder.set(name, &value.to_plain()));
    let version = case["version"].as_str().unwrap_or("3.0.3");
    let paths = case["paths"].as_str().unwrap_or("/things:\n  get: {operationId: op}").replace('\n', "\n  ");
    let (format, extra) =
        (if version == "2.0" { "swagger" } else { "openapi" }, case["extra"].as_str().unwrap_or_default());
    folder.write(
        "api.yaml",
        format!("{format}: '{version}'\ninfo: {{title: Case, version: '1'}}\npaths:\n  {paths}\n{extra}"),
    );
    case["files"].members().for_each(|(name, text)| folder.write(name, encoded(&text.to_plain(), &case["encoding"])));
    let source = case["source"].as_str().unwrap_or("api.yaml");
    let mut words = vec!["serve".into(), source.into()];
    words.extend(
        (!source.ends_with(".toml"))
            .then(|| format!("--base-url={}{}", mock.url, case["base"].as_str().unwrap_or_default())),
    );
    words.extend(texts(&case["flags"]));

    let ask = async |method: &'static str, params: String| {
        let greeting =
            (revision == LEGACY).then(|| message(revision, "{}", 0, "initialize", &hello(revision, "{}")) + "\n");
        let ran =
            folder.feed(&words, &(greeting.unwrap_or_default() + &message(revision, "{}", 1, method, &params))).await;
        let reply = json(ran.out.lines().last().unwrap_or_else(|| panic!("{ran:?}")));
        record(revision, method, &reply);
        (reply["result"].clone(), ran.err)
    };
    let (listed, _) = ask("tools/list", "{}".into()).await;
    let tools: Vec<&Json> =
        listed["tools"].items().iter().filter(|tool| tool["name"] != "read_result".into()).collect();
    let tool = tools.iter().find(|tool| case.get("tool").is_none_or(|name| tool["name"] == *name)).unwrap();
    check_definitions(&case, &tools, tool);
    let params =
        format!(r#"{{"name": {}, "arguments": {}}}"#, tool["name"], case["arguments"].as_str().unwrap_or("{}"));
    let (result, log) = ask("tools/call", params).await;
    check_result(&case, &result, &log);
    let requests = case["requests"].deserialize().unwrap_or(usize::from(case.get("refused").is_none()));
    assert_eq!((mock.count(), elsewhere.count()), (requests, 0));
    case.get("sent").inspect(|sent| check_request(&mock.last(), sent));
}

async fn run_all(revision: &'static str) {
    let (mut failed, mut count) = (Vec::new(), 0);
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
        let file: toml::Table = std::fs::read_to_string(file.unwrap().path()).unwrap().parse().unwrap();
        for case in Json::from_serialize(&file).unwrap()["case"].items() {
            count += 1;
            if tokio::spawn(run(case.clone(), revision, format!("case-{revision}"))).await.is_err() {
                failed.push(case["name"].clone());
            }
        }
    }
    assert!(failed.is_empty() && count >= 108, "of {count} cases, these fail: {failed:#?}");
}

#[tokio::test]
async fn every_case_passes_in_the_stateless_era() {
    run_all(MODERN).await;
}

#[tokio::test]
async fn every_case_passes_in_the_handshake_era() {
    run_all(LEGACY).await;
}
