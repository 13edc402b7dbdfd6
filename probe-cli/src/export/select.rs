//! The stage that all formats share: `--from`, `--to`, `--filter` and `--min-duration`.
//!
//! Whether a call is long enough is known only at its end, but a format must hear of it before anything inside it. So
//! entries wait on their thread's stack. When something is selected, the entries around it are too, being at least as
//! long, and those that still wait go out first.

use std::ops::Range;

use anyhow::Result;
use probe_format::Filter;
use probe_report::Process;
use probe_report::trace::{Link, Span, Step, Track};

use super::job::{Counter, Job, Member};
use super::run::Axis;
use super::tasks::Tasks;
use super::{Entry, Item, Message, Sink, Source};

/// What to export.
pub struct Selection<'a> {
    /// Nanoseconds from the start of the run. An interval that crosses an edge is cut there.
    pub window: Range<u64>,
    /// Applies to paths.
    pub filter: Filter<'a>,
    /// Applies to the whole interval, before the window cuts it.
    pub min_duration: u64,
}

impl Selection<'_> {
    #[inline]
    pub(super) fn covers(&self, begin: u64, end: u64) -> bool {
        let overlaps = begin < self.window.end && (end > self.window.start || begin >= self.window.start);
        overlaps && end - begin >= self.min_duration
    }
}

/// A thread's open calls that pass the filter.
#[derive(Default)]
struct Stack {
    entries: Vec<Entry>,
    /// How many of them the sink has had.
    sent: usize,
    /// What the MPI call among them has done so far.
    messages: Vec<Message>,
}

/// One process's way through a [`Selection`].
pub(super) struct Selector<'a, S> {
    selection: &'a Selection<'a>,
    axis: Axis,
    source: Source<'a>,
    sink: &'a mut S,
    /// By probe.
    admitted: Vec<bool>,
    /// By thread.
    stacks: Vec<Stack>,
    /// The number and the index of the latest thread, which changes only between chunks.
    latest_thread: (u32, usize),
    tasks: Tasks,
    job: Option<(&'a Job, Counter)>,
    /// How many items the sink has had.
    exported: u64,
    /// How many of those have lost their start or their end.
    shortened: u64,
}

impl<'a, S: Sink> Selector<'a, S> {
    pub fn start(
        selection: &'a Selection,
        process: &'a Process,
        axis: Axis,
        (job, member): (&'a Job, Option<Member>),
        sink: &'a mut S,
    ) -> Result<Self> {
        let (source, job) = (Source::new(process, member), member.map(|member| (job, Counter::new(member))));
        sink.process(&source)?;
        let admitted = source.probes.iter().map(|probe| probe.passes(selection.filter)).collect();
        let (stacks, latest_thread, tasks, exported, shortened) = Default::default();
        Ok(Self { selection, axis, source, sink, admitted, stacks, latest_thread, tasks, job, exported, shortened })
    }

    /// Returns how many items the sink has had, and how many of those have lost their start or their end.
    pub fn finish(self) -> Result<[u64; 2]> {
        // Where events are lost, a task without an end may have had one.
        let process = self.source.process;
        let end = (process.shortfalls.lost_events == 0).then(|| self.axis.nanos(process.end_tick));
        self.tasks.finish(end, self.selection, &mut |key, edge| self.sink.task(&self.source, key, edge))?;
        Ok([self.exported, self.shortened])
    }

    #[inline]
    pub fn take(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Thread(thread) => {
                self.latest_thread = (thread.number, self.stacks.len());
                self.stacks.push(Stack::default());
                self.source.add_thread(thread);
                self.sink.thread(&self.source)
            }
            Step::Begin(span) => {
                if let Some(entry) = self.admit(span).filter(|_| span.track == Track::Stack) {
                    self.stacks[entry.thread].entries.push(entry);
                }
                Ok(())
            }
            Step::End(span) if self.job.is_some() && self.source.process.is_mpi_call(span.probe) => {
                let messages = std::mem::take(&mut self.stacks[self.source.thread_index(span.thread)].messages);
                self.admit(span).map_or(Ok(()), |entry| self.end(span, entry, &messages))
            }
            Step::End(span) => self.admit(span).map_or(Ok(()), |entry| self.end(span, entry, &[])),
            Step::Exchange(thread, &exchange) => {
                let message = self.job.as_mut().map(|(job, counter)| job.message(counter, exchange));
                self.stacks[self.source.thread_index(thread)].messages.extend(message);
                Ok(())
            }
            Step::Instant(span) => self.admit(span).map_or(Ok(()), |entry| self.instant(span, entry)),
            Step::Link(thread, tick, Link::Close(suspension)) if S::HAS_TASKS => {
                self.tasks.add_close((thread, tick), suspension);
                Ok(())
            }
            Step::Link(..) => Ok(()),
            Step::Gap(thread, ticks) => {
                let [from, to] = ticks.map(|tick| self.axis.nanos(tick));
                self.sink.gap(&self.source, self.source.thread_index(thread), [from, to]);
                Ok(())
            }
            Step::Passed(tick) => {
                self.tasks.release(tick, self.selection, &mut |key, edge| self.sink.task(&self.source, key, edge))
            }
        }
    }

