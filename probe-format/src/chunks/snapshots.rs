//! The snapshots of a file's history. The recorder writes new ones over those that it no longer needs, so only those
//! count whose pieces are all there.

use std::io::{self, Read, Seek};

use super::scan::{Extent, Found, Scan};
use crate::collections::{Map, sort_by_key};
use crate::layout::{appended, halves, snapshot};
use crate::words::bytes;

/// Where the copy of all threads' pages at one moment is.
pub struct Snapshot {
    /// When it was taken.
    pub tick: u64,
    /// How many steps had ended, if it was taken at the end of one.
    pub steps: Option<u64>,
    /// Each with its number, and whether it is the last.
    pieces: Vec<(u32, bool, Extent)>,
}

impl Snapshot {
    /// Those of a file that seem whole, the earliest first.
    pub fn find_all(file: &mut (impl Read + Seek)) -> io::Result<Vec<Self>> {
        let mut all = Map::<_, Self>::default();
        Scan::new(false).each(file, 0..u64::MAX, |_, Found { kind, extent, head }| {
            let (number, flags) = halves(head[snapshot::PIECE]);
            if kind == snapshot::KIND {
                let steps = (flags & snapshot::AT_STEP != 0).then_some(head[snapshot::STEPS]);
                let new = || Self { tick: extent.tick, steps, pieces: Vec::new() };
                all.get_or_insert_with((extent.tick, steps), new).pieces.push((
                    number,
                    flags & snapshot::LAST != 0,
                    extent,
                ));
            }
            Ok(())
        })?;
        let mut all = all.into_sorted_values();
        all.retain_mut(|Self { pieces, .. }| {
            sort_by_key(pieces, |&(number, ..)| number);
            (0..).zip(&*pieces).all(|(place, &(number, is_last, _))| {
                number == place && is_last == (place as usize + 1 == pieces.len())
            })
        });
        Ok(all)
    }

    /// Its words. `None` if it is damaged, or a running program has written over it meanwhile.
    pub fn load(&self, file: &mut (impl Read + Seek)) -> io::Result<Option<Vec<u64>>> {
        let mut joined = Vec::new();
        for (.., extent) in &self.pieces {
            let words = extent.read_unchecked(file)?;
            let Some((head, body)) = words.split_at_checked(snapshot::BYTES) else { return Ok(None) };
            let mut body = bytes(body);
            body.truncate(head[snapshot::USED_BYTES].try_into().unwrap_or(usize::MAX));
            let checksum = snapshot::checksum(&head[snapshot::PIECE..], &body);
            if (head[appended::CHECKSUM], head[snapshot::TICK]) != (checksum, self.tick) {
                return Ok(None);
            }
            joined.append(&mut body);
        }
        Ok(Some(snapshot::decode(&joined).collect()))
    }
}
