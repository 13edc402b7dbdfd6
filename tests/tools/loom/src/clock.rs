//! The two later readings of the clocks are written in turn.

use probe_format::Reading;
use probe_format::layout::header;
use probe_report::process::Identity;

use crate::file::{self, File, Words};
use crate::store::readings::Readings;
use crate::sys::Word;
use crate::{leak, pass_through_lock};

type Header = [Word; header::REQUEST];

/// The wall clock stands still, which spares loom a third word that would show nothing new.
fn beat(header: &Header, time: u64) {
    pass_through_lock();
    Readings(header).set_latest(Reading { tick: time, monotonic_ns: time, unix_ns: 0 });
}

struct Mapped {
    fixed: Vec<u64>,
    header: &'static Header,
    /// The first copy of the whole header is of no account here, since the reader replaces its readings.
    copied: std::cell::Cell<usize>,
}

impl Words for Mapped {
    fn length(&self) -> usize {
        self.fixed.len()
    }

    fn load(&self, index: usize) -> Option<u64> {
        let changes = index == header::LATEST || header::LATER_READINGS.iter().any(|&at| (at..at + 2).contains(&index));
        let after_first_copy = self.copied.replace(self.copied.get() + 1) >= header::WORDS;
        if changes && after_first_copy { Some(self.header[index].get()) } else { self.fixed.get(index).copied() }
    }
}

/// Every execution also stands for a kill: the reader may run to its end while the writer stands at any store.
#[test]
fn a_reading_is_never_torn() {
    for backwards in [false, true] {
        loom::model(move || {
            let header = leak(Header::default());
            beat(header, 1);
            let writer = loom::thread::spawn(|| (2..4).for_each(|time| beat(header, time)));
            let mapped = Mapped { fixed: file::header(1).into_iter().chain([0]).collect(), header, copied: 0.into() };
            let latest = Identity::read(&mut File::new(mapped, backwards)).expect("violated").clock.latest;
            assert_eq!(latest.tick, latest.monotonic_ns, "violated");
            writer.join().unwrap();
        });
    }
}
