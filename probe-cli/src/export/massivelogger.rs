//! The CSV of MassiveLogger's viewer, which has no header: `rank0,t0,rank1,t1,kind,misc`.
//!
//! Its ranks are lanes, and each thread gets one.

use anyhow::Result;

use super::csv::cell;
use super::{Item, Output, Sink, Source};

pub struct MassiveLogger<'a> {
    output: &'a mut Output,
    /// That of the present process's first thread.
    first_lane: u64,
    next_lane: u64,
    /// By probe.
    names: Vec<String>,
    row: String,
}

impl<'a> MassiveLogger<'a> {
    pub fn new(output: &'a mut Output) -> Self {
        Self { output, first_lane: 0, next_lane: 0, names: Vec::new(), row: String::new() }
    }
}

impl Sink for MassiveLogger<'_> {
    fn process(&mut self, source: &Source) -> Result<()> {
        // Where each rank has one thread, its lane is its rank, even if others are left out.
        self.first_lane = self.next_lane.max(source.process.facts.rank.unwrap_or(0).into());
        self.names = source.probes.iter().map(|probe| cell(&probe.name)).collect();
        Ok(())
    }

    fn thread(&mut self, source: &Source) -> Result<()> {
        self.next_lane = self.first_lane + source.threads.len() as u64;
        Ok(())
    }

    fn interval(&mut self, source: &Source, item: &Item) -> Result<()> {
        let (row, lane) = (&mut self.row, |thread| self.first_lane + thread as u64);
        row.clear();
        for number in [lane(item.entry.thread), item.entry.begin, lane(item.end_thread), item.end] {
            row.push_str(itoa::Buffer::new().format(number));
            row.push(',');
        }
        row.push_str(&self.names[item.entry.probe]);
        row.push(',');
        row.extend(item.details(source).as_deref().map(cell));
        row.push('\n');
        self.output.write(row.as_bytes())
    }

    fn instant(&mut self, source: &Source, item: &Item) -> Result<()> {
        self.interval(source, item)
    }
}
