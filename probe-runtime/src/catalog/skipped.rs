//! What `PROBE_BUILD_SKIP` left out of this build, so that a report can say so and the next fit can keep it.

use probe_format::layout::fact;

use crate::store::Store;
use crate::sys::Bounded;

/// Generated code submits these. They are no part of any function's code.
pub enum Skipped {
    /// The list has so many entries.
    Entries(usize),
    /// This entry has removed a region.
    By(&'static str),
}

inventory::collect!(Skipped);

/// As facts.
pub fn publish_skipped(store: &mut Store) {
    for skipped in inventory::iter::<Skipped> {
        match skipped {
            Skipped::Entries(count) => store.texts(fact::KIND, "entries", Bounded::format(&mut [0; 32], count)),
            Skipped::By(entry) => store.texts(fact::KIND, "built_out", entry),
        }
    }
}
