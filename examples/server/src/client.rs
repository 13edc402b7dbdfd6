//! The load: one request after another on each connection. It has no probes, so the profile is the server's alone.

use std::io;
use std::net::SocketAddr;

use axum::body::Body;
use http_body_util::BodyExt;
use hyper::Request;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::task::JoinSet;

/// Returns how many answers were not `200 OK`.
pub async fn load(address: SocketAddr, clients: u32, requests: u32) -> io::Result<u64> {
    let asking = JoinSet::from_iter((0..clients).map(|client| ask(address, client, requests)));
    asking.join_all().await.into_iter().sum()
}

async fn ask(address: SocketAddr, client: u32, requests: u32) -> io::Result<u64> {
    let stream = TokioIo::new(TcpStream::connect(address).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.map_err(io::Error::other)?;
    tokio::spawn(connection);
    let mut failed = 0;
    for number in (0..requests).map(|turn| u64::from(client) * u64::from(requests) + u64::from(turn)) {
        let path = match number % 10 {
            0 => "/primes/20000".to_owned(),
            1 if number % 100 == 1 => "/primes/many".to_owned(),
            1..=5 => "/visits".to_owned(),
            _ => format!("/items/{number}"),
        };
        let request = Request::get(path).body(Body::empty()).map_err(io::Error::other)?;
        sender.ready().await.map_err(io::Error::other)?;
        let response = sender.send_request(request).await.map_err(io::Error::other)?;
        failed += u64::from(!response.status().is_success());
        response.collect().await.map_err(io::Error::other)?;
    }
    Ok(failed)
}
