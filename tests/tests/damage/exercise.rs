//! Takes any bytes through every layer of the reader, and asserts what must hold whatever they are.
//!
//! The fuzzer includes this file too.

use std::collections::{HashMap, HashSet};
use std::io::{self, Cursor};

use probe_format::chunks::Snapshot;
use probe_format::{Error, Filter, Image};
use probe_report::process::{Identity, Liveness, State};
use probe_report::profile::{Merger, Split};
use probe_report::text::{self, Options, Sort, Style, View};
use probe_report::trace::{Step, Timeline, Track};
use probe_report::{Process, Profile};

/// The most text for each byte of a file.
const MOST_GROWTH: usize = 1000;

/// An interval or instant whose end is in the trace: the threads of its two ends, its probe, and its two ticks.
type Ended = ([u32; 2], u32, u64, u64);

/// What a file gave.
pub struct Outcome {
    pub process: Process,
    pub spans: Vec<Ended>,
    /// How many blocks of the trace were damaged or missing.
    pub broken: u64,
}

/// Reads the statistics, as those of a killed process unless it exited, and replays the trace.
pub fn read(bytes: &[u8]) -> Result<Outcome, Error> {
    let mut file = Cursor::new(bytes);
    let image = Image::read(&mut file)?;
    let process = Process::parse(&image, Liveness::certain(State::Killed))?;
    let mut steps = Steps::default();
    let broken = Timeline::open(file, &image)?.replay(process.end_tick, |step| {
        steps.take(step, &process);
        Ok::<_, io::Error>(())
    })?;
    assert!(steps.open.values().all(Vec::is_empty), "an interval began and never ended");
    assert!(steps.count <= 2 * bytes.len() && steps.text_bytes <= MOST_GROWTH * bytes.len(), "the trace is too large");
    Ok(Outcome { process, spans: steps.spans, broken })
}

/// As [`read`], and also makes reports. `choice` picks among them.
pub fn exercise(bytes: &[u8], choice: u32) -> Result<Outcome, Error> {
    let _ = Identity::read(&mut Cursor::new(bytes));
    let outcome = read(bytes)?;
    let process = &outcome.process;
    let later = Process::parse(
        &Image::read(&mut Cursor::new(bytes))?,
        Liveness {
            state: if choice & 1 == 0 { State::Running } else { State::Unknown },
            inferred: choice & 2 != 0,
            alive_at: process.clock.latest.unix_ns.saturating_add(1_000_000),
        },
    )?;
    let mut earlier = process.clone();
    earlier.window.end = earlier.window.start.midpoint(earlier.window.end);
    let difference = later.since(&first_snapshot(bytes, process, choice)?.unwrap_or(earlier));

    for split in [Split::Whole, Split::Thread, Split::Rank] {
        let mut merger = Merger::new(split);
        merger.add(process);
        if choice & 4 != 0 {
            merger.add(&difference);
        }
        if let Some(rank) = process.facts.rank {
            let mut peer = later.clone();
            peer.facts.rank = Some(rank ^ 1);
            merger.add(&peer);
        }
        let mut profile = merger.finish();
        if choice & 8 != 0 {
            profile.retain(Filter::new("-*e"));
            profile.trim(10_000, false, 3);
        }
        check_tree(&profile);
        // Printing takes most of the time, so each file is printed in one split and one view.
        if split as u32 == (choice >> 4) % 3 {
            print(&profile, choice >> 6, MOST_GROWTH * bytes.len());
        }
    }
    Ok(outcome)
}

/// A checksum keeps most damage from a snapshot's words, so one bit of them is flipped here.
fn first_snapshot(bytes: &[u8], process: &Process, choice: u32) -> Result<Option<Process>, Error> {
    let mut file = Cursor::new(bytes);
    let Some(snapshot) = Snapshot::find_all(&mut file)?.into_iter().next() else { return Ok(None) };
    let Some(mut words) = snapshot.load(&mut file)?.filter(|words| !words.is_empty()) else { return Ok(None) };
    let at = (choice >> 16) as usize % words.len();
    words[at] ^= 1 << (choice >> 26);
    Ok(process.at(snapshot.tick, &words))
}

