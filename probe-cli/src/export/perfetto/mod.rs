//! Perfetto's own format: a packet for each beginning and each end of a slice.
//!
//! Slices on one track must nest, so only the call stack lies on a thread's track:
//!
//! ```text
//! process
//! ├─ thread            regions, polls, nested intervals, instants
//! │  └─ phase enum     one track for each
//! ├─ detached event    as many tracks as keep its intervals apart; the viewer draws them as one
//! └─ async region      the same for its calls that had several polls, each with those inside it
//! ```
//!
//! Each process is a packet sequence of its own, in which a name is interned at its first use.

mod annotations;
mod edge;
mod proto;

use std::collections::HashMap;

use anyhow::Result;
use probe_format::layout::mpi::Exchange;
use probe_format::schema::Value;
use probe_report::trace::Track;
use prost::Message;

use super::ids::SystemIds;
use super::lanes::DetachedLanes;
use super::{Entry, Item, Output, Sink, Source, TaskEdge};
use edge::Edge;
use proto::{Interned, InternedData, TracePacket, TrackDescriptor};

pub struct Perfetto<'a> {
    output: &'a mut Output,
    encoded: Vec<u8>,
    ids: SystemIds,
    last_uuid: u64,
    sequence_id: u32,
    sequence: Sequence,
}

/// What has been written about the present process.
#[derive(Default)]
struct Sequence {
    pid: u32,
    process_track: u64,
    /// By thread.
    thread_tracks: Vec<u64>,
    /// By thread and the enum's id.
    phase_tracks: HashMap<(usize, u32), u64>,
    detached_tracks: DetachedLanes,
    /// By the keys of the tasks that are open.
    task_tracks: HashMap<u64, u64>,
    /// By probe, once it is interned: the ids of its name and of its category.
    interned: Vec<Option<(u64, u64)>>,
    names: HashMap<String, u64>,
    categories: HashMap<String, u64>,
}

impl<'a> Perfetto<'a> {
    pub fn new(output: &'a mut Output) -> Result<Self> {
        output.refuse_terminal("a Perfetto trace")?;
        let (ids, sequence) = Default::default();
        // Sequence 1 belongs to Perfetto's own tracing service.
        Ok(Self { output, encoded: Vec::new(), ids, last_uuid: 0, sequence_id: 1, sequence })
    }

    fn write(&mut self, packet: TracePacket) -> Result<()> {
        let packet = TracePacket { trusted_packet_sequence_id: self.sequence_id, ..packet };
        self.encoded.clear();
        proto::Trace { packet }.encode(&mut self.encoded)?;
        self.output.write(&self.encoded)
    }

    fn add_track(&mut self, descriptor: TrackDescriptor) -> Result<u64> {
        self.last_uuid += 1;
        let descriptor = Box::new(TrackDescriptor { uuid: self.last_uuid, ..descriptor });
        self.write(TracePacket { track_descriptor: Some(descriptor), ..Default::default() })?;
        Ok(self.last_uuid)
    }

    fn add_child_track(&mut self, parent: u64, name: &str) -> Result<u64> {
        self.add_track(TrackDescriptor { name: Some(name.into()), parent_uuid: Some(parent), ..Default::default() })
    }

    fn phase_track(&mut self, source: &Source, thread: usize, group: u32) -> Result<u64> {
        if let Some(&track) = self.sequence.phase_tracks.get(&(thread, group)) {
            return Ok(track);
        }
        let name = &source.probes[source.probe_index(group)].name;
        let track = self.add_child_track(self.sequence.thread_tracks[thread], name)?;
        self.sequence.phase_tracks.insert((thread, group), track);
        Ok(track)
    }

    /// It stays taken until it is freed.
    fn detached_track(&mut self, source: &Source, entry: Entry) -> Result<u64> {
        let mut tracks = std::mem::take(&mut self.sequence.detached_tracks);
        let name = &source.probes[entry.probe].name;
        let track = tracks.take(entry, || self.add_child_track(self.sequence.process_track, name));
        self.sequence.detached_tracks = tracks;
        track
    }

    fn intern(&mut self, name: &str, category: &str) -> Result<(u64, u64)> {
        let (name, event_names) = intern(&mut self.sequence.names, name);
        let (category, event_categories) = intern(&mut self.sequence.categories, category);
        if event_names.is_some() || event_categories.is_some() {
            let interned_data = Some(Box::new(InternedData { event_categories, event_names }));
            let sequence_flags = proto::SEQ_NEEDS_INCREMENTAL_STATE;
            self.write(TracePacket { interned_data, sequence_flags, ..Default::default() })?;
        }
        Ok((name, category))
    }

    #[cold]
    fn intern_probe(&mut self, source: &Source, probe: usize) -> Result<(u64, u64)> {
        let label = self.intern(&source.probes[probe].name, &source.probes[probe].category)?;
        Ok(*self.sequence.interned[probe].insert(label))
    }