    #[inline]
    fn admit(&mut self, span: &Span) -> Option<Entry> {
        let probe = self.source.probe_index(span.probe);
        if self.latest_thread.0 != span.thread {
            self.latest_thread = (span.thread, self.source.thread_index(span.thread));
        }
        self.admitted[probe].then(|| Entry { thread: self.latest_thread.1, probe, begin: self.axis.nanos(span.begin) })
    }

    #[inline]
    fn end(&mut self, span: &Span, entry: Entry, messages: &[Message]) -> Result<()> {
        let end = self.axis.nanos(span.end);
        if S::HAS_TASKS {
            self.tasks.add_poll((span.thread, span.end), entry, end, span.poll, span.unfinished);
        }
        let mut selected = self.selection.covers(entry.begin, end);
        let mut depth = 0;
        if span.track == Track::Stack {
            if selected {
                self.send_entries(entry.thread, messages)?;
            }
            let stack = &mut self.stacks[entry.thread];
            stack.entries.pop();
            depth = stack.entries.len();
            // A call that only touches the window's edge may have been sent for an instant on that edge.
            selected = stack.sent > depth;
            stack.sent = stack.sent.min(depth);
        }
        if !selected {
            return Ok(());
        }
        let item = Item { messages, ..self.item(span, entry, end, depth) };
        self.sink.interval(&self.source, &item)
    }

    fn instant(&mut self, span: &Span, entry: Entry) -> Result<()> {
        if !self.selection.covers(entry.begin, entry.begin) {
            return Ok(());
        }
        self.send_entries(entry.thread, &[])?;
        let item = self.item(span, entry, entry.begin, self.stacks[entry.thread].sent);
        self.sink.instant(&self.source, &item)
    }

    /// `messages` are those of the innermost.
    #[inline]
    fn send_entries(&mut self, thread: usize, messages: &[Message]) -> Result<()> {
        let stack = &mut self.stacks[thread];
        for (depth, &entry) in stack.entries.iter().enumerate().skip(stack.sent) {
            let entry = Entry { begin: entry.begin.max(self.selection.window.start), ..entry };
            if messages.is_empty() || depth + 1 < stack.entries.len() {
                self.sink.enter(&self.source, entry)?;
            } else {
                self.sink.enter_call(&self.source, entry, messages)?;
            }
        }
        stack.sent = stack.entries.len();
        Ok(())
    }

    #[inline]
    fn item<'s>(&mut self, span: &'s Span, entry: Entry, end: u64, depth: usize) -> Item<'s> {
        self.exported += 1;
        self.shortened += u64::from(span.is_cut || span.end_is_lost);
        let window = &self.selection.window;
        let moved = span.end_thread != span.thread;
        Item {
            entry: Entry { begin: entry.begin.max(window.start), ..entry },
            end: end.min(window.end),
            track: span.track,
            depth,
            end_thread: if moved { self.source.thread_index(span.end_thread) } else { entry.thread },
            unfinished: span.unfinished,
            start_lost: span.is_cut,
            end_lost: span.end_is_lost,
            clipped: entry.begin < window.start || end > window.end,
            payload: span.payload.as_deref(),
            messages: &[],
        }
    }
}
