//! The command line, and its messages for the usual mistakes.

use crate::program::*;
use crate::support::*;

fn shop(name: &str) -> Folder {
    Folder::with(name, &[("shop.yaml", SHOP)]).set("TOKEN", "a-token-of-the-shop")
}

#[tokio::test]
async fn the_demo_shows_a_forwarded_call_and_ends() {
    assert_has(
        shop("demo").out("demo").await,
        &["server/discover", "get_order", r#""customer":"Grace""#, "Did you mean `grams`"],
    );
}

#[tokio::test]
async fn tools_are_chosen_by_name_tag_method_or_effect_and_the_others_cannot_be_called() {
    let folder = shop("choosing");
    let cases = [
        ("--include list*", "listOrders listInvoices"),
        ("--tag billing --prefix x_", "x_listInvoices"),
        ("--method patch,delete --exclude updateOrder", "deleteOrder"),
        ("--read-only --tag orders", "listOrders getOrder"),
    ];
    for (flags, names) in cases {
        let table = folder.out(&format!("list shop.yaml {flags}")).await;
        assert_eq!(Vec::from_iter(table.lines().skip(1).filter_map(|row| row.split(' ').next())).join(" "), names);
    }
    folder.refuses("call shop.yaml deleteOrder id=1 --read-only --dry-run", &["Unknown tool"]).await;
    let many: Vec<String> = (0..130).map(|n| format!("/t{n}: {{get: {{}}}}")).collect();
    folder.write("many.yaml", api(&format!("{{{}}}", many.join(", "))));
    assert_has(folder.run("list many.yaml").await.err, &["131 tools", "--search", "--include"]);
}

#[tokio::test]
async fn a_call_prints_its_result_and_its_status_tells_how_it_went() {
    let (folder, mock) =
        (shop("calling"), Mock::playing(vec![ok("[1.10]"), reply(404, &[], "a-token-of-the-shop")]).await);
    let call = format!("call shop.yaml --base-url {} --secret token=TOKEN", mock.url);
    let shown = folder.out(&format!("{call} listOrders ids=1 ids=2 --dry-run")).await;
    assert_has(shown, &[&format!("GET {}/v1/orders?ids%5B%5D=1&ids%5B%5D=2\n", mock.url), "authorization: Bearer ***"]);
    assert_eq!(mock.count(), 0);

    assert_eq!(folder.out(&format!(r#"{call} listOrders --json {{"status":"open"}}"#)).await, "{\"result\":[1.10]}\n");
    assert_eq!(mock.last().header("authorization"), Some("Bearer a-token-of-the-shop"));
    let failed = folder.run(&format!("{call} getOrder id=7 --trace")).await;
    assert_eq!((failed.status, failed.out.as_str(), failed.err.contains("a-token")), (1, "", false));
    assert_has(failed.err, &["==> GET", "<== 404"]);
    assert_eq!(folder.run(&format!("{call} deleteOrder id=7 --confirm-writes")).await.status, 1);
    assert_eq!(mock.count(), 2);
}

#[tokio::test]
async fn each_usual_mistake_is_named_with_its_remedy() {
    let (folder, page) =
        (shop("mistakes"), Mock::playing(vec![reply(200, &[], "<!DOCTYPE html>"), reply(404, &[], "")]).await);
    folder.write("notes.txt", "Shopping list");
    let cases: [(&str, &[&str]); 13] = [
        ("list shp.yaml", &["shp.yaml", "no such file"]),
        ("list notes.txt", &["not an API description"]),
        (&format!("list {}/docs", page.url), &["web page", "/openapi.json"]),
        (&format!("list {}/gone", page.url), &["404", "Check the URL"]),
        ("list shop.yaml --readonly", &["--read-only"]),
        ("list shop.yaml --tag order", &["Did you mean `orders`"]),
        ("call shop.yaml getOrdr", &["Did you mean `getOrder`"]),
        ("serve shop.yaml --secret token=MISSING", &["MISSING is not set"]),
        ("serve shop.yaml --secret tokn=TOKEN", &["Did you mean `token`"]),
        ("serve shop.yaml --base-url shop.example", &["https://"]),
        (&format!("serve shop.yaml --http {}", &page.url[7..]), &["in use", "another port"]),
        ("serve shop.yaml --http 0.0.0.0:0", &["--no-auth", "--token"]),
        ("serve shop.yaml --limit mesage_bytes=1", &["`message_bytes`"]),
    ];
    for (line, words) in cases {
        folder.refuses(line, words).await;
    }
    for flag in ["--secret token=", "--token ci=", "--sealing-key "] {
        let message = folder
            .refuses(&format!("serve shop.yaml {flag}ghp_pasted0123456789abcdef"), &["name of an environment variable"])
            .await;
        assert!(!message.contains("pasted"), "{message}");
    }
}

#[tokio::test]
async fn a_clients_entry_works_from_any_folder_and_has_no_secret() {
    let folder = shop("config");
    let entry = &folder.json("config shop.yaml --secret token=TOKEN --header X-Api-Key:~in-the-clear").await["mcpServers"]
        ["shop"];
    assert_eq!(entry["args"].items()[1], folder.path.join("shop.yaml").to_str().into());
    assert_eq!(entry["env"], json(r#"{"TOKEN": "${TOKEN}", "SHOP_X_API_KEY": "${SHOP_X_API_KEY}"}"#));
    assert!(!entry.to_string().contains("in-the-clear"));
    assert_has(folder.out("config shop.yaml --client vscode").await, &[r#""servers""#]);
    let codex: toml::Table = folder.out("config shop.yaml --client codex").await.parse().unwrap();
    assert_eq!(codex["mcp_servers"]["shop"]["args"][0].as_str(), Some("serve"));
    assert_has(folder.out("completions bash").await, &["--base-url"]);
}
