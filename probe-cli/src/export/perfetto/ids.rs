//! Process and thread ids. Perfetto takes equal ids for the same thread, but systems reuse them and hosts share them.

use std::collections::HashSet;

/// Above any id that Linux gives out.
const FIRST_STAND_IN: u32 = 10_000_000;

/// The ids that the export has used.
#[derive(Default)]
pub struct SystemIds {
    taken: HashSet<u32>,
    stand_ins: u32,
}

impl SystemIds {
    /// The real id the first time, and after that one that nothing else has.
    pub fn claim(&mut self, real: u32) -> u32 {
        let mut id = real;
        // Zero is the idle task to Perfetto, and its ids are signed.
        while id == 0 || id > i32::MAX as u32 || !self.taken.insert(id) {
            id = FIRST_STAND_IN + self.stand_ins;
            self.stand_ins += 1;
        }
        id
    }
}
