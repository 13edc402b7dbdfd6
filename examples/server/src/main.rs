//! An axum service with a row for each route. It serves its own clients on loopback and ends, or with `--listen` anyone.
//!
//! Each `--fault` plants a common one, which the report's advice then leads to.
//!
//! ```sh
//! cargo build --release -p server
//! probe run --trace -- target/release/server --fault slow-query
//! ```

mod client;
mod measure;
mod routes;
mod store;

use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;

use clap::{Parser, value_parser};
use tokio::net::TcpListener;
use tokio::runtime;
use tracing_subscriber::prelude::*;

use measure::Stopwatch;
use routes::Fault;

/// Serves its own clients on loopback, and ends. Run it under `probe run` for a profile.
#[derive(Parser)]
struct Options {
    /// Connections at once, up to 256
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u32).range(1..=256))]
    clients: u32,
    /// Requests on each connection
    #[arg(long, value_name = "N", default_value_t = 300)]
    requests: u32,
    /// Plant this fault
    #[arg(long)]
    fault: Vec<Fault>,
    /// Serve other clients at this address until killed, as in 127.0.0.1:8080
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["clients", "requests"])]
    listen: Option<SocketAddr>,
}

fn main() -> ExitCode {
    tracing_subscriber::registry().with(probe_tracing::layer()).init();
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("server: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(Options { clients, requests, fault, listen }: Options) -> Result<(), Box<dyn Error>> {
    let server = runtime::Builder::new_multi_thread().thread_name("tokio").enable_all().build()?;
    let listener = server.block_on(TcpListener::bind(listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into())))?;
    let (address, stopwatch) = (listener.local_addr()?, listen.is_none().then(Stopwatch::default));
    let serving = server.spawn(axum::serve(listener, routes::all(fault, stopwatch.clone())).into_future());
    let Some(stopwatch) = stopwatch else {
        println!("http://{address}");
        return Ok(server.block_on(serving)??);
    };
    probe::metadata("clients", clients);
    // On a thread of their own, so that they go on while a handler blocks the server's.
    let failed = runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(client::load(address, clients, requests))?;
    println!("{} requests, {failed} not ok", u64::from(clients) * u64::from(requests));
    stopwatch.print();
    Ok(())
}
