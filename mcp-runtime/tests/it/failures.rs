//! Upstreams that fail, and what is and is not sent again.

use std::collections::HashSet;
use std::io::Write;
use std::time::Duration;

use mcp_runtime::{Upstream, mcp_tool, tools};

use crate::support::*;

#[mcp_tool(get = "/things")]
async fn read(n: Option<u32>);

#[mcp_tool(post = "/things")]
async fn write(#[arg(query)] n: Option<u32>);

#[mcp_tool(post = "/things", idempotency_key)]
async fn keyed();

#[tokio::test]
async fn a_write_with_a_key_is_retried_with_the_same_key() {
    let mock = Mock::playing(vec![Reply::HangUp(Vec::new()), reply(503, &[], ""), ok("{}")]).await;
    let client = mock.client(tools![keyed]);
    assert!(!call(&client, "keyed", "{}").await.is_error() && !call(&client, "keyed", "{}").await.is_error());
    let keys: Vec<String> =
        mock.received().iter().map(|request| request.header("idempotency-key").unwrap().into()).collect();
    assert!(keys.len() == 4 && keys[0] == keys[1] && keys[1] == keys[2] && keys[2] != keys[3], "{keys:?}");
}

#[tokio::test]
async fn the_message_tells_whose_fault_it_is() {
    let cases: [(u16, &[_], _); 5] = [
        (422, &[], "Correct the arguments"),
        (401, &[], "this server's credential"),
        (403, &[("retry-after", "60")], "busy"),
        (404, &[], "base URL or the route"),
        (500, &[], "upstream's fault"),
    ];
    for (status, headers, advice) in cases {
        let upstream =
            Mock::playing(vec![reply(status, headers, "why")]).await.upstream().header("X-Key", "k").unwrap();
        assert_fails(
            &call(&forwarding(upstream, tools![read]), "read", "{}").await,
            &[&status.to_string(), "GET /things", "why", advice],
        );
    }
}

#[tokio::test]
async fn a_bomb_and_an_endless_stream_end_at_their_limits() {
    let mut bomb = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    bomb.write_all(&vec![b' '; 4 << 20]).unwrap();
    let endless = b"HTTP/1.1 200 X\r\ncontent-type: text/event-stream\r\n\r\ndata: 1\n\n".to_vec();
    let mock =
        Mock::playing(vec![reply(200, &[("content-encoding", "gzip")], bomb.finish().unwrap()), Reply::Stall(endless)])
            .await;
    let limited = server().limits(|limits| (limits.reply_bytes, limits.timeout) = (100_000, Duration::from_secs(3)));
    let client = limited.forward(mock.upstream(), tools![read]).start().unwrap().client();
    assert_fails(&call(&client, "read", "{}").await, &["limit of 100000 bytes"]);
    assert_fails(&call(&client, "read", "{}").await, &["timed out"]);
    drop(mock.abandoned.acquire().await);
    assert_eq!(mock.count(), 2);
}

#[tokio::test]
async fn an_upstream_that_is_down_or_stalls_does_not_hold_up_another() {
    let (stalling, healthy) = (Mock::playing(vec![Reply::Stall(Vec::new())]).await, Mock::answering("{}").await);
    // Bound, so that nothing else has the port, but not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let down = Upstream::new(&format!("http://{}", closed.local_addr().unwrap())).unwrap();
    let all =
        server().forward(stalling.upstream().concurrency(1), tools![keyed]).forward(healthy.upstream(), tools![read]);
    let mut wire = Wire::open(&all.forward(down, tools![write]).start().unwrap(), MODERN, "{}").await;
    let stalled = wire.send_call("keyed", "{}");
    while stalling.count() == 0 {
        tokio::task::yield_now().await;
    }
    assert_has(text(&wire.call("keyed", "{}").await), &["1 calls at once", "Try again in 1 s"]);
    assert_has(text(&wire.call("write", "{}").await), &["cannot reach", "Nothing was sent"]);
    assert_eq!(text(&wire.call("read", "{}").await), "{}");
    wire.cancel(stalled);
    drop(stalling.abandoned.acquire().await);
}

#[tokio::test]
async fn a_redirect_to_a_listed_host_goes_without_credentials() {
    let other = Mock::answering(r#"{"a": 1}"#).await;
    let home = Mock::playing(vec![reply(307, &[("location", &format!("{}/there", other.url))], "")]).await;
    let upstream = home.upstream().header("X-Api-Key", "a-long-enough-key").unwrap().allow_host(&other.url[7..]);
    assert_gives(&call(&forwarding(upstream, tools![read]), "read", "{}").await, r#"{"a": 1}"#);
    assert_eq!((other.last().header("x-api-key"), other.last().header("referer")), (None, None));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_ten_thousand_calls_through_faults_each_is_answered_once_and_no_write_is_sent_twice() {
    const CALLS: u64 = 10_000;
    let mock = Mock::with(|request, earlier| match earlier.wrapping_mul(2_654_435_761) % 101 {
        0..5 => Reply::HangUp(Vec::new()),
        5..8 => Reply::HangUp(b"HTTP/1.1 200 X\r\ncontent-length: 50\r\n\r\n{\"n\":".to_vec()),
        8..14 => reply(503, &[], ""),
        14 => Reply::Stall(Vec::new()),
        _ => ok(&format!(r#"{{"n": {}}}"#, request.query("n").unwrap())),
    });
    let mock = mock.await;
    let limited = server().limits(|limits| limits.timeout = Duration::from_secs(3));
    let mut wire = Wire::silent(&limited.forward(mock.upstream(), tools![read, write]).start().unwrap(), LEGACY);
    let send = |wire: &mut Wire, n: u64| wire.send_call(["read", "write"][n as usize % 2], &format!(r#"{{"n": {n}}}"#));
    (1..=200).for_each(|n| _ = send(&mut wire, n));
    let (mut answered, mut succeeded) = (HashSet::new(), 0);
    while let Some(reply) = wire.try_read().await {
        assert!(answered.insert(reply["id"].to_string()), "a second answer: {reply}");
        if !reply["result"]["isError"].is_true() {
            assert_eq!(reply["result"]["structuredContent"]["n"], reply["id"]);
            succeeded += 1;
        }
        match answered.len() as u64 + 200 {
            next @ ..=CALLS => _ = send(&mut wire, next),
            _ => wire.close(),
        }
    }
    let writes: Vec<String> =
        mock.received().iter().filter(|request| request.method == "POST").map(Received::line).collect();
    assert_eq!((answered.len() as u64, HashSet::<_>::from_iter(&writes).len()), (CALLS, writes.len()));
    assert!((5000..9500).contains(&succeeded) && mock.count() > 10_000, "{succeeded} succeeded");
}

#[mcp_tool(get = "/things/{id}")]
async fn read_one(id: String);

#[tokio::test]
async fn a_wrong_id_and_an_overlong_one_are_the_models_to_correct() {
    let mock = Mock::playing(vec![reply(404, &[], "")]).await;
    assert_fails(&call(&mock.client(tools![read_one]), "read_one", r#"{"id": "a"}"#).await, &["ids and names"]);
    let long = format!(r#"{{"id": "{}"}}"#, "a".repeat(70_000));
    assert_fails(&call(&mock.client(tools![read_one]), "read_one", &long).await, &["limit of 64000 bytes"]);
    assert_eq!(mock.count(), 1);
}
