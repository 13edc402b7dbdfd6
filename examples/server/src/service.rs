//! The request loop. A request is a line, `primes LIMIT` or `fetch KEY`, and so is its reply.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use probe::{Event, Outcome, region};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::store::Store;

const PATIENCE: Duration = Duration::from_millis(30);
const LARGEST_LIMIT: u32 = 10_000_000;

/// From a request's line to its reply. The interval is detached, since it lasts across awaits and may change threads.
#[derive(Event)]
#[event(name = "request", outcome = Answer)]
struct Request<'a> {
    line: &'a str,
}

#[derive(Outcome)]
enum Answer {
    Ok {
        #[event(sum)]
        bytes: usize,
    },
    TimedOut,
    Refused,
}

probe::counters! {
    /// Requests that have been read and not yet answered.
    static IN_FLIGHT: Gauge;
}

/// Answers one connection until the client closes it.
#[region]
pub async fn serve(mut stream: TcpStream, store: Arc<Store>) -> io::Result<()> {
    let (reader, mut writer) = stream.split();
    let mut lines = BufReader::new(reader).lines();
    while let Some(line) = probe::future!("read", lines.next_line(), level = 2).await? {
        let request = Request { line: &line }.begin_detached();
        IN_FLIGHT.add(1);
        let (reply, answer) = match timeout(PATIENCE, respond(&line, &store)).await {
            Ok(Some(reply)) => (format!("{reply}\n"), Answer::Ok { bytes: reply.len() }),
            Ok(None) => ("refused\n".to_owned(), Answer::Refused),
            Err(_) => ("timed out\n".to_owned(), Answer::TimedOut),
        };
        let written = probe::future!("write", writer.write_all(reply.as_bytes()), level = 2).await;
        IN_FLIGHT.sub(1);
        written?;
        request.end(answer);
    }
    Ok(())
}

#[region]
async fn respond(line: &str, store: &Store) -> Option<String> {
    let (verb, number) = line.split_once(' ')?;
    match (verb, number.parse().ok()?) {
        ("primes", limit @ ..=LARGEST_LIMIT) => Some(count_primes(limit as usize).to_string()),
        ("fetch", key) => Some(store.fetch(key).await),
        _ => None,
    }
}

/// How many primes are below `limit`. It never yields, so it holds up the other connections of its thread.
#[region(level = 1)]
fn count_primes(limit: usize) -> usize {
    let mut composite = vec![false; limit];
    for factor in 2..=limit.isqrt() {
        if !composite[factor] {
            composite.iter_mut().skip(factor * factor).step_by(factor).for_each(|mark| *mark = true);
        }
    }
    composite.iter().skip(2).filter(|&&composite| !composite).count()
}
