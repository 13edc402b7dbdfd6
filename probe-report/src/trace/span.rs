//! What a replay tells its visitor.

use std::fmt::Write;

use probe_format::layout::mpi::Exchange;
use probe_format::layout::record::Suspension;
use probe_format::schema::{Value, values};

use crate::process::Process;

/// A thread of the trace.
#[derive(Clone, Debug)]
pub struct ThreadInfo {
    /// Its number in the process, from 1. No two threads share one, as they may a system id.
    pub number: u32,
    /// Its id in the system.
    pub tid: u32,
    /// Its name.
    pub name: String,
}

/// Where on a thread a span lies. Spans on one track of one thread nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Track {
    /// The call stack: regions, polls, nested intervals and instants.
    Stack,
    /// The phases of the enum with this probe id.
    Phases(u32),
    /// A detached interval, alone on the track with this key.
    Detached(u64),
}

/// Where a record is in the trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The thread's number.
    pub thread: u32,
    /// The chunk's number in that thread.
    pub sequence: u32,
    /// The record's first unit in that chunk.
    pub position: u16,
}

/// The raw fields of an event, which [`probe_format::schema`] gives meaning to.
#[derive(Clone, Debug, Default)]
pub struct Payload {
    /// The event's probe id.
    pub event: u32,
    /// Its own fields.
    pub fields: Vec<u16>,
    /// The outcome's number, once it has ended.
    pub outcome: u32,
    /// The outcome's fields.
    pub exit_fields: Vec<u16>,
    /// What its decoder made of it.
    pub text: Option<String>,
    /// The record that ended it, which a decoder's text belongs to.
    pub place: Option<Place>,
}

impl Payload {
    /// The name of the outcome, if it has one.
    pub fn outcome<'a>(&self, process: &'a Process) -> Option<&'a str> {
        process.probes.get(&self.event)?.schema.outcome(self.outcome)
    }

    /// The event's fields and then the outcome's, by name.
    pub fn values<'a>(&'a self, process: &'a Process) -> impl Iterator<Item = (&'a str, Value)> {
        let schema = process.probes.get(&self.event).map(|event| &event.schema);
        schema.into_iter().flat_map(|schema| {
            values(schema.fields(), &self.fields).chain(values(schema.exit_fields(self.outcome), &self.exit_fields))
        })
    }

    /// The decoder's text, or else the fields, as `peer=1 bytes=4096`.
    pub fn details(&self, process: &Process) -> String {
        self.text.clone().unwrap_or_else(|| {
            self.values(process).fold(String::new(), |mut text, (name, value)| {
                let separator = if text.is_empty() { "" } else { " " };
                let _ = write!(text, "{separator}{name}={value}");
                text
            })
        })
    }
}

/// An interval or an instant. Times are in ticks.
#[derive(Clone, Debug)]
pub struct Span {
    /// The number of the thread on which it began.
    pub thread: u32,
    /// The number of the thread on which it ended: another only for a detached interval.
    pub end_thread: u32,
    /// Where it lies.
    pub track: Track,
    /// The probe's id. A damaged file may name one that the process does not have.
    pub probe: u32,
    /// How many spans enclose it on its track.
    pub depth: u32,
    /// When it began.
    pub begin: u64,
    /// When it ended; in a [`Step::Begin`], the same as `begin`.
    pub end: u64,
    /// Whether its end is not in the trace, so that `end` is where the trace stops.
    pub unfinished: bool,
    /// Whether that is because records were lost. If not, it was still open when the run ended or was read.
    pub end_is_lost: bool,
    /// Whether its beginning is not in the trace, so that `begin` is where the trace resumes.
    pub is_cut: bool,
    /// For a poll, what joins it to the others of its call. It is known at its end.
    pub poll: Poll,
    /// Its fields, if it has any.
    pub payload: Option<Box<Payload>>,
}

/// A poll's place in its call. One that is ready at once has neither suspension.
#[derive(Clone, Copy, Debug, Default)]
pub struct Poll {
    /// The one that it goes on from.
    pub resumes: Suspension,
    /// The one that it ends in.
    pub suspends: Suspension,
    /// Whether it is no poll, but the dropping of a cancelled future.
    pub cancels: bool,
}

/// What joins calls across polls and threads.
#[derive(Clone, Copy, Debug)]
pub enum Link {
    /// The interval that has just begun goes on from this.
    Resume(Suspension),
    /// The call that was left with this has ended, without another poll.
    Close(Suspension),
    /// The open calls become the parent with this key.
    HandOver(u64),
    /// The thread adopts that parent, or with zero none.
    Adopt(u64),
    /// Its latest adoption ends.
    EndAdoption,
}

/// One thing that happened.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    /// A thread appears, before any of its spans.
    Thread(&'a ThreadInfo),
    /// An interval begins.
    Begin(&'a Span),
    /// An interval ends. Every `Begin` gets one.
    End(&'a Span),
    /// An instant.
    Instant(&'a Span),
    /// A link, with its thread's number and its tick.
    Link(u32, u64, Link),
    /// What the innermost interval of the thread with this number has done, which is an MPI call.
    Exchange(u32, &'a Exchange),
    /// The thread with this number has lost its records between these ticks.
    Gap(u32, [u64; 2]),
    /// No later step is from before this tick.
    Passed(u64),
}
