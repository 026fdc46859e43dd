//! Descriptions with flaws, from the network, and as people save them.

use mcp_import::Api;

use crate::program::*;
use crate::support::*;

#[tokio::test]
async fn only_the_operation_without_a_sensible_reading_is_skipped() {
    let paths = "{/a: {get: {parameters: [{$ref: '#/nowhere'}]}}, '/b/{id}': {get: {operationId: b}}}";
    let ran = Folder::with("skipping", &[("api.yaml", &api(paths))]).run("list api.yaml").await;
    assert_has(ran.err, &["api.yaml#/paths/~1a/get", "GET /a is skipped", "#/nowhere", "`{id}` is not declared"]);
    assert_eq!((ran.status, ran.out.lines().count()), (0, 2));
}

#[tokio::test]
async fn odd_operations_send_what_their_authors_meant() {
    let body = |schema: &str| {
        format!(
            "{{/x: {{post: {{operationId: op, requestBody: {{content: {{application/json: {{schema: {schema}}}}}}}}}}}}}"
        )
    };
    let parameter =
        |parameter: &str| format!("{{/x: {{get: {{operationId: op, security: [], parameters: [{parameter}]}}}}}}");
    let cases = [
        ("{'/x/{id:[0-9]{3}}/y': {get: {operationId: op}}}".into(), "id=123", "/x/123/y\n"),
        (
            body("{discriminator: {propertyName: kind}, properties: {kind: {type: string}}}"),
            "kind=cat lives=9",
            r#""lives":"9""#,
        ),
        (body("{required: [b], properties: {a: {type: string}}}"), "b=1", r#"{"b":"1"}"#),
        (
            parameter("{name: Accept, in: header, schema: {enum: [application/vnd.v3+json]}}"),
            "--json={}",
            "accept: application/vnd.v3+json",
        ),
        (parameter("{name: key, in: query}"), "key=colour", "?key=colour"),
    ];
    for (paths, arguments, sent) in cases {
        let schemes = "components: {securitySchemes: {key: {type: apiKey, in: query, name: key}}}";
        let folder = Folder::with("odd", &[("api.yaml", &(api(&paths) + schemes))]);
        assert_has(folder.out(&format!("call api.yaml op {arguments} --dry-run")).await, &[sent]);
    }
    let deleting =
        Api::parse(&api("{'/u/{id}': {delete: {parameters: [{name: id, in: path, schema: {default: 1}}]}}}")).unwrap();
    assert!(deleting.tools[0].arguments[0].is_needed());
    let acting =
        Api::parse(&api(&parameter("{name: Action, in: query, required: true, schema: {enum: [DeleteQueue]}}")))
            .unwrap();
    assert_eq!(acting.tools[0].effect(), "destructive");
}

#[tokio::test]
async fn bombs_are_refused_or_bounded() {
    let aliases: String =
        (1..30).map(|n| format!("x-{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "))).collect();
    assert_has(Api::parse(&format!("x-0: &a0 [a]\n{aliases}{}", api("{}"))).unwrap_err(), &["alias"]);
    assert_has(Api::parse(&"[".repeat(100_000)).unwrap_err(), &["JSON"]);

    let level = |n: usize| {
        (0..9)
            .map(|member| format!("m{member}: {{$ref: '#/components/schemas/S{}'}}", (n + 1) % 30))
            .collect::<Vec<_>>()
    };
    let schemas: Vec<String> =
        (0..30).map(|n| format!("S{n}: {{type: object, properties: {{{}}}}}", level(n).join(", "))).collect();
    let paths = "{/x: {post: {operationId: op, requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/S0'}}}}}}}";
    let folder = Folder::with(
        "bombs",
        &[("api.yaml", &format!("{}components: {{schemas: {{{}}}}}", api(paths), schemas.join(", ")))],
    );
    assert!(folder.json("catalog api.yaml").await["tools"].items()[0].to_string().len() < 25_000);
    let deep = format!("{}{{}}{}", r#"{"m3":"#.repeat(40), "}".repeat(40));
    assert_has(folder.out(&format!("call api.yaml op --json {deep} --dry-run")).await, &[&deep]);
    folder.refuses("list api.yaml --limit description_bytes=1000", &["limit of 1000 bytes"]).await;
}

#[tokio::test]
async fn a_description_from_a_url_has_its_own_credential_and_reaches_nothing_else() {
    let elsewhere = Mock::answering("{}").await;
    let references = [format!("{}/p.yaml", elsewhere.url), "file:///p.yaml".into(), "p.yaml".into()];
    let paths = references
        .iter()
        .enumerate()
        .map(|(n, reference)| format!("/t{n}: {{$ref: '{reference}'}}"))
        .collect::<Vec<_>>();
    let root = format!("openapi: 3.0.0\nservers: [{{url: ../api}}]\npaths: {{{}}}", paths.join(", "));
    let mock = Mock::with(move |request, _| match (request.target.as_str(), request.header("x-key")) {
        ("/docs/api.yaml", Some("for-the-source")) => reply(200, &[], &root),
        ("/docs/p.yaml", Some("for-the-source")) => reply(200, &[], "get: {operationId: op}"),
        ("/api/t2", None) => ok("[]"),
        _ => reply(401, &[], ""),
    });
    let (source, folder) =
        (format!("{}/docs/api.yaml", mock.await.url), Folder::with("url", &[]).set("KEY", "for-the-source"));
    folder.refuses(&format!("list {source}"), &["401", "--source-header"]).await;
    assert_eq!(folder.out(&format!("call {source} op --source-header X-Key:${{KEY}}")).await, "{\"result\":[]}\n");
    assert_has(
        folder.run(&format!("check {source} --source-header X-Key:${{KEY}}")).await.out,
        &["--allow-host", "may not read local files"],
    );
    assert_eq!(elsewhere.count(), 0);
}

const COLLECTION: &str = r#"{"info": {"name": "Shop"}, "variable": [{"key": "base", "value": "https://shop.example"}], "item": [
  {"name": "Orders", "item": [
    {"name": "Find", "request": {"method": "GET ", "url": "{{base}}/orders/:id?key=colour&api_key=saved0token0of0the0author#top",
      "header": [{"key": "Accept", "value": "application/vnd.shop+json"}]}},
    {"name": "Change", "request": {"method": "PATCH", "url": "{{base}}/orders/42",
      "body": {"mode": "raw", "raw": "{\"note\": \"late\", \"password\": \"hunter2\", \"rows\": [{\"a\": 1}, {\"a\": \"x\"}]}"}}},
    {"name": "Soap", "request": {"method": "POST", "url": "{{base}}/soap", "body": {"mode": "raw",
      "options": {"raw": {"language": "xml"}}, "raw": "<GetOrder><Password>hunter2</Password><Id>7</Id></GetOrder>"}}}]}]}"#;

