//! measureme, used as rustc uses it: one profiler, and strings that are allocated once.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use measureme::file_header::FILE_HEADER_SIZE;
use measureme::{PageTag, Profiler, RawEvent};
use probe_peers::Result;
use probe_peers::subject::{Recorded, Tool, run};

macro_rules! mark {
    ($name:ident) => {
        static NAME: std::sync::LazyLock<measureme::StringId> =
            std::sync::LazyLock::new(|| crate::profiler().alloc_string(stringify!($name)));
        let event = measureme::EventId::from_label(*NAME);
        let _guard = crate::profiler().start_recording_interval_event(*crate::KIND, event, crate::thread_id());
    };
}
probe_peers::functions!(mark!);

/// A pointer, because only dropping the profiler flushes it, and a lock or a count would be charged to each call.
static PROFILER: AtomicPtr<Profiler> = AtomicPtr::new(std::ptr::null_mut());
static KIND: LazyLock<measureme::StringId> = LazyLock::new(|| profiler().alloc_string("function"));

#[inline]
fn profiler() -> &'static Profiler {
    // SAFETY: marked functions run only between `start` and `drain`.
    unsafe { &*PROFILER.load(Acquire) }
}

#[inline]
fn thread_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    thread_local!(static ID: u32 = NEXT.fetch_add(1, Relaxed));
    ID.with(|id| *id)
}

struct Measureme;

impl Tool for Measureme {
    fn start(_: u64) -> Result<Self> {
        PROFILER.store(Box::into_raw(Box::new(Profiler::new("./trace")?)), Release);
        Ok(Self)
    }

    fn drain(&mut self) -> Result<()> {
        // SAFETY: `start` made the box, and this is called once, after the last marked call.
        drop(unsafe { Box::from_raw(PROFILER.load(Acquire)) });
        Ok(())
    }

    fn recorded(self) -> Result<Option<Recorded>> {
        let file = std::fs::read("trace.mm_profdata")?;
        let events = measureme::split_streams(&file[FILE_HEADER_SIZE..])[&PageTag::Events].len() - FILE_HEADER_SIZE;
        Ok(Some(Recorded { calls: (events / size_of::<RawEvent>()) as u64, bytes: file.len() as u64 }))
    }
}

fn main() -> Result<()> {
    run::<Measureme>(functions::of)
}
