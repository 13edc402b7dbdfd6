//! The middleware that gives each route a row, and each request an event.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::middleware::{self, Next};
use axum::routing::MethodRouter;
use probe::{Event, Outcome, Region};

/// The interval is detached, since it lasts across awaits. `probe slowest` shows its fields beside each slow call.
#[derive(Event)]
#[event(name = "request", outcome = Answer)]
struct Asked<'a> {
    path: &'a str,
}

#[derive(Outcome)]
enum Answer {
    Ok,
    Failed { status: u16 },
}

pub fn route<S: Clone + Send + Sync + 'static>(
    name: &'static str,
    handler: MethodRouter<S>,
    stopwatch: Option<Stopwatch>,
) -> MethodRouter<S> {
    // Registering takes a lock, so it is done once for each route.
    let region = Region::named(name).register();
    handler.layer(middleware::from_fn(move |request: Request, next: Next| {
        let stopwatch = stopwatch.clone();
        region.around(async move {
            let timing = stopwatch.map(|stopwatch| (stopwatch, Instant::now()));
            let asked = Asked { path: request.uri().path() }.begin_detached();
            let response = next.run(request).await;
            let status = response.status();
            asked.end(if status.is_success() { Answer::Ok } else { Answer::Failed { status: status.as_u16() } });
            timing.inspect(|(stopwatch, began)| stopwatch.note(name, began.elapsed()));
            response
        })
    }))
}

/// The service's own measurement of each route, to hold against the report.
#[derive(Clone, Default)]
pub struct Stopwatch(Arc<Mutex<BTreeMap<&'static str, Vec<Duration>>>>);

impl Stopwatch {
    fn note(&self, route: &'static str, time: Duration) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(route).or_default().push(time);
    }

    pub fn print(&self) {
        for (route, times) in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter_mut() {
            times.sort();
            let p99 = times[(times.len() * 99).div_ceil(100) - 1];
            println!("{route}: {} requests, p99 {} ns", times.len(), p99.as_nanos());
        }
    }
}
