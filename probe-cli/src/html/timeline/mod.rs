//! A trace of any length as a bounded number of blocks on tracks. It is fed as an export is.

mod blocks;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use probe_format::Filter;
use probe_format::collections::Set;
use probe_format::layout::header::flag;
use probe_report::Profile;
use probe_report::trace::Track as Place;
use serde::Serialize;

use super::index::Index;
use crate::export::{DetachedLanes, Item, Progress, Selection, Sink, Source, TracedRun};
use blocks::{Block, Row, Rows, Summary, cut};

const MOST_BLOCKS: usize = 100_000;
const MOST_TRACKS: usize = 1024;
const MOST_DEPTH: usize = 32;
/// A row never has fewer than one block.
const _: () = assert!(MOST_TRACKS * MOST_DEPTH < MOST_BLOCKS);

#[derive(Serialize)]
pub struct Timeline {
    /// The intervals and instants of the trace.
    items: u64,
    /// Those that were too deep, or on a track too many.
    left_out: u64,
    /// What fits in this time may be one block.
    grain_ns: u64,
    tracks: Vec<Track<Row>>,
    /// Each with its probe's number.
    outcomes: Vec<(usize, String)>,
    texts: Vec<String>,
}

#[derive(Serialize)]
struct Track<R> {
    name: String,
    /// By depth.
    rows: Vec<R>,
    /// The times between which its thread's records were lost.
    gaps: Vec<[u64; 2]>,
}

/// `None` unless the run has a trace. Of `all` of its files, the profile is of `files`.
pub fn read(
    profile: &Profile,
    [all, files]: [&[PathBuf]; 2],
    index: &Index,
    show_progress: bool,
) -> Result<Option<Timeline>> {
    if !profile.has(flag::TRACED) {
        return Ok(None);
    }
    let mut collector = Collector {
        index,
        with_process: profile.processes.len() > 1,
        rows: Rows::new(MOST_BLOCKS),
        tracks: Vec::new(),
        outcomes: Set::default(),
        items: 0,
        left_out: 0,
        process: Present::default(),
    };
    let [from, to] = profile.stretch().unwrap_or([0, u64::MAX]);
    let selection = Selection { window: from..to, filter: Filter::new(""), min_duration: 0 };
    TracedRun::survey(all)?.only(files)?.export(&selection, &mut collector, Progress::new(files, show_progress))?;
    Ok(Some(collector.into_timeline()))
}

/// The tracks of a process.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    /// A thread's stack, or the phases of one enum.
    Thread(usize, Option<u32>),
    Detached,
}

/// The process that is being replayed.
#[derive(Default)]
struct Present {
    /// The numbers of its probes.
    numbers: Vec<usize>,
    tracks: HashMap<Key, Track<usize>>,
    lanes: DetachedLanes,
    lanes_in_use: u64,
    /// These two are by thread.
    tids: Vec<u32>,
    gaps: Vec<Vec<[u64; 2]>>,
}

struct Collector<'a> {
    index: &'a Index<'a>,
    with_process: bool,
    rows: Rows,
    /// Those of earlier processes.
    tracks: Vec<Track<usize>>,
    outcomes: Set<(usize, String)>,
    items: u64,
    left_out: u64,
    process: Present,
}

