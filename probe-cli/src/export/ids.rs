//! Process and thread ids. Viewers take equal ids for the same thread, but systems reuse them and hosts share them.

use std::collections::HashSet;

/// Above any id that Linux gives out.
const FIRST_STAND_IN: u32 = 10_000_000;

/// The ids that the export has used. Each is the real one the first time, and after that one that nothing else has.
#[derive(Default)]
pub struct SystemIds {
    taken: HashSet<u32>,
    stand_ins: u32,
    /// The present process's real id and its id in the export, until its main thread has them too.
    main_thread: Option<(u32, u32)>,
}

impl SystemIds {
    pub fn process(&mut self, real: u32) -> u32 {
        let id = self.claim(real);
        self.main_thread = Some((real, id));
        id
    }

    /// For a thread of the latest process.
    pub fn thread(&mut self, real: u32) -> u32 {
        self.main_thread.take_if(|(pid, _)| *pid == real).map_or_else(|| self.claim(real), |(_, id)| id)
    }

    /// For what has no id of its own.
    pub fn stand_in(&mut self) -> u32 {
        self.claim(0)
    }

    fn claim(&mut self, real: u32) -> u32 {
        let mut id = real;
        // Zero is the idle task to Perfetto, and its ids are signed.
        while id == 0 || id > i32::MAX as u32 || !self.taken.insert(id) {
            id = FIRST_STAND_IN + self.stand_ins;
            self.stand_ins += 1;
        }
        id
    }
}
