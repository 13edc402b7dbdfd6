//! Makes the copy of a running thread hold each call once: as open, or in the sums.
//!
//! A copy takes time, and a call that ends meanwhile may be in both or in neither. So the thread's pages are copied
//! again between two looks at its open calls, until none that was open at the first look has ended by the latest.
//! Calls that began after the first look may be left out, since no earlier reader can have counted them.

use std::io::{self, Read, Seek};
use std::ops::Range;
use std::time::Duration;

use super::Image;
use crate::collections::Map;
use crate::layout::frames::{self, ENDING};
use crate::layout::{page, phase, thread};
use crate::words::{Words, read_at};

const PAUSE: Duration = Duration::from_millis(1);
/// A thread that has lost its core in the middle of ending a call is waited for, but it may have been stopped for good.
/// So one copy of a file makes at most so many pauses, for all its threads together.
const MOST_PAUSES: usize = 250;
/// A thread that makes only tiny calls is ending one at about every third look.
const MOST_LOOKS: usize = 4 * MOST_PAUSES;
/// Each attempt waits for fewer calls than the one before, so only a deep stack that unwinds takes so many.
const MOST_ATTEMPTS: usize = 16;

/// Copies the words of one of an image's segments from an index on, as they are now, and after all earlier copies.
pub type Recopy<'a> = &'a mut dyn FnMut(usize, usize, &mut [u64]) -> io::Result<()>;

/// A segment, and some of its words.
type Place = (usize, Range<usize>);

/// The id and the tick of each of a stack's open calls, outermost first. A phase is a stack of one.
type Calls = Vec<[u64; 2]>;

#[derive(Default)]
struct Thread {
    has_ended: bool,
    pages: Vec<Place>,
    frames: Vec<Place>,
    phases: Vec<Place>,
}

impl Thread {
    fn stacks(&self) -> impl Iterator<Item = &[Place]> {
        self.phases.chunks(1).chain([&self.frames[..]])
    }

    /// Its open calls, at a moment when none of them is ending.
    fn look(&self, recopy: Recopy, pauses_left: &mut usize) -> io::Result<Vec<Calls>> {
        let mut latest = Vec::new();
        for _ in 0..MOST_LOOKS {
            let before = std::mem::take(&mut latest);
            for stack in self.stacks() {
                latest.push(open_calls(stack, recopy)?);
            }
            let stands_still = latest == before;
            if latest.iter().flatten().all(|call| call[0] & ENDING == 0) || (stands_still && *pauses_left == 0) {
                break;
            }
            if stands_still {
                *pauses_left -= 1;
                std::thread::sleep(PAUSE);
            }
        }
        Ok(latest)
    }
}

impl Image {
    /// Afterwards, no count of calls and no total is below that of an earlier copy, or above that of a later one. That
    /// holds if a thread's open calls last until a moment before this call, or until its own latest tick, and if so
    /// many pauses of a millisecond are enough for the threads that are ending a call.
    pub fn steady(&mut self, mut pauses_left: usize, recopy: Recopy) -> io::Result<()> {
        for thread in self.threads().values().filter(|thread| !thread.has_ended) {
            let mut old = thread.look(recopy, &mut pauses_left)?;
            for _ in 0..MOST_ATTEMPTS {
                // The open calls come after the sums, so that none of them can be in those.
                for (segment, words) in thread.pages.iter().chain(&thread.phases).chain(&thread.frames) {
                    recopy(*segment, words.start, &mut self.segments[*segment][words.clone()])?;
                }
                let mut has_changed = false;
                for ((stack, old), later) in thread.stacks().zip(&mut old).zip(thread.look(recopy, &mut pauses_left)?) {
                    let kept = &later[..self.cut_to(stack, &later)];
                    let still_open = old.iter().zip(kept).take_while(|(old, kept)| old == kept).count();
                    has_changed |= still_open < old.len();
                    old.truncate(still_open);
                }
                if !has_changed {
                    break;
                }
            }
        }
        Ok(())
    }

    /// As [`Self::steady`], for an image that was read from `file`.
    pub fn steady_from(&mut self, file: &mut (impl Read + Seek)) -> io::Result<()> {
        let extents = self.extents.clone();
        self.steady(MOST_PAUSES, &mut |segment, start, into| {
            let words = read_at(file, extents[segment].start + 8 * start as u64, into.len())?;
            into[..words.len()].copy_from_slice(&words);
            Ok(())
        })
    }

    /// Ends the copy of a stack where a later look differs from it. Returns how many calls are left.
    fn cut_to(&mut self, stack: &[Place], later: &Calls) -> usize {
        let mut kept = 0;
        for (segment, words) in stack {
            for call in self.segments[*segment][words.clone()].as_chunks_mut().0 {
                if later.get(kept) != Some(call) {
                    call[0] = 0;
                    return kept;
                }
                kept += 1;
            }
        }
        kept
    }

    fn threads(&self) -> Map<u32, Thread> {
        let mut threads = Map::<u32, Thread>::default();
        for (segment, start, page) in self.placed_blocks().filter(|(.., block)| block.kind == page::KIND) {
            let (thread, list) = (threads.get_or_default(page.word(page::SLOT) as u32), page.from(page::BLOCKS).0);
            let mut start = start + page.words.len() - list.len();
            thread.pages.push((segment, start..start + list.len()));
            for block in Words(list).blocks().flatten() {
                let end = start + block.words.len();
                match block.kind {
                    thread::KIND => thread.has_ended = block.word(thread::ENDED) != 0,
                    frames::KIND => thread.frames.push((segment, end.min(start + frames::FRAMES)..end)),
                    phase::KIND => thread.phases.push((segment, end.min(start + phase::PROBE)..end)),
                    _ => {}
                }
                start = end;
            }
        }
        threads
    }
}

fn open_calls(stack: &[Place], recopy: Recopy) -> io::Result<Calls> {
    let mut calls = Calls::new();
    for (segment, words) in stack {
        let known = calls.len();
        calls.resize(known + words.len() / 2, [0; 2]);
        recopy(*segment, words.start, calls[known..].as_flattened_mut())?;
        if let Some(open) = calls[known..].iter().position(|call| call[0] == 0) {
            calls.truncate(known + open);
            break;
        }
    }
    Ok(calls)
}
