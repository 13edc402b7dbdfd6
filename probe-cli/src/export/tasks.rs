//! Joins the polls of a future into one interval, from the first to its end.

use std::collections::HashMap;

use anyhow::Result;
use probe_format::layout::record::Suspension;
use probe_report::trace::{InOrder, Poll};

use super::{Entry, Selection};

/// What a format is told of a task. Those of one come in this order.
#[derive(Clone, Copy)]
pub enum TaskEdge {
    Begin(Entry),
    /// With its end.
    Poll(Entry, u64),
    End {
        entry: Entry,
        end: u64,
        unfinished: bool,
        cancelled: bool,
        /// Whether it had polls before the first that is in the trace.
        start_lost: bool,
    },
}

enum Seen {
    Poll { entry: Entry, end: u64, poll: Poll, unfinished: bool },
    Close,
}

struct Task {
    first: Entry,
    /// The end of its first poll, while that is the only one. A span that is entered once is no task.
    held: Option<u64>,
    latest_end: u64,
    is_sent: bool,
    start_lost: bool,
}

type Send<'a> = &'a mut dyn FnMut(u64, TaskEdge) -> Result<()>;

#[derive(Default)]
pub(super) struct Tasks {
    seen: InOrder<(u64, Seen)>,
    /// By their keys.
    open: HashMap<u64, Task>,
}

impl Tasks {
    /// Takes a poll that has ended at a tick.
    pub fn add_poll(&mut self, (thread, tick): (u32, u64), entry: Entry, end: u64, poll: Poll, unfinished: bool) {
        if let Some(suspension) = [poll.resumes, poll.suspends].into_iter().find(|it| it.is_some()) {
            self.seen.push(thread, tick, (suspension.call(), Seen::Poll { entry, end, poll, unfinished }));
        }
    }

    pub fn add_close(&mut self, (thread, tick): (u32, u64), suspension: Suspension) {
        self.seen.push(thread, tick, (suspension.call(), Seen::Close));
    }

    /// Sends all up to a tick, each edge with its task's key.
    pub fn release(&mut self, tick: u64, selection: &Selection, send: Send) -> Result<()> {
        self.seen.release(tick, |_, _, (key, seen)| {
            let mut edges = Edges { key, selection, send };
            let Seen::Poll { entry, end, poll, unfinished } = seen else {
                let task = self.open.remove(&key).filter(|task| task.held.is_none());
                return task.map_or(Ok(()), |task| edges.end(task.latest_end, task, false, false));
            };
            let mut task = match self.open.remove(&key) {
                Some(mut task) => edges.poll(&mut task, entry, end).map(|()| task)?,
                None => Task {
                    first: entry,
                    held: Some(end),
                    latest_end: end,
                    is_sent: false,
                    start_lost: poll.resumes.is_some(),
                },
            };
            task.latest_end = task.latest_end.max(end);
            if poll.suspends.is_some() {
                self.open.insert(key, task);
                return Ok(());
            }
            edges.end(task.latest_end, task, unfinished, poll.cancels)
        })
    }

    /// Those that still wait last until `end`, or without one until their latest polls.
    pub fn finish(mut self, end: Option<u64>, selection: &Selection, send: Send) -> Result<()> {
        self.release(u64::MAX, selection, send)?;
        let mut open = Vec::from_iter(self.open);
        open.sort_by_key(|(key, task)| (task.first.begin, *key));
        open.into_iter().try_for_each(|(key, task)| {
            Edges { key, selection, send }.end(end.unwrap_or(0).max(task.latest_end), task, true, false)
        })
    }
}

/// Sends those edges of one task that are selected. Its beginning waits for the first of them.
struct Edges<'a, 'b> {
    key: u64,
    selection: &'a Selection<'a>,
    send: &'a mut (dyn FnMut(u64, TaskEdge) -> Result<()> + 'b),
}

impl Edges<'_, '_> {
    fn clip(&self, entry: Entry, end: u64) -> (Entry, u64) {
        let window = &self.selection.window;
        (Entry { begin: entry.begin.max(window.start), ..entry }, end.min(window.end))
    }

    fn begin(&mut self, task: &mut Task) -> Result<()> {
        let entry = self.clip(task.first, 0).0;
        if std::mem::replace(&mut task.is_sent, true) { Ok(()) } else { (self.send)(self.key, TaskEdge::Begin(entry)) }
    }

    fn send_poll(&mut self, task: &mut Task, entry: Entry, end: u64) -> Result<()> {
        if !self.selection.covers(entry.begin, end) {
            return Ok(());
        }
        self.begin(task)?;
        let (entry, end) = self.clip(entry, end);
        (self.send)(self.key, TaskEdge::Poll(entry, end))
    }

    fn send_held(&mut self, task: &mut Task) -> Result<()> {
        task.held.take().map_or(Ok(()), |end| self.send_poll(task, task.first, end))
    }

    fn poll(&mut self, task: &mut Task, entry: Entry, end: u64) -> Result<()> {
        self.send_held(task)?;
        // Two threads may be in one span at once, but slices have to nest.
        let begin = entry.begin.max(task.latest_end);
        self.send_poll(task, Entry { begin, ..entry }, end.max(begin))
    }

    fn end(&mut self, end: u64, mut task: Task, unfinished: bool, cancelled: bool) -> Result<()> {
        self.send_held(&mut task)?;
        if !task.is_sent && !self.selection.covers(task.first.begin, end) {
            return Ok(());
        }
        self.begin(&mut task)?;
        let (entry, end) = self.clip(task.first, end);
        (self.send)(self.key, TaskEdge::End { entry, end, unfinished, cancelled, start_lost: task.start_lost })
    }
}
