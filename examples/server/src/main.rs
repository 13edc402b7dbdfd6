//! A tokio request loop that shows busy time against waiting time. It serves its own clients on loopback, and ends.
//!
//! An async region's `total` is the time in its polls, and its `pending` the time between them. Here `count_primes` is
//! all work, and `Store::fetch` is nearly all waiting, although a client sees both as slow requests.
//!
//! | `PROBE_LEVEL` | adds |
//! |---|---|
//! | 0 | connections, requests by outcome, and the counters |
//! | 1 | the work behind each kind of request |
//! | 2 | each read and write, and the queue for the store |
//!
//! ```sh
//! PROBE_LEVEL=2 cargo run --release -p server
//! ```

mod client;
mod service;
mod store;

use std::alloc::System;
use std::io;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, value_parser};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime;
use tokio::task::JoinSet;

use client::Replies;
use store::Store;

#[global_allocator]
static ALLOCATOR: probe::Allocator<System> = probe::Allocator::new(System);

/// Serves its own clients on loopback, and ends. Set PROBE_LEVEL to 0, 1 or 2 for a profile.
#[derive(Parser)]
struct Options {
    /// Connections at once, up to 256
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u32).range(1..=256))]
    clients: u32,
    /// Requests on each connection
    #[arg(long, value_name = "N", default_value_t = 200)]
    requests: u32,
}

fn main() -> ExitCode {
    let options = Options::parse();
    probe::metadata("clients", options.clients);
    let runtime = runtime::Builder::new_multi_thread().thread_name("tokio").enable_all().build();
    match runtime.and_then(|runtime| runtime.block_on(run(options))) {
        Ok(Replies { ok, timed_out, refused }) => {
            println!("{} requests: {ok} ok, {timed_out} timed out, {refused} refused", ok + timed_out + refused);
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("server: {error}");
            ExitCode::FAILURE
        }
    }
}

#[probe::region]
async fn run(Options { clients, requests }: Options) -> io::Result<Replies> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let (address, store) = (listener.local_addr()?, Arc::new(Store::new()));
    let (mut asking, mut serving) = (JoinSet::new(), JoinSet::new());
    // A spawned task has no caller. This puts both kinds under `run` in the call tree.
    let parent = probe::parent();
    for _ in 0..clients {
        asking.spawn(parent.around(client::ask(TcpStream::connect(address).await?, requests)));
        serving.spawn(parent.around(service::serve(listener.accept().await?.0, store.clone())));
    }
    let mut all = Replies::default();
    for replies in asking.join_all().await {
        all += replies?;
    }
    serving.join_all().await.into_iter().collect::<io::Result<()>>()?;
    Ok(all)
}