    /// The first edge of a slice, which has its name.
    #[inline]
    fn opening(&mut self, source: &Source, r#type: i32, track: u64, entry: Entry) -> Result<Edge> {
        let label = match self.sequence.interned[entry.probe] {
            Some(label) => label,
            None => self.intern_probe(source, entry.probe)?,
        };
        Ok(Edge { r#type, time: entry.begin, track, label: Some(label) })
    }

    /// An arrow points from the slice that began first, and a receive may begin before its send. So it ends at an instant.
    fn arrivals(&mut self, call: &Item, track: u64) -> Result<()> {
        let receives = call.messages.iter().filter(|message| message.exchange.kind == Exchange::RECEIVE);
        let flows = Vec::from_iter(receives.filter_map(|message| message.flow));
        if flows.is_empty() || call.clipped {
            return Ok(());
        }
        let label = Some(self.intern("received", "message")?);
        self.write(Edge { r#type: proto::TYPE_INSTANT, time: call.end, track, label }.with_flows(Vec::new(), flows))
    }

    #[inline]
    fn write_plain(&mut self, edge: Edge) -> Result<()> {
        self.output.write(edge.encode(self.sequence_id, &mut [0; edge::MAX_BYTES]))
    }
}

impl Sink for Perfetto<'_> {
    const HAS_TASKS: bool = true;
    const HAS_FLOWS: bool = true;

    fn process(&mut self, source: &Source) -> Result<()> {
        self.sequence_id += 1;
        self.write(TracePacket { sequence_flags: proto::SEQ_INCREMENTAL_STATE_CLEARED, ..Default::default() })?;
        let facts = &source.process.facts;
        let (pid, process_name) = (self.ids.process(facts.pid), source.name());
        let process = Some(proto::ProcessDescriptor { pid, cmdline: facts.command.clone(), process_name });
        let process_track = self.add_track(TrackDescriptor { process, ..Default::default() })?;
        self.sequence =
            Sequence { pid, process_track, interned: vec![None; source.probes.len()], ..Default::default() };
        Ok(())
    }

    fn thread(&mut self, source: &Source) -> Result<()> {
        let (pid, thread) = (self.sequence.pid, &source.threads[self.sequence.thread_tracks.len()]);
        let tid = self.ids.thread(thread.tid);
        let thread = Some(proto::ThreadDescriptor { pid, tid, thread_name: thread.name.clone() });
        let track = self.add_track(TrackDescriptor { thread, ..Default::default() })?;
        self.sequence.thread_tracks.push(track);
        Ok(())
    }

    #[inline]
    fn enter(&mut self, source: &Source, entry: Entry) -> Result<()> {
        let track = self.sequence.thread_tracks[entry.thread];
        let edge = self.opening(source, proto::TYPE_SLICE_BEGIN, track, entry)?;
        self.write_plain(edge)
    }

    /// A message leaves as its call begins.
    fn enter_call(&mut self, source: &Source, entry: Entry, messages: &[super::Message]) -> Result<()> {
        let edge = self.opening(source, proto::TYPE_SLICE_BEGIN, self.sequence.thread_tracks[entry.thread], entry)?;
        let sends = messages.iter().filter(|message| message.exchange.kind == Exchange::SEND);
        self.write(edge.with_flows(Vec::new(), sends.filter_map(|message| message.flow).collect()))
    }

    /// The arguments go with the end, when the outcome and the decoder's text are known.
    #[inline]
    fn interval(&mut self, source: &Source, item: &Item) -> Result<()> {
        let track = match item.track {
            Track::Stack => self.sequence.thread_tracks[item.entry.thread],
            Track::Phases(group) => self.phase_track(source, item.entry.thread, group)?,
            Track::Detached(_) => {
                let track = self.detached_track(source, item.entry)?;
                self.sequence.detached_tracks.free(item.entry, item.end, track);
                track
            }
        };
        if item.track != Track::Stack {
            let edge = self.opening(source, proto::TYPE_SLICE_BEGIN, track, item.entry)?;
            self.write_plain(edge)?;
        }
        if !item.messages.is_empty() {
            self.arrivals(item, track)?;
        }
        let edge = Edge { r#type: proto::TYPE_SLICE_END, time: item.end, track, label: None };
        match annotations::of(source, item) {
            Some(arguments) => self.write(edge.with(arguments)),
            None => self.write_plain(edge),
        }
    }

    fn task(&mut self, source: &Source, key: u64, edge: TaskEdge) -> Result<()> {
        let closing = |time, track| Edge { r#type: proto::TYPE_SLICE_END, time, track, label: None };
        match edge {
            TaskEdge::Begin(entry) => {
                let track = self.detached_track(source, entry)?;
                self.sequence.task_tracks.insert(key, track);
                let edge = self.opening(source, proto::TYPE_SLICE_BEGIN, track, entry)?;
                self.write_plain(edge)
            }
            TaskEdge::Poll(entry, end) => {
                let (track, label) = (self.sequence.task_tracks[&key], Some(self.intern("poll", "poll")?));
                self.write_plain(Edge { r#type: proto::TYPE_SLICE_BEGIN, time: entry.begin, track, label })?;
                let tid = Value::Unsigned(source.threads[entry.thread].tid.into());
                self.write(closing(end, track).with(vec![annotations::named("tid", tid)]))
            }
            TaskEdge::End { entry, end, unfinished, cancelled, start_lost } => {
                let track = self.sequence.task_tracks.remove(&key).expect("a task begins before it ends");
                self.sequence.detached_tracks.free(entry, end, track);
                let marks = [("unfinished", unfinished), ("cancelled", cancelled), ("start_lost", start_lost)];
                let marks = marks.into_iter().filter(|mark| mark.1);
                self.write(
                    closing(end, track)
                        .with(marks.map(|(name, _)| annotations::named(name, Value::Bool(true))).collect()),
                )
            }
        }
    }

    fn instant(&mut self, source: &Source, item: &Item) -> Result<()> {
        let track = self.sequence.thread_tracks[item.entry.thread];
        let edge = self.opening(source, proto::TYPE_INSTANT, track, item.entry)?;
        self.write(edge.with(annotations::of(source, item).unwrap_or_default()))
    }
}

/// The id of `text`, with its definition if it is new.
fn intern(table: &mut HashMap<String, u64>, text: &str) -> (u64, Option<Interned>) {
    let new = table.len() as u64 + 1;
    let iid = *table.entry(text.into()).or_insert(new);
    (iid, (iid == new).then(|| Interned { iid, name: text.into() }))
}
