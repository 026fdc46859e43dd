//! Properties that hold for any input. The seed is fixed, so a failure repeats.

use mcp_runtime::json::{Number, Object, Raw};
use mcp_runtime::tool::schema::Definitions;
use mcp_runtime::tool::{Argument, Returns};
use mcp_runtime::{Json, Output, Tool, mcp_tool, tools};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

use crate::support::*;

pub fn check<S: Strategy>(cases: u32, strategy: S, test: impl AsyncFn(S::Value)) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let config = Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        runtime.block_on(test(value));
        Ok(())
    });
    outcome.unwrap();
}

pub fn any_json() -> impl Strategy<Value = Json> {
    let number =
        "-?(0|[1-9][0-9]{0,25})(\\.[0-9]{1,20})?".prop_map(|digits| Json::Number(Number::parse(&digits).unwrap()));
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        number,
        "(?s)[\"\\\\{}\\[\\], \n]{0,4}.{0,8}".prop_map(Json::from)
    ];
    leaf.prop_recursive(4, 40, 6, |inner| {
        let members = prop::collection::vec(("[a-c/~\"é]{0,3}", inner.clone()), 0..6)
            .prop_map(|members| Json::Object(members.into_iter().collect()));
        prop_oneof![prop::collection::vec(inner, 0..6).prop_map(Json::from), members]
    })
}

#[test]
fn json_survives_writing_and_reading_digit_for_digit() {
    check(1000, any_json(), async |value| {
        let (compact, indented) = (value.to_string(), format!("{value:#}"));
        assert_eq!(Raw::parse(&indented, 10).unwrap().to_compact(), compact);
        assert_eq!(json(&indented).to_string(), compact);
        assert_eq!(serde_json::from_str::<Value>(&compact).unwrap(), value.to_value());
        let raw = Raw::parse(&indented, 10).unwrap();
        assert_eq!(raw.items().map(Raw::to_json).collect::<Vec<_>>(), value.items());
        assert!(raw.members().all(|(name, member)| member.to_json() == value[&*name]));
    });
}

#[test]
fn a_string_of_any_length_is_written_and_read_as_serde_json_does() {
    check(1000, "([a-z]{0,90}[\"\\\\\\x00-\\x20\\x7f\u{80}é\u{a2}\u{1f600}]{0,2}){0,4}", async |text| {
        let written = Json::from(vec![Json::from(&text), Json::Null]).to_string();
        assert_eq!(serde_json::from_str::<(String, ())>(&written).unwrap().0, text);
        let by_serde = serde_json::json!([{&text: [&text]}, 1]).to_string();
        let items: Vec<Raw> = Raw::parse(&by_serde, 3).unwrap().items().collect();
        assert_eq!(items[0].to_json()[&text].items(), [Json::from(&text)]);
        assert_eq!(items[1].text(), "1");
    });
}

#[test]
fn an_object_of_any_size_behaves_as_an_ordered_map() {
    check(300, prop::collection::vec((0..10u8, 0..40u8), 0..200), async |steps: Vec<(u8, u8)>| {
        let (mut object, mut model) = (Object::new(), indexmap::IndexMap::new());
        for (at, (action, key)) in steps.into_iter().enumerate() {
            let key = key.to_string();
            match action {
                0 | 1 => assert_eq!(object.remove(&key), model.shift_remove(&key)),
                2 => {
                    object.retain(|name, _| name != key);
                    model.retain(|name, _| *name != key);
                }
                _ => {
                    object.insert(&key, at);
                    model.insert(key, Json::from(at));
                }
            }
            assert!(object.iter().eq(model.iter().map(|(key, value)| (key.as_str(), value))));
            assert!((0..40).all(|key| object.get(&key.to_string()) == model.get(&key.to_string())));
        }
        let (unsorted, mut sorted) = (Json::from(object.clone()), Json::from(object));
        sorted.sort_keys();
        assert_eq!(unsorted, sorted);
        assert!(sorted.members().map(|(key, _)| key).is_sorted());
    });
}

