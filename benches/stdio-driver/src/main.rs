//! Keeps calls in flight on a stdio server, whose pipes are this program's standard output and input.
//!
//! Arguments: the request with the id `1000000000`, the length of a right reply, the calls in flight, the seconds.
//! Reports on standard error, in the form of `load.lua`.

use std::error::Error;
use std::io::{BufRead, BufReader, Write, stdin, stdout};
use std::time::{Duration, Instant};

/// Every id has as many digits, so right replies differ in length only by a few digits of timing.
const FIRST_ID: usize = 1_000_000_000;

fn id_of(reply: &str) -> Option<usize> {
    let key = reply.match_indices(':').find(|(at, _)| reply[..*at].ends_with("\"id\""))?.0;
    reply.get(key + 1..key + 11)?.parse().ok()
}

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [request, length, in_flight, seconds] = &words[..] else { return Err("four arguments are needed".into()) };
    let (head, tail) = request.split_once(&FIRST_ID.to_string()).ok_or("the request has another id")?;
    let (length, in_flight): (usize, usize) = (length.parse()?, in_flight.parse()?);
    let duration = Duration::from_secs(seconds.parse()?);

    let (mut replies, mut requests) = (BufReader::with_capacity(1 << 16, stdin().lock()), stdout().lock());
    let (mut sent_at, mut latencies, mut errors) = (Vec::new(), Vec::new(), 0);
    let (mut batch, mut reply) = (Vec::new(), String::new());
    let start = Instant::now();
    while start.elapsed() < duration || latencies.len() < sent_at.len() {
        let now = Instant::now();
        while now - start < duration && sent_at.len() - latencies.len() < in_flight {
            writeln!(batch, "{head}{}{tail}", FIRST_ID + sent_at.len())?;
            sent_at.push(now);
        }
        requests.write_all(&batch)?;
        batch.clear();
        if latencies.len() == sent_at.len() {
            break;
        }
        replies.fill_buf()?;
        let now = Instant::now();
        loop {
            reply.clear();
            replies.read_line(&mut reply)?;
            let id = id_of(&reply).ok_or_else(|| format!("not a reply: {reply:?}"))?;
            latencies.push(now - sent_at[id - FIRST_ID]);
            let is_error = reply.contains(r#""error""#) || reply.contains(r#""isError":true"#);
            errors += usize::from(is_error || reply.len().abs_diff(length) > 8);
            if replies.buffer().is_empty() {
                break;
            }
        }
    }
    let (seconds, calls) = (start.elapsed().as_secs_f64(), latencies.len());
    let p99 = latencies.select_nth_unstable(calls * 99 / 100).1.as_secs_f64();
    eprintln!(r#"{{"calls": {calls}, "errors": {errors}, "seconds": {seconds}, "p99": {p99}}}"#);
    Ok(())
}
