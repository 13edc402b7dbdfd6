//! An OTF2 archive, written by the real library.
//!
//! Events on one location must nest and come in order of time:
//!
//! ```text
//! host                     a node of the system tree
//! └─ process               a location group
//!    ├─ thread             regions, polls, nested intervals; an instant is a region of no length
//!    ├─ thread: enum       the phases of one enum
//!    └─ event (detached)   as many locations as keep its intervals apart
//! ```

mod definitions;
mod library;
mod mpi;
mod spool;

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use probe_report::trace::Track;

use super::arguments::Arguments;
use super::lanes::DetachedLanes;
use super::{Entry, Item, Sink, Source, TracedRun};
use definitions::Definitions;
pub use library::Library;
use library::{Archive, Definition};
use mpi::Communicators;
use spool::{Event, Kind, Spool};

pub struct Otf2<'a> {
    communicators: Communicators<'a>,
    definitions: Definitions,
    spool: Spool,
    origin_unix_ns: u64,
    latest_time: u64,
    /// How many locations earlier processes had.
    locations: u64,
    group: Group,
}

/// The present process. Its locations go by the numbers of their queues in the spool.
#[derive(Default)]
struct Group {
    id: u32,
    /// By queue.
    names: Vec<String>,
    /// By thread.
    threads: Vec<usize>,
    /// By thread and the enum's id.
    phases: HashMap<(usize, u32), usize>,
    detached: DetachedLanes,
    /// By probe, once it is defined.
    regions: Vec<Option<u32>>,
}

impl<'a> Otf2<'a> {
    pub fn new(library: Library, directory: &Path, run: &'a TracedRun) -> Result<Self> {
        let (mut definitions, spool) =
            (Definitions::new(Archive::create(library, directory)?)?, Spool::new(directory)?);
        let (communicators, origin_unix_ns) = (Communicators::new(&run.job, &mut definitions)?, run.origin_unix_ns());
        Ok(Self {
            communicators,
            definitions,
            spool,
            origin_unix_ns,
            latest_time: 0,
            locations: 0,
            group: Group::default(),
        })
    }

    fn queue(&mut self, source: &Source, item: &Item) -> Result<usize> {
        let Group { names, threads, phases, detached, .. } = &mut self.group;
        let Entry { thread, probe, .. } = item.entry;
        let mut add = |name| add_location(&mut self.spool, names, name);
        Ok(match item.track {
            Track::Stack => threads[thread],
            Track::Phases(group) => {
                *phases.entry((thread, group)).or_insert_with(|| add(source.phase_lane_name(thread, group)))
            }
            Track::Detached(_) => {
                detached.place(item, || Ok(add(format!("{} (detached)", source.probes[probe].name)) as u64))? as usize
            }
        })
    }

    fn region(&mut self, source: &Source, probe: usize) -> Result<u32> {
        match self.group.regions[probe] {
            Some(region) => Ok(region),
            None => Ok(*self.group.regions[probe].insert(self.definitions.region(&source.probes[probe])?)),
        }
    }

    fn push_enter(&mut self, source: &Source, queue: usize, entry: Entry) -> Result<()> {
        let region = self.region(source, entry.probe)?;
        self.spool.push(queue, Event { kind: Kind::Enter.into(), time: entry.begin, region, ..Event::default() })
    }

    /// A call that the window has cut keeps none, since their times may lie outside it.
    fn push_mpi_events(&mut self, source: &Source, queue: usize, item: &Item) -> Result<()> {
        let Some(member) = source.member.filter(|_| !item.clipped) else { return Ok(()) };
        let name = &source.probes[item.entry.probe].name;
        let events = item.messages.iter().filter_map(|it| self.communicators.events(member, name, &it.exchange));
        let mut events = Vec::from_iter(events.flatten());
        events.sort_by_key(|&(at_end, ..)| at_end);
        events.into_iter().try_for_each(|(at_end, kind, transfer)| {
            let time = if at_end { item.end } else { item.entry.begin };
            self.spool.push(queue, Event { kind: kind.into(), time, transfer: Some(transfer), ..Event::default() })
        })
    }

    /// Writes the locations of the present process.
    fn write_locations(&mut self) -> Result<()> {
        for (queue, name) in self.group.names.iter().enumerate() {
            let (id, name, mut events) = (self.locations, self.definitions.string(name)?, 0);
            self.locations += 1;
            self.definitions.archive.write_events(id, |writer| {
                events = self.spool.replay(queue, |event| {
                    for attribute in &event.attributes {
                        writer.attach(attribute.id, attribute.r#type as u8, attribute.bits)?;
                    }
                    writer.write(&event)
                })?;
                Ok(())
            })?;
            self.definitions.archive.define(Definition::Location { id, name, events, group: self.group.id })?;
        }
        self.spool.clear()
    }
}

fn add_location(spool: &mut Spool, names: &mut Vec<String>, name: String) -> usize {
    spool.add_queue();
    names.push(name);
    names.len() - 1
}

impl Sink for Otf2<'_> {
    fn process(&mut self, source: &Source) -> Result<()> {
        let id = self.definitions.process(source)?;
        self.communicators.locations.extend(source.member.map(|member| (member, self.locations)));
        self.group = Group { id, regions: vec![None; source.probes.len()], ..Group::default() };
        Ok(())
    }

    fn thread(&mut self, source: &Source) -> Result<()> {
        let name = source.threads[self.group.threads.len()].name.clone();
        self.group.threads.push(add_location(&mut self.spool, &mut self.group.names, name));
        Ok(())
    }

    fn enter(&mut self, source: &Source, entry: Entry) -> Result<()> {
        self.push_enter(source, self.group.threads[entry.thread], entry)
    }

    /// The attributes go with the end, when the outcome and the decoder's text are known.
    fn interval(&mut self, source: &Source, item: &Item) -> Result<()> {
        let (queue, region) = (self.queue(source, item)?, self.region(source, item.entry.probe)?);
        if item.track != Track::Stack {
            self.push_enter(source, queue, item.entry)?;
        }
        self.push_mpi_events(source, queue, item)?;
        let arguments = Arguments::of(source, &Item { messages: &[], ..*item }).unwrap_or_default().0.into_iter();
        let attributes = arguments.map(|(name, value)| self.definitions.attribute(name, value));
        let attributes = attributes.collect::<Result<_>>()?;
        self.latest_time = self.latest_time.max(item.end);
        self.spool.push(queue, Event { kind: Kind::Leave.into(), time: item.end, region, attributes, transfer: None })
    }

    fn instant(&mut self, source: &Source, item: &Item) -> Result<()> {
        self.enter(source, item.entry)?;
        self.interval(source, item)
    }

    fn end_process(&mut self) -> Result<()> {
        // Readers refuse an archive without a location, and an idle rank should be seen.
        if self.group.names.is_empty() {
            add_location(&mut self.spool, &mut self.group.names, "(no events)".into());
        }
        self.write_locations()
    }

    fn finish(mut self) -> Result<()> {
        self.communicators.define(&mut self.definitions)?;
        let mut archive = self.definitions.archive;
        archive.define(Definition::Clock { length: self.latest_time, origin_unix_ns: self.origin_unix_ns })?;
        archive.close()
    }
}
