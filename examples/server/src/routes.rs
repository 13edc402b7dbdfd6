//! The handlers. Each has one fault that can be switched on.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use probe::region;
use tokio::sync::Mutex;

use crate::measure::{self, Stopwatch};
use crate::store::Store;

const LARGEST_LIMIT: usize = 10_000_000;

probe::counters! {
    /// Numbers that were tested for being prime.
    static SIEVED: Sum;
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Fault {
    /// A few items take long to find
    SlowQuery,
    /// The count of visits stays locked while it is saved
    ContendedLock,
    /// A handler reads its settings without `spawn_blocking`
    BlockingCall,
}

struct Service {
    faults: Vec<Fault>,
    store: Store,
    visits: Mutex<u64>,
}

pub fn all(faults: Vec<Fault>, stopwatch: Option<Stopwatch>) -> Router {
    let store = Store { lacks_index: faults.contains(&Fault::SlowQuery) };
    Router::new()
        .route("/items/{id}", measure::route("GET /items/{id}", get(item), stopwatch.clone()))
        .route("/visits", measure::route("GET /visits", get(visit), stopwatch.clone()))
        .route("/primes/{limit}", measure::route("GET /primes/{limit}", get(primes), stopwatch))
        .with_state(Arc::new(Service { faults, store, visits: Mutex::new(0) }))
}

#[region(level = 1)]
async fn item(State(service): State<Arc<Service>>, Path(id): Path<u64>) -> String {
    service.store.check_access().await;
    service.store.query(id).await
}

#[region(level = 1)]
async fn visit(State(service): State<Arc<Service>>) -> String {
    let mut visits = probe::future!("lock visits", service.visits.lock(), level = 2).await;
    *visits += 1;
    if service.faults.contains(&Fault::ContendedLock) {
        service.store.save().await;
    }
    visits.to_string()
}

#[region(level = 1)]
async fn primes(State(service): State<Arc<Service>>, Path(limit): Path<usize>) -> Result<String, StatusCode> {
    if service.faults.contains(&Fault::BlockingCall) {
        read_settings();
    }
    // Work on another thread is under this call only if it is handed a parent.
    let parent = probe::parent();
    let count = tokio::task::spawn_blocking(move || {
        let _inside = parent.adopt();
        count_primes(limit.min(LARGEST_LIMIT))
    });
    count.await.map(|count| count.to_string()).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

/// Stands in for a file on a slow disk.
#[region(level = 2)]
fn read_settings() {
    std::thread::sleep(Duration::from_millis(8));
}

#[region(level = 2)]
fn count_primes(limit: usize) -> usize {
    SIEVED.add(limit as u64);
    let mut composite = vec![false; limit];
    for factor in 2..=limit.isqrt() {
        if composite.get(factor) == Some(&false) {
            composite.iter_mut().skip(factor * factor).step_by(factor).for_each(|mark| *mark = true);
        }
    }
    composite.iter().skip(2).filter(|&&composite| !composite).count()
}
