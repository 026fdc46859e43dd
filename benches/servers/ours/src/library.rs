//! Calls a tool through the in-process client, one call after another.

use std::error::Error;
use std::time::{Duration, Instant};

use mcp_runtime::{Client, Json};

/// `words` are the tool, its arguments and the seconds. Prints the microseconds of one call, and then its result.
pub async fn time(client: Client, words: &[String]) -> Result<(), Box<dyn Error>> {
    let [tool, arguments, seconds] = words else { return Err("three arguments are needed".into()) };
    let (arguments, duration): (Json, _) = (arguments.parse()?, Duration::from_secs(seconds.parse()?));
    let first = client.call(tool, &arguments).await?;
    let (start, mut calls) = (Instant::now(), 0.0);
    while start.elapsed() < duration {
        if client.call(tool, &arguments).await?.is_error() {
            return Err("a call has failed".into());
        }
        calls += 1.0;
    }
    println!("{}\n{}", start.elapsed().as_secs_f64() * 1e6 / calls, first.structured());
    Ok(())
}