#[test]
fn half_a_surrogate_pair_becomes_a_replacement_character() {
    let text = r#"["\ud83d", "\ud83d\ude00", "\\ud83d", "\ude00x"]"#;
    assert_eq!(Raw::parse(text, 1).unwrap().to_compact(), r#"["\ufffd","\ud83d\ude00","\\ud83d","\ufffdx"]"#);
    assert_eq!(json(text).items()[0], "\u{fffd}".into());
}

#[mcp_tool(get = "/a/{segment}/b/{*rest}")]
async fn anywhere(segment: String, rest: String, query: String);

#[test]
fn no_value_leaves_its_place_in_the_url() {
    let text = || "([./\\\\%?#&=+ ;\t\n]|%2[eEfF]|[a-z]|\\PC){0,6}";
    check(400, (text(), text(), text()), async |(segment, rest, query)| {
        let mock = Mock::answering("{}").await;
        let result = mock
            .client(tools![anywhere])
            .call("anywhere", mcp_runtime::json!({"segment": segment, "rest": rest, "query": query}))
            .await
            .unwrap();
        let is_unsafe = |value: &str| {
            value.trim_matches('/').is_empty() || value.split(['/', '\\']).any(|part| part == "." || part == "..")
        };
        assert_eq!(result.is_error(), is_unsafe(&segment) || is_unsafe(&rest), "{}", result.text());
        for request in mock.received() {
            let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8().unwrap().into_owned();
            let (path, sent_query) = request.target.split_once("?query=").unwrap();
            let parts: Vec<String> = path.splitn(5, '/').map(decode).collect();
            assert_eq!(parts, ["", "a", &segment, "b", &rest]);
            assert!(!sent_query.contains(['&', '+', '=', '#']));
            assert_eq!(decode(sent_query), query);
        }
    });
}

/// Any schema over the definitions `a` and `b`, which may refer to each other.
fn any_schema() -> impl Strategy<Value = Json> {
    let leaves = [
        "true",
        "{}",
        r#"{"type": "string", "format": "uuid"}"#,
        r#"{"type": ["integer", "null"], "minimum": 0}"#,
        r#"{"type": "number"}"#,
        r#"{"type": "array"}"#,
        r#"{"enum": ["a", 1, null]}"#,
        r#"{"const": true}"#,
        r#"{"type": "object", "required": ["a"]}"#,
        r##"{"$ref": "#/$defs/a"}"##,
        r##"{"$ref": "#/$defs/b", "description": "beside"}"##,
    ];
    prop::sample::select(leaves.map(json).to_vec()).prop_recursive(4, 24, 3, |inner| {
        let list = prop::collection::vec(inner.clone(), 1..4).prop_map(Json::from);
        prop_oneof![
            (prop::sample::select(vec!["anyOf", "oneOf", "allOf"]), list.clone())
                .prop_map(|(keyword, list)| Json::object([(keyword, list)])),
            list.prop_map(|list| Json::object([("type", "array".into()), ("prefixItems", list)])),
            inner.clone().prop_map(|items| Json::object([("type", "array".into()), ("items", items)])),
            inner
                .clone()
                .prop_map(|others| Json::object([("type", "object".into()), ("additionalProperties", others)])),
            (inner.clone(), inner).prop_map(|(a, b)| {
                Json::object([
                    ("type", "object".into()),
                    ("properties", Json::object([("a", a), ("b", b)])),
                    ("required", json(r#"["a"]"#)),
                ])
            }),
        ]
    })
}

#[test]
fn any_schema_is_advertised_portably_and_its_output_form_only_widens() {
    check(
        600,
        (any_schema(), any_schema(), any_schema(), prop::collection::vec(any_json(), 12)),
        async |(root, a, b, values)| {
            let definitions = Json::object([("a", a), ("b", b)]);
            let mut tool = Tool::new("echo", "").handled_by(async |_, arguments| Output::json(&Json::from(arguments)));
            tool.definitions = Definitions::new(definitions.clone());
            tool.arguments.push(Argument::new("value", root.clone()));
            let wrapped = Json::object([("type", "object".into()), ("properties", Json::object([("value", root)]))]);
            tool.returns =
                Some(Returns { schema: wrapped.clone(), definitions: tool.definitions.clone(), is_advertised: true });
            let client = client(vec![tool]);
            let definition = definition(&client, "echo").await;
            assert_portable(&definition["inputSchema"]);
            assert!(definition["inputSchema"].to_string().len() <= 24_000);

            let mut faithful = wrapped.to_value();
            faithful["$defs"] = definitions.to_value();
            let (faithful, output) = (
                jsonschema::validator_for(&faithful).unwrap(),
                jsonschema::validator_for(&definition["outputSchema"].to_value()).unwrap(),
            );
            // A schema that contains itself without any nesting in between has no meaning to compare with.
            fn is_circular(node: &Json) -> bool {
                node.get("$ref").is_some()
                    || ["anyOf", "oneOf", "allOf"].iter().any(|keyword| node[*keyword].items().iter().any(is_circular))
            }
            for arguments in values.into_iter().map(|value| Json::object([("value", value)])) {
                let result = client.call("echo", &arguments).await.unwrap();
                let has_whole_float = arguments.to_string().contains('.');
                if faithful.is_valid(&arguments.to_value())
                    && !has_whole_float
                    && !definitions.members().any(|(_, each)| is_circular(each))
                {
                    assert_eq!(*result.structured(), arguments, "a valid value passes unchanged: {}", result.text());
                    assert!(
                        output.is_valid(&arguments.to_value()),
                        "{arguments} against {}",
                        definition["outputSchema"]
                    );
                }
            }
        },
    );
}
