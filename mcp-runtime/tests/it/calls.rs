//! Concurrency, progress, cancellation, deadlines and panics.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use mcp_runtime::{Context, LogLevel, Service, mcp_tool, mcp_tools};
use tokio::sync::Semaphore;

use crate::support::*;

const CROWD: usize = 20;

struct Worker {
    started: Semaphore,
    stopped: Semaphore,
    crowd: Barrier,
}

#[mcp_tools]
impl Worker {
    #[mcp_tool]
    fn block(&self, context: &Context, #[arg(default = true)] really: bool) -> &'static str {
        if really {
            self.started.add_permits(1);
            while !context.is_cancelled() {
                std::thread::sleep(Duration::from_millis(1));
            }
            self.stopped.add_permits(1);
        }
        "free"
    }

    #[mcp_tool(timeout = "50ms")]
    fn overrun(&self, context: &Context) {
        self.block(context, true);
    }

    #[mcp_tool]
    fn meet(&self) {
        self.crowd.wait();
    }

    #[mcp_tool(read_only)]
    async fn sleep(seconds: u64) {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
    }

    #[mcp_tool]
    async fn steps(context: Context) {
        context.log(LogLevel::Debug, "starting");
        for done in [1.0, 1.0, 3.0] {
            context.progress(done, 3.0, "step");
            tokio::task::yield_now().await;
        }
    }

    #[mcp_tool]
    fn crash() {
        panic!("in a thread");
    }

    #[mcp_tool]
    async fn crash_later() {
        tokio::task::yield_now().await;
        panic!("in a {}", "future");
    }
}

fn start() -> (Service, Arc<Worker>) {
    let worker =
        Arc::new(Worker { started: Semaphore::new(0), stopped: Semaphore::new(0), crowd: Barrier::new(CROWD) });
    (server().tools(Worker::mcp_tools(Arc::clone(&worker))).start().unwrap(), worker)
}

/// The runtime has one thread here, so a function that ran on it would stall everything.
#[tokio::test]
async fn a_function_that_is_mostly_quick_and_then_blocks_stalls_nothing_and_can_be_cancelled() {
    for revision in [MODERN, LEGACY] {
        let (service, worker) = start();
        let mut wire = Wire::open(&service, revision, "{}").await;
        for _ in 0..50 {
            wire.call("block", r#"{"really": false}"#).await;
        }
        let blocked = wire.send_call("block", "{}");
        assert_eq!(text(&wire.call("block", r#"{"really": false}"#).await), "free");
        worker.started.acquire().await.unwrap().forget();
        wire.cancel(blocked);
        worker.stopped.acquire().await.unwrap().forget();
        wire.close();
        assert_eq!(wire.try_read().await, None, "a cancelled call gets no answer");
    }
}

#[tokio::test]
async fn blocking_functions_that_arrive_together_run_together() {
    let mut wire = Wire::open(&start().0, MODERN, "{}").await;
    (0..CROWD).for_each(|_| _ = wire.send_call("meet", "{}"));
    for _ in 0..CROWD {
        assert_eq!(text(&wire.read().await["result"]), "Done.");
    }
}

#[tokio::test]
async fn a_blocking_function_meets_its_deadline_and_is_told() {
    let (service, worker) = start();
    assert_fails(&call(&service.client(), "overrun", "{}").await, &["timed out after 50ms", "outcome is unknown"]);
    worker.stopped.acquire().await.unwrap().forget();
}

#[tokio::test(start_paused = true)]
async fn a_quiet_call_sends_keep_alives_until_the_default_deadline() {
    let client = start().0.client();
    let result = call(&client, "sleep", r#"{"seconds": 35}"#).await;
    assert_eq!((result.text().as_str(), result.notifications.len()), ("Done.", 3));
    assert_fails(&call(&client, "sleep", r#"{"seconds": 61}"#).await, &["timed out after 1m", "Try again"]);
}

#[tokio::test]
async fn progress_always_grows_and_precedes_the_result() {
    let service = start().0;
    let result = call(&service.client(), "steps", "{}").await;
    let sent: Vec<String> = result.notifications.iter().map(|each| each["params"].to_string()).collect();
    let progress = |done| format!(r#"{{"progressToken":1,"progress":{done},"total":3,"message":"step"}}"#);
    assert_eq!(sent, [r#"{"level":"debug","data":"starting"}"#.into(), progress(1.0), progress(1.001), progress(3.0)]);
    for revision in [MODERN, LEGACY] {
        let mut wire = Wire::open(&service, revision, "{}").await;
        assert_eq!(text(&wire.call("steps", "{}").await), "Done.", "nothing comes that was not asked for");
    }
}

#[tokio::test]
async fn a_panic_is_a_tool_error_and_the_server_lives() {
    let client = start().0.client();
    assert_fails(&call(&client, "crash", "{}").await, &["`crash` panicked: in a thread"]);
    assert_fails(&call(&client, "crash_later", "{}").await, &["panicked: in a future"]);
    assert_eq!(call(&client, "block", r#"{"really": false}"#).await.text(), "free");
}

#[tokio::test]
async fn answers_in_flight_are_written_after_the_end_of_input() {
    let mut wire = Wire::silent(&start().0, LEGACY);
    wire.send_call("sleep", r#"{"seconds": 1}"#);
    wire.close();
    assert_eq!(text(&wire.read().await["result"]), "Done.");
    assert_eq!(wire.try_read().await, None);
}

#[tokio::test]
async fn a_closed_connection_cancels_only_in_the_stateless_era() {
    let (service, worker) = start();
    let http = Http::serve(&service).await;
    let abandon = async |request: reqwest::RequestBuilder| {
        tokio::select! {
            _ = request.send() => panic!("the call should block"),
            started = worker.started.acquire() => started.unwrap().forget(),
        }
    };
    abandon(http.modern_request("/mcp", "{}", "tools/call", r#"{"name": "block"}"#, &[])).await;
    worker.stopped.acquire().await.unwrap().forget();

    let session = http.initialize(LEGACY, "{}").await;
    abandon(http.post(
        "/mcp",
        &message(LEGACY, "{}", 7, "tools/call", r#"{"name": "block"}"#),
        &[("mcp-session-id", &session)],
    ))
    .await;
    let cancellation = r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}"#;
    http.send(cancellation, &[("mcp-session-id", &http.initialize(LEGACY, "{}").await)]).await;
    assert_eq!(worker.stopped.available_permits(), 0, "neither the lost connection nor another session cancels");
    assert_eq!(http.send(cancellation, &[("mcp-session-id", &session)]).await.status, 202);
    worker.stopped.acquire().await.unwrap().forget();
}

#[mcp_tool(timeout = "20ms")]
async fn delegate(#[arg(state)] stopped: &Arc<Semaphore>, context: Context) {
    let stopped = Arc::clone(stopped);
    tokio::spawn(async move {
        context.cancelled().await;
        stopped.add_permits(1);
    });
    std::future::pending().await
}

#[tokio::test]
async fn work_that_a_call_has_spawned_hears_of_its_end() {
    let stopped = Arc::new(Semaphore::new(0));
    let service = server().state(Arc::clone(&stopped)).tools(mcp_runtime::tools![delegate]).start().unwrap();
    assert_fails(&call(&service.client(), "delegate", "{}").await, &["timed out"]);
    drop(stopped.acquire().await);
}
