//! `probe serve`: a run's metrics and its page, over HTTP.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use anyhow::{Result, anyhow};

use crate::runs::RunArgs;
use crate::serve::{self, Service};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// The address and the port; a port alone is on loopback
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9464", value_parser = address)]
    listen: SocketAddr,
    /// Give metrics only for the paths that these globs let in, as in 'GET *,POST *'
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true, value_parser = crate::selection::globs)]
    filter: Vec<String>,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.trim();
    let port = text.strip_prefix("localhost").unwrap_or(text).trim_start_matches(':').parse().ok();
    let on_loopback = port.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    on_loopback
        .or_else(|| text.parse().ok())
        .ok_or("expected an IP address and a port, as in 127.0.0.1:9464 or [::1]:9464")
}

pub fn execute(Args { run, listen, filter }: Args) -> Result<()> {
    let service = Service::new(run.clone(), &filter.join(","))?;
    let listener = TcpListener::bind(listen).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!("cannot listen on {listen}: the port is in use; choose another with --listen"),
        _ => anyhow!("cannot listen on {listen}: {error}"),
    })?;
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() {
        terminal::warn("whoever reaches this address can read the page, with the program's command line and payloads");
    }
    terminal::print(&format!("Serving http://{address}/metrics, and the page at http://{address}/\n"))?;
    match serve::forever(listener, service, run)? {}
}
