//! What formats are given to write.

use probe_format::Kind;
use probe_format::layout::mpi::Exchange;
use probe_report::trace::{Payload, Track};

use super::{Message, Source};

/// A call that has begun, and is certain to be exported.
#[derive(Clone, Copy)]
pub struct Entry {
    /// An index into [`Source::threads`].
    pub thread: usize,
    /// An index into [`Source::probes`].
    pub probe: usize,
    /// Nanoseconds from the start of the run.
    pub begin: u64,
}

/// A whole interval or an instant.
pub struct Item<'a> {
    pub entry: Entry,
    pub end: u64,
    pub track: Track,
    /// How many exported intervals enclose it on its track.
    pub depth: usize,
    /// The index of the thread on which it ended.
    pub end_thread: usize,
    /// Whether its end is not in the trace.
    pub unfinished: bool,
    /// Whether it began before `entry` says, in a part of the trace that was lost.
    pub start_lost: bool,
    /// Whether it is unfinished because a part of the trace was lost, and so need not have been open at the run's end.
    pub end_lost: bool,
    /// Whether the window cut a piece off it.
    pub clipped: bool,
    pub payload: Option<&'a Payload>,
    /// What it has done, if it is an MPI call.
    pub messages: &'a [Message],
}

/// The column `kind` of a table.
#[derive(Clone, Copy)]
pub enum RowKind {
    Region,
    Poll,
    Interval,
    Instant,
    Phase,
    Detached,
}

impl RowKind {
    /// In the order of the variants.
    pub const WORDS: [&str; 6] = ["region", "poll", "interval", "instant", "phase", "detached"];
}

impl Item<'_> {
    /// Its kind, given that it is not an instant.
    #[inline]
    pub fn interval_kind(&self, source: &Source) -> RowKind {
        match (self.track, source.probes[self.entry.probe].kind) {
            (Track::Phases(_), _) => RowKind::Phase,
            (Track::Detached(_), _) => RowKind::Detached,
            (Track::Stack, Kind::Future) => RowKind::Poll,
            (Track::Stack, Kind::Event) => RowKind::Interval,
            (Track::Stack, _) => RowKind::Region,
        }
    }

    /// The ways in which it may have been longer than it looks, by their names in an export.
    #[inline]
    pub fn marks(&self) -> [(&'static str, bool); 4] {
        [
            ("unfinished", self.unfinished),
            ("clipped", self.clipped),
            ("start_lost", self.start_lost),
            ("end_lost", self.end_lost),
        ]
    }

    /// An interval that never ended has none.
    #[inline]
    pub fn outcome<'s>(&self, source: &Source<'s>) -> Option<&'s str> {
        self.payload?.outcome(source.process).filter(|_| !self.unfinished)
    }

    /// The peer, the tag and the bytes of an MPI call's one message, or the number and the bytes of several.
    pub fn mpi_figures(&self) -> Vec<(&'static str, u64)> {
        let moves_data = |it: &Exchange| matches!(it.kind, Exchange::SEND | Exchange::RECEIVE | Exchange::COLLECTIVE);
        let all = Vec::from_iter(self.messages.iter().map(|message| message.exchange).filter(moves_data));
        let bytes = Some(all.iter().fold(0u64, |sum, it| sum.saturating_add(it.bytes)));
        let figures = match all[..] {
            [] => Vec::new(),
            [one] if one.kind == Exchange::COLLECTIVE => vec![("root", one.rank().map(u64::from)), ("bytes", bytes)],
            [one] => vec![("peer", one.rank().map(u64::from)), ("tag", one.tag.try_into().ok()), ("bytes", bytes)],
            _ => vec![("messages", Some(all.len() as u64)), ("bytes", bytes)],
        };
        figures.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// The decoder's text or else the fields, and then the outcome; unless that is empty.
    #[inline]
    pub fn details(&self, source: &Source) -> Option<String> {
        if !self.messages.is_empty() {
            let figures = Vec::from_iter(self.mpi_figures().iter().map(|(name, value)| format!("{name}={value}")));
            return Some(figures.join(" ")).filter(|text| !text.is_empty());
        }
        let text = self.payload?.details(source.process);
        match self.outcome(source) {
            Some(outcome) if text.is_empty() => Some(format!("({outcome})")),
            Some(outcome) => Some(format!("{text} ({outcome})")),
            None => Some(text).filter(|text| !text.is_empty()),
        }
    }
}
