//! The HTTP server of `probe serve`. Each connection is a task of its own, so none holds up another.

mod service;

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::server::conn::http1;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::Mutex;

use crate::history::Stretch;
use crate::html;
use crate::runs::RunArgs;
pub use service::Service;

const TIME_FOR_A_REQUEST: Duration = Duration::from_secs(10);
/// Also for a client that does not take its answer.
const TIME_FOR_A_CONNECTION: Duration = Duration::from_secs(300);
const PLAIN_TEXT: &str = "text/plain; charset=utf-8";

/// Each route reads the files for one request at a time, and neither waits for the other.
struct Routes {
    metrics: Arc<Mutex<Service>>,
    page: Arc<Mutex<RunArgs>>,
}

pub fn forever(listener: TcpListener, service: Service, run: RunArgs) -> Result<Infallible> {
    let routes = Arc::new(Routes { metrics: Arc::new(Mutex::new(service)), page: Arc::new(Mutex::new(run)) });
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Probably out of descriptors, until some idle connections have had their time.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let routes = routes.clone();
            let answer = hyper::service::service_fn(move |request| answer(request, routes.clone()));
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(TIME_FOR_A_REQUEST).keep_alive(false).half_close(true);
            tokio::spawn(tokio::time::timeout(
                TIME_FOR_A_CONNECTION,
                http.serve_connection(TokioIo::new(stream), answer),
            ));
        }
    })
}

async fn answer(request: Request<Incoming>, routes: Arc<Routes>) -> Result<Response<Full<Bytes>>, Infallible> {
    let (content_type, made) = match (request.method(), request.uri().path()) {
        (&Method::GET | &Method::HEAD, "/metrics") => {
            ("text/plain; version=0.0.4; charset=utf-8", read(&routes.metrics, Service::metrics).await)
        }
        (&Method::GET | &Method::HEAD, "/") => ("text/html; charset=utf-8", read(&routes.page, page).await),
        (_, "/" | "/metrics") => {
            let mut refusal = response(StatusCode::METHOD_NOT_ALLOWED, PLAIN_TEXT, "This only reads.\n".into());
            refusal.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
            return Ok(refusal);
        }
        _ => return Ok(response(StatusCode::NOT_FOUND, PLAIN_TEXT, "There are only /metrics and /.\n".into())),
    };
    Ok(match made {
        Ok(body) => response(StatusCode::OK, content_type, body),
        Err(error) => response(StatusCode::SERVICE_UNAVAILABLE, PLAIN_TEXT, format!("{error:#}\n")),
    })
}

fn page(run: &mut RunArgs) -> Result<String> {
    html::page(run, &run.files()?, &Stretch::whole(), false)
}

async fn read<T: Send + 'static>(route: &Arc<Mutex<T>>, make: fn(&mut T) -> Result<String>) -> Result<String> {
    let mut turn = route.clone().lock_owned().await;
    tokio::task::spawn_blocking(move || make(&mut turn)).await?
}

fn response(status: StatusCode, content_type: &'static str, body: String) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    for (name, value) in
        [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")]
    {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