impl Collector<'_> {
    fn add(&mut self, source: &Source, item: &Item) -> Result<()> {
        let Present { numbers, tracks, lanes, lanes_in_use, .. } = &mut self.process;
        let (key, depth) = match item.track {
            Place::Stack => (Key::Thread(item.entry.thread, None), item.depth),
            Place::Phases(group) => (Key::Thread(item.entry.thread, Some(group)), 0),
            Place::Detached(_) => {
                let lane = lanes.place(item, || Ok(std::mem::replace(lanes_in_use, *lanes_in_use + 1)))?;
                (Key::Detached, lane as usize)
            }
        };
        self.items += 1;
        if depth >= MOST_DEPTH || (self.tracks.len() + tracks.len() >= MOST_TRACKS && !tracks.contains_key(&key)) {
            self.left_out += 1;
            return Ok(());
        }
        let new_track =
            || Track { name: track_name(source, key, self.with_process), rows: Vec::new(), gaps: Vec::new() };
        let rows = &mut tracks.entry(key).or_insert_with(new_track).rows;
        while rows.len() <= depth {
            rows.push(self.rows.add_row());
        }
        let probe = numbers[item.entry.probe];
        let outcome = item.outcome(source).map(|outcome| self.outcomes.position_or_add((probe, outcome.to_owned())));
        let block = Block::single(item.entry.begin, item.end, probe).with(cuts(item), outcome);
        self.rows.push(rows[depth], block, || item.details(source));
        Ok(())
    }

    fn into_timeline(self) -> Timeline {
        let Summary { grain: grain_ns, mut rows, texts } = self.rows.finish();
        let tracks = self.tracks.into_iter().map(|Track { name, rows: places, gaps }| Track {
            name,
            gaps,
            rows: places.into_iter().map(|place| std::mem::take(&mut rows[place])).collect(),
        });
        let (tracks, outcomes) = (tracks.collect(), self.outcomes.as_slice().to_vec());
        Timeline { items: self.items, left_out: self.left_out, grain_ns, tracks, outcomes, texts }
    }
}

fn track_name(source: &Source, key: Key, with_process: bool) -> String {
    let own = match key {
        Key::Thread(thread, None) => source.threads[thread].name.clone(),
        Key::Thread(thread, Some(group)) => source.phase_lane_name(thread, group),
        Key::Detached => "detached intervals".to_owned(),
    };
    let facts = &source.process.facts;
    match facts.rank {
        _ if !with_process => own,
        Some(rank) => format!("rank {rank}, {own}"),
        None => format!("pid {}, {own}", facts.pid),
    }
}

fn cuts(item: &Item) -> u8 {
    let reasons = [
        (cut::START_LOST, item.start_lost),
        (cut::END_LOST, item.end_lost),
        (cut::STILL_OPEN, item.unfinished && !item.end_lost),
        (cut::CLIPPED, item.clipped),
    ];
    reasons.into_iter().filter(|&(_, holds)| holds).map(|(bit, _)| bit).sum()
}

impl Sink for &mut Collector<'_> {
    fn process(&mut self, source: &Source) -> Result<()> {
        let numbers = source.probes.iter().map(|probe| self.index.number(probe)).collect();
        self.process = Present { numbers, ..Present::default() };
        Ok(())
    }

    fn thread(&mut self, source: &Source) -> Result<()> {
        self.process.tids.extend(source.threads.last().map(|thread| thread.tid));
        self.process.gaps.push(Vec::new());
        Ok(())
    }

    fn gap(&mut self, _: &Source, thread: usize, between: [u64; 2]) {
        self.process.gaps[thread].push(between);
    }

    fn interval(&mut self, source: &Source, item: &Item) -> Result<()> {
        self.add(source, item)
    }

    fn instant(&mut self, source: &Source, item: &Item) -> Result<()> {
        self.add(source, item)
    }

    fn end_process(&mut self) -> Result<()> {
        let Present { tracks, tids, gaps, .. } = std::mem::take(&mut self.process);
        let thread_of = |key| if let Key::Thread(thread, _) = key { Some(thread) } else { None };
        // In the order of creation, as in the heat map. That of the first probes is chance.
        let mut tracks = Vec::from_iter(tracks);
        tracks.sort_by_key(|&(key, _)| (thread_of(key).map_or(u32::MAX, |thread| tids[thread]), key));
        for (key, track) in tracks {
            self.tracks.push(Track { gaps: thread_of(key).map_or_else(Vec::new, |at| gaps[at].clone()), ..track });
        }
        Ok(())
    }
}
