use crate::program::*;
use crate::support::*;

const HEAD: &str = "[api.shop]\nopenapi = 'shop.yaml'\n";

#[tokio::test]
async fn a_mistake_is_reported_with_its_line_and_the_nearest_name() {
    let cases = [
        ("base_ur = 'x'", "m.toml:3", "`base_url`"),
        ("base_url = '${UNSET}'", "m.toml:3", "UNSET is not set"),
        ("\nauth = { bearer = '${UNSET}' }", "m.toml:4", "UNSET is not set"),
        ("auth = { bearer = '$TOKEN' }", "m.toml:3", "with braces"),
        ("auth = { baerer = 'x' }", "m.toml:3", "`bearer`"),
        ("auth.oauth = { token_url = '/token', client_id = 'a' }", "m.toml:3", "`token_url` is no URL"),
        ("[api.shop.tool.getOrdr]\ndescription = 'x'", "m.toml:3", "`getOrder`"),
        ("[api.shop.tool.getOrder]\nfeilds = []", "m.toml:4", "`fields`"),
        ("[api.shop.tool.getOrder]\nargs.idd.value = 1", "m.toml:4", "`id`"),
        ("[api.shop.tool.getOrder]\nargs.id.hide = true", "m.toml:3", "pin it"),
        ("tool.a = { get = '/x/:id' }", "m.toml:3", "`{name}`"),
        ("tool.a = { get = '/x', concurrency = 0 }", "m.toml:3", "at least 1"),
        ("tool.a = { get = '/x', args.n = { type = 'integer', default = 'many' } }", "m.toml:3", "does not fit"),
        ("[server]\nrequire_scopes.biling = ['pay']", "m.toml:3", "`billing`"),
        ("headers.Authorization = 'Bearer $TOKEN'", "m.toml:3", "with braces"),
        ("tool.a = { get = '/x/{tenant}', args.tenent.value = 'north' }", "m.toml:3", "`tenant`"),
        ("tool.a = { get = '/x', args.a = { query = 'b', value = 1 }, args.c.query = 'b' }", "m.toml:3", "pinned `a`"),
        ("proxy = 'socks5://127.0.0.1:1'", "HTTP proxy", "SOCKS"),
        ("prefix = ", "m.toml:3", "not valid TOML"),
    ];
    for (rest, place, remedy) in cases {
        let folder = Folder::with("manifest-mistakes", &[("shop.yaml", SHOP), ("m.toml", &format!("{HEAD}{rest}"))]);
        folder.refuses("serve m.toml", &[place, remedy]).await;
    }
}

#[tokio::test]
async fn an_imported_tool_is_renamed_redescribed_and_its_arguments_pinned_or_hidden() {
    let adjustments = "
base_url = 'https://shop.example/bot${BOT_TOKEN}'
[api.shop.tool.listOrders]
name = 'open_orders'
description = 'What is open.'
args.status.value = 'open'
args.ids.hide = true
[api.shop.tool.createOrder]
args.note.rename = 'remark'
args.shop = { body = 'shop', type = 'integer', value = '${SHOP}' }";
    let folder =
        Folder::with("adjusting", &[("conf/shop.yaml", SHOP), ("conf/m.toml", &format!("{HEAD}{adjustments}"))]);
    let folder = folder.set("SHOP", "5").set("BOT_TOKEN", "in-the-path-0001");
    let tool = &folder.json("catalog conf/m.toml").await["tools"].items()[0].clone();
    assert_eq!((&tool["name"], &tool["description"]), (&"open_orders".into(), &"What is open.".into()));
    assert_eq!(Vec::from_iter(tool["inputSchema"]["properties"].members().map(|(name, _)| name)), ["_fields"]);
    assert_has(folder.out("call conf/m.toml open_orders --dry-run").await, &["/bot***/orders?status=open\n"]);
    assert_has(
        folder.out("call conf/m.toml createOrder remark=a lines=[] --dry-run").await,
        &[r#"{"note":"a","lines":[],"shop":5}"#],
    );
    assert!(!folder.out("generate conf/m.toml").await.contains("in-the-path"));
}

#[tokio::test]
async fn the_committed_schema_is_current() {
    let printed = Folder::with("schema", &[]).json("schema").await;
    assert!(
        printed == json(include_str!("../../docs/manifest.schema.json")),
        "run: rest2mcp schema > docs/manifest.schema.json"
    );
}
