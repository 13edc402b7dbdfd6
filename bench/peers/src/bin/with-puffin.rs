//! puffin, with a sink that only counts: frames are neither packed nor kept.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use probe_peers::Result;
use probe_peers::subject::{Off, Recorded, Tool, mode, run};
use puffin::GlobalProfiler;

macro_rules! mark {
    ($name:ident) => {
        puffin::profile_function!();
    };
}
probe_peers::functions!(mark!);

static SCOPES: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);

struct Puffin;

impl Tool for Puffin {
    const RECORDS_A_BATCH: u64 = 1;

    fn start(_: u64) -> Result<Self> {
        GlobalProfiler::lock().add_sink(Box::new(|frame| {
            SCOPES.fetch_add(frame.meta().num_scopes as u64, Relaxed);
            BYTES.fetch_add(frame.meta().num_bytes as u64, Relaxed);
        }));
        puffin::set_scopes_on(true);
        Ok(Self)
    }

    /// A scope with no other around it takes a global lock, so a frame has one around everything.
    fn batch(calls: impl FnOnce()) {
        {
            puffin::profile_scope!("batch");
            calls();
        }
        GlobalProfiler::lock().new_frame();
    }

    fn recorded(self) -> Result<Option<Recorded>> {
        Ok(Some(Recorded { calls: SCOPES.load(Relaxed), bytes: BYTES.load(Relaxed) }))
    }
}

fn main() -> Result<()> {
    if mode() == "off" { run::<Off>(functions::of) } else { run::<Puffin>(functions::of) }
}