fn check_tree(profile: &Profile) {
    for (index, node) in profile.subprofiles.iter().flat_map(|lane| lane.tree.iter().enumerate()) {
        assert!(node.parent.is_none_or(|parent| parent < index), "a node comes before its parent");
    }
}

fn print(profile: &Profile, choice: u32, most_bytes: usize) {
    let width = [None, Some(80), Some(31), Some(1)][choice as usize % 4];
    let style = Style { width, colour: choice & 4 != 0 };
    let options = Options {
        view: View::Table,
        sort: [Sort::Cpu, Sort::Waiting, Sort::SelfTime, Sort::Total, Sort::Calls, Sort::Max, Sort::Lost, Sort::Name]
            [(choice >> 5) as usize % 8],
        full: choice & 8 != 0,
        most_rows: (choice & 16 != 0).then_some(2),
        most_tree_rows: (choice & 8 != 0).then_some(3),
        inside: choice & 1 << 13 != 0,
        has_all_regions: true,
        style,
    };
    let page = match (choice >> 10) % 8 {
        0 => text::render(profile, &options),
        1 => text::render(profile, &Options { view: View::Tree, ..options }),
        2 => text::render_catalog(profile, &options),
        3 => text::render_stacks(profile, &options),
        4 => text::live::heading(profile, style),
        5 => text::live::totals(profile, &options),
        6 => text::live::rates(profile, &options),
        _ => text::live::open_stacks(profile, &options),
    };
    assert!(page.len() <= most_bytes, "{} bytes of text", page.len());
    for line in page.split('\n').filter(|_| !style.colour) {
        assert!(!line.contains(probe_format::characters::drives_terminal), "{line:?} drives the terminal");
        assert!(width.is_none_or(|width| line.chars().count() <= width), "{line:?} is too wide");
    }
}

#[derive(Default)]
struct Steps {
    threads: HashSet<u32>,
    /// The latest tick on each thread.
    now: HashMap<u32, u64>,
    /// The probe and the beginning of each open interval, by thread and track.
    open: HashMap<(u32, Track), Vec<(u32, u64)>>,
    spans: Vec<Ended>,
    count: usize,
    text_bytes: usize,
}

impl Steps {
    fn take(&mut self, step: Step, process: &Process) {
        self.count += 1;
        let span = match step {
            Step::Thread(thread) => return assert!(self.threads.insert(thread.number), "a thread appears twice"),
            Step::Begin(span) | Step::End(span) | Step::Instant(span) => span,
            Step::Link(..) | Step::Exchange(..) | Step::Gap(..) | Step::Passed(_) => return,
        };
        assert!(self.threads.contains(&span.thread) && self.threads.contains(&span.end_thread), "an unknown thread");
        assert!(span.begin <= span.end, "a span ends before it begins");
        if !matches!(span.track, Track::Detached(_)) {
            let before = self.now.insert(span.thread, span.end);
            assert!(before <= Some(span.end), "time runs backwards");
        }
        let open = self.open.entry((span.thread, span.track)).or_default();
        if matches!(step, Step::End(_)) {
            assert_eq!(open.pop(), Some((span.probe, span.begin)), "an end is not that of the innermost interval");
        }
        assert_eq!(span.depth as usize, open.len(), "a depth is wrong");
        if matches!(step, Step::Begin(_)) {
            return open.push((span.probe, span.begin));
        }
        if let Some(payload) = &span.payload {
            self.text_bytes += payload.details(process).len() + payload.outcome(process).map_or(0, str::len);
        }
        self.spans.extend((!span.unfinished).then_some((
            [span.thread, span.end_thread],
            span.probe,
            span.begin,
            span.end,
        )));
    }
}
