//! `catalog`, `check`, `diff` and the plain HTTP face. Vendors' forms meet their SDKs in `tests/real`.

use mcp_runtime::Json;

use crate::program::*;
use crate::support::*;

#[tokio::test]
async fn every_format_is_repeatable_and_needs_no_credential() {
    let folder = Folder::with("formats", &[("shop.yaml", SHOP)]);
    for format in ["mcp", "openai", "openai-strict", "anthropic", "gemini", "capabilities", "markdown", "html"] {
        let line = format!("catalog shop.yaml --format {format} --secret token=UNSET");
        let first = folder.out(&line).await;
        assert!(first.contains("listInvoices") && first == folder.out(&line).await, "{format}");
    }
    assert_has(
        folder.run("catalog shop.yaml --format openai-strict").await.err,
        &["updateOrder is not strict: null must differ"],
    );
    assert_has(
        folder.out("catalog shop.yaml --format html").await,
        &[r#"{"from":0,"to":2,"field":"id","argument":"id"}"#],
    );
}

#[tokio::test]
async fn text_from_a_description_stays_text() {
    let hostile = r#"{/a: {get: {summary: "</script><img src=x> [a](b) | \n#[x] */ \u202e\r/*DATA*/"}}}"#;
    let folder = Folder::with("hostile", &[("api.yaml", &api(hostile))]);
    assert!(!folder.out("catalog api.yaml --format html").await.contains("<img src=x"));
    assert_has(folder.out("catalog api.yaml --format markdown").await, &[r"&lt;img src=x> \[a\](b) \|"]);
    let code = folder.out("generate api.yaml").await;
    assert!(code.contains("/// #[x] */") && !code.contains(['\r', '\u{202e}']), "{code}");
}

#[tokio::test]
async fn check_names_each_problem_and_fails_only_for_errors() {
    let paths = format!(
        "{{/a: {{get: {{}}}}, /b: {{get: {{summary: Same}}}}, /c: {{get: {{summary: same, operationId: {}}}}}, /d: {{get: 5}}}}",
        "x".repeat(60)
    );
    let folder = Folder::with("check", &[("api.yaml", &api(&paths)), ("shop.yaml", SHOP)]).set("TOKEN", "set");
    let ran = folder.run("check api.yaml --format json --header X-Key:${UNSET}").await;
    let rules = Json::from_iter(json(&ran.out)["findings"].items().iter().map(|finding| finding["rule"].clone()));
    assert_eq!(
        rules,
        json(
            r#"["skipped-operation", "missing-credential", "missing-description", "long-name", "duplicate-description"]"#
        )
    );
    assert_eq!(ran.status, 1);
    assert_has(folder.out("check shop.yaml").await, &["security schemes: token", "--secret"]);
    assert_eq!(folder.out("check shop.yaml --secret token=TOKEN").await, "No findings.\n");
}

#[tokio::test]
async fn diff_classes_each_change() {
    let folder = Folder::with("diff", &[("old.yaml", SHOP)]);
    let cases = [
        ("operationId: getOrder", "operationId: fetchOrder", "breaking: getOrder: the tool is gone"),
        (
            "{name: status, in: query,",
            "{name: status, in: query, required: true,",
            "breaking: listOrders: `status` is required now",
        ),
        ("[open, shipped]", "[open]", r#"breaking: listOrders: `status` no longer takes "shipped""#),
        ("minimum: 1", "minimum: 2", "breaking: createOrder: the minimum of `lines[].count` was 1, and is 2"),
        ("sku: {type: string}", "sku: {type: integer}", "breaking: createOrder: the type of `lines[].sku` was string"),
        (r#"[string, "null"]"#, "string", "breaking: updateOrder: the type of `note`"),
        (
            "get: {operationId: listInvoices",
            "post: {operationId: listInvoices",
            "breaking: listInvoices: it was a read, and is a write",
        ),
        (
            "sku: {type: string}",
            "sku: {type: string, format: uuid}",
            "breaking: createOrder: the format of `lines[].sku`",
        ),
        (
            "required: [sku]",
            "required: [sku]\n            additionalProperties: false",
            "breaking: createOrder: `lines[]` no longer has members",
        ),
        ("minimum: 1", "exclusiveMinimum: 0", "No changes."),
        ("List orders.", "Find orders.", "reworded: listOrders: its description"),
        ("[open, shipped]", "[open, shipped, lost]", r#"harmless: listOrders: `status` now takes "lost""#),
        ("count: {type: integer", "count: {type: number", "harmless: createOrder: the type of `lines[].count`"),
        ("maxLength: 200}", "maxLength: 200}\n        gift: {type: boolean}", "harmless: createOrder: `gift` is new"),
        ("[open, shipped]", "[shipped, open]", "No changes."),
    ];
    for (old, new, line) in cases {
        folder.write("new.yaml", SHOP.replace(old, new));
        let ran = folder.run("diff old.yaml new.yaml").await;
        assert_has(&ran.out, &[line]);
        assert_eq!(ran.status, i32::from(line.starts_with("breaking")), "{ran:?}");
    }
}

#[tokio::test]
async fn a_catalogue_of_format_1_opens_also_as_powershell_saves_it() {
    let saved = include_str!("../stored/catalog-1.json");
    let folder = Folder::with(
        "stored",
        &[
            ("shop.yaml", SHOP),
            ("a.json", saved),
            ("later.json", r#"{"format_version": 2}"#),
            ("cut.json", &saved[..99]),
        ],
    );
    folder.write("b.json", Vec::from_iter(format!("\u{feff}{saved}").encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(folder.out("diff a.json b.json").await, "No changes.\n");
    assert_eq!(folder.out("diff b.json shop.yaml").await, "No changes.\n");
    assert_has(
        folder.run("diff a.json shop.yaml --confirm-writes").await.out,
        &["breaking: deleteOrder: it now needs approval"],
    );
    assert_has(folder.run("diff a.json shop.yaml --read-only").await.out, &["deleteOrder: the tool is gone"]);
    folder.refuses("diff later.json a.json", &["format version 2", "upgrade"]).await;
    folder.refuses("diff cut.json a.json", &["not plain JSON"]).await;
}

#[tokio::test]
async fn plain_http_serves_the_same_tools_and_is_itself_a_source() {
    let mock =
        Mock::with(
            |request, _| {
                if request.target.ends_with("/8") { reply(404, &[], "none") } else { ok(r#"{"price": 1.10}"#) }
            },
        )
        .await;
    let shop = mcp_import::Api::parse(SHOP).unwrap();
    let http = Http::serve(
        &server().forward(shop.upstream.base_url(&mock.url).unwrap().confirm_writes(), shop.tools).start().unwrap(),
    )
    .await;
    let get = async |path: &str| HttpReply::of(http.client.get(format!("{}{path}", http.origin))).await;
    assert_eq!(get("/health").await.last()["negotiation_params"]["throttling_factor"].as_f64(), Some(1.0));
    assert_eq!(get("/capabilities").await.last().items().len(), 6);
    let called = HttpReply::of(http.post("/tool/getOrder", r#"{"id": 7}"#, &[])).await;
    assert_eq!(
        (&called.last()["output"], &called.last()["metadata"]["warnings"]),
        (&json(r#"{"price": 1.10}"#), &json("[]"))
    );
    let failures = [
        ("getOrder", r#"{"id": 8}"#, 404),
        ("getOrder", "{}", 400),
        ("getOrder", "[", 400),
        ("nope", "{}", 404),
        ("deleteOrder", r#"{"id": 7}"#, 403),
    ];
    for (tool, body, status) in failures {
        let failed = HttpReply::of(http.post(&format!("/tool/{tool}"), body, &[])).await;
        assert_eq!((failed.status, failed.last()["error"].as_str().is_some()), (status, true), "{tool} {body}");
    }
    assert_eq!(
        HttpReply::of(http.post("/tool/getOrder", "{}", &[("origin", "https://evil.example")])).await.status,
        403
    );

    let (folder, source) = (Folder::with("reverse", &[]), format!("{}/capabilities", http.origin));
    assert_eq!(folder.out(&format!("call {source} getOrder id=7 --read-only")).await, "{\"price\":1.10}\n");
    assert_eq!(folder.out(&format!("call --mcp {}/mcp getOrder id=7", http.origin)).await, "{\"price\":1.10}\n");
}

#[tokio::test]
async fn a_pin_that_is_dropped_is_a_breaking_change() {
    let manifest = |pin: &str| format!("[api.a]\nbase_url = 'https://a.example'\n[api.a.tool.read]\nget = '/x'\n{pin}");
    let pinned = manifest("args.tenant = { header = 'X-Tenant', value = 'north' }");
    let ran =
        Folder::with("pins", &[("old.toml", &pinned), ("new.toml", &manifest(""))]).run("diff old.toml new.toml").await;
    assert_has(ran.out, &["breaking: read: `tenant` was sent as pinned header `X-Tenant`"]);
    assert_eq!(ran.status, 1);
}
