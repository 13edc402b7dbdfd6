//! fastrace, with a reporter that only counts. Off, it is compiled in but has no root span.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};
use probe_peers::Result;
use probe_peers::subject::{Off, Recorded, Tool, mode, run};

probe_peers::functions!(#[fastrace::trace]);

static SPANS: AtomicU64 = AtomicU64::new(0);

struct Fastrace;

impl Reporter for Fastrace {
    fn report(&mut self, spans: Vec<SpanRecord>) {
        SPANS.fetch_add(spans.len() as u64, Relaxed);
    }
}

impl Tool for Fastrace {
    const RECORDS_A_BATCH: u64 = 1;

    fn start(_: u64) -> Result<Self> {
        // With the default of a second, a whole run would pile up in fresh memory.
        fastrace::set_reporter(Self, Config::default().report_interval(Duration::from_millis(1)));
        Ok(Self)
    }

    /// It is made for short traces: under one root it drops all spans after the first 10,240.
    fn batch(calls: impl FnOnce()) {
        let root = fastrace::Span::root("batch", SpanContext::random());
        let _parent = root.set_local_parent();
        calls();
    }

    /// What did not fit into a thread's queue waits for that thread's next span. A cancelled one is not reported.
    fn drain_this_thread() {
        loop {
            let before = SPANS.load(Relaxed);
            fastrace::Span::root("nudge", SpanContext::random()).cancel();
            fastrace::flush();
            if SPANS.load(Relaxed) == before {
                break;
            }
        }
    }

    fn recorded(self) -> Result<Option<Recorded>> {
        Ok(Some(Recorded { calls: SPANS.load(Relaxed), bytes: 0 }))
    }
}

fn main() -> Result<()> {
    if mode() == "off" { run::<Off>(functions::of) } else { run::<Fastrace>(functions::of) }
}