#[tokio::test]
async fn a_collections_saved_values_are_examples_and_never_sent() {
    let folder = Folder::with("postman", &[("shop.json", COLLECTION)]);
    let catalog = folder.out("catalog shop.json").await;
    assert_has(&catalog, &["Example: late", "<GetOrder><Password>…</Password><Id>…</Id>", "always acts on /orders/42"]);
    assert!(!catalog.contains("hunter2") && !catalog.contains("saved0token"));
    let shown = folder.out("call shop.json find id=1 key=size --dry-run").await;
    assert_eq!(shown, "GET https://shop.example/orders/1?key=size\naccept: application/vnd.shop+json\n");
    let body = r#"{"note":null,"rows":[{"a":1},{"a":"x"}]}"#;
    assert_has(folder.out(&format!("call shop.json change --json {body} --dry-run")).await, &[body]);
    assert_has(folder.run("call shop.json soap --dry-run").await.err, &["`body` is required"]);
}

#[tokio::test]
async fn files_as_people_save_them_give_the_same_tools() {
    let manifest = "[api.shop]\nbase_url = 'https://shop.example'\n[api.shop.tool.a]\nget = '/a'\ndescription = '''Zoë\nlists'''\n";
    let folder = Folder::with("saved", &[]);
    for (name, clean, comment) in
        [("a.yaml", SHOP, "# note\n"), ("a.json", COLLECTION, "// note\n"), ("a.toml", manifest, "# note\n")]
    {
        folder.write(name, clean);
        let expected = folder.out(&format!("catalog {name}")).await;
        let marked = format!("\u{feff}{comment}{}", clean.replace('\n', "\r\n"));
        let wide = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        for saved in [marked.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
            folder.write(&format!("mes données #1/{name}"), saved);
            assert_eq!(folder.out(&format!("catalog mes~données~#1/{name}")).await, expected);
        }
        folder.write(name, [clean.as_bytes(), b"\n\xe9"].concat());
        folder.refuses(&format!("list {name}"), &["not UTF-8", "line"]).await;
    }
}

#[tokio::test]
async fn a_schema_that_leads_to_itself_through_any_keyword_ends() {
    for keyword in ["then", "else", "if", "not", "contains", "propertyNames", "additionalProperties", "items"] {
        let paths = "{/x: {post: {operationId: op, requestBody: {content: {application/json: {schema: {properties: {a: {$ref: '#/x-a'}}}}}}}}}";
        let document =
            api(paths) + &format!("x-a: {{if: {{}}, {keyword}: {{$ref: '#/x-a'}}}}").replace("if: {}, if:", "if:");
        let ran = Folder::with("cycles", &[("api.yaml", &document)]).run("call api.yaml op a=1 --dry-run").await;
        assert!(matches!(ran.status, 0 | 1), "{keyword}: {ran:?}");
    }
}

#[test]
fn several_body_parameters_keep_their_descriptions() {
    let parameters = "{name: title, in: body, type: string, description: The title.}, \
        {name: count, in: body, type: integer, description: How many.}";
    let api = Api::parse(&format!("swagger: '2.0'\npaths: {{/x: {{post: {{parameters: [{parameters}]}}}}}}")).unwrap();
    assert_has(api.tools[0].definition(), &["The title.", "How many."]);
}
