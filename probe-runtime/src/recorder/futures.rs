//! Async calls. Each poll is a frame that adds its time; the call is counted once, when the future ends.
//!
//! In a trace, a future that is left pending gets a key, which joins its polls.
//!
//! Under a budget, the first poll decides whether a call is timed, and the later ones follow it.

use probe_format::layout::record::{Suspension, long};
use probe_format::layout::{octave, pair, region, wait};

use super::control::route;
use super::node::Node;
use super::stack::{self, Closed, Leaving};
use super::tasks::Listing;
use super::tree::leads_to;
use super::{InRuntime, NO_INSTANCE, Recorder, enter, local};
use crate::catalog::Site;
use crate::sys::Word;

/// What a future carries from poll to poll, and so from thread to thread. Times are active ticks.
#[derive(Clone, Default)]
pub struct Progress {
    /// The start of the first poll, or zero before it and after the last.
    first: u64,
    /// The end of the latest poll.
    latest: u64,
    busy: u64,
    /// Where the latest poll was: the node's id, and the recorder's slot as far as it fits.
    node: u32,
    slot: u16,
    /// Under a budget, the calls that this one stands for, itself included, or [`UNTIMED`]. Otherwise zero.
    weight: u16,
    listing: Listing,
    /// The latest that is in the trace.
    suspension: Suspension,
}

/// The weight of a call that is only counted. No sample interval is as long.
const UNTIMED: u16 = u16::MAX;

impl Progress {
    #[inline(always)]
    pub fn is_under_way(&self) -> bool {
        self.first != 0
    }

    #[inline(always)]
    pub fn mark_ended(&mut self) {
        self.first = 0;
    }

    /// Whether a budget has decided how its polls are recorded.
    #[inline(always)]
    fn is_weighed(&self) -> bool {
        self.weight != 0
    }

    /// Begins the frame in which a cancelled future's destructors run.
    #[inline(always)]
    pub fn begin_cancelling(&self, site: &'static Site, instance: &'static str) {
        if self.is_under_way() {
            resume::<InRuntime>(site, instance, self);
        }
    }

    /// For a call whose end is not recorded.
    #[cold]
    #[inline(never)]
    pub extern "C" fn abandon(&mut self) {
        std::mem::take(self).listing.abandon();
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum PollEnd {
    Pending,
    /// Also by unwinding.
    Ready,
}

/// Begins a later poll as the earlier ones began, even if the site is off by now. It is generic as [`exit_poll`] is.
#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
pub extern "C" fn resume<Place>(site: &'static Site, instance: &'static str, progress: &Progress) -> u64 {
    progress.listing.show_running();
    let token = if site.is_off() || progress.is_weighed() {
        enter_again(site, instance, progress)
    } else {
        enter::<Place>(site, instance)
    };
    if progress.suspension.is_some()
        && let Some(recorder) = local::ready().filter(|recorder| token != 0 && recorder.stack.top().is_traced())
        && recorder.trace.remark(long::RESUME, progress.suspension.0).is_none()
    {
        recorder.trace_remark(long::RESUME, progress.suspension.0);
    }
    token
}

#[inline(never)]
fn enter_again(site: &'static Site, instance: &'static str, progress: &Progress) -> u64 {
    local::attaching().and_then(|recorder| recorder.enter_again(site, instance, progress)).unwrap_or(0)
}

/// Ends a poll. It is generic for the reason that [`super::InProgram`] gives.
///
/// Each usual case has a function of its own, in which the compiler leaves out what only the others need.
#[inline(never)]
pub extern "C" fn exit_poll<Place>(token: u64, progress: &mut Progress, end: PollEnd) {
    match end {
        PollEnd::Pending => exit_pending::<Place>(token, progress),
        PollEnd::Ready if progress.is_under_way() => exit_last::<Place>(token, progress),
        PollEnd::Ready => exit_only::<Place>(token, progress),
    }
}

#[inline(never)]
extern "C" fn exit_pending<Place>(token: u64, progress: &mut Progress) {
    if exit_fast::<false>(token, progress, PollEnd::Pending).is_none() {
        exit_on_budget(token, progress, PollEnd::Pending);
    }
}

#[inline(never)]
extern "C" fn exit_last<Place>(token: u64, progress: &mut Progress) {
    if exit_fast::<false>(token, progress, PollEnd::Ready).is_none() {
        exit_on_budget(token, progress, PollEnd::Ready);
    }
}

#[inline(never)]
extern "C" fn exit_only<Place>(token: u64, progress: &mut Progress) {
    if exit_fast::<true>(token, &mut Progress::default(), PollEnd::Ready).is_none() {
        exit_poll_slowly(token, progress, PollEnd::Ready);
    }
}

#[inline(never)]
extern "C" fn exit_on_budget(token: u64, progress: &mut Progress, end: PollEnd) {
    if exit_fast::<true>(token, progress, end).is_none() {
        exit_poll_slowly(token, progress, end);
    }
}

/// `None`, with nothing counted, if anything is unusual, or if there is a budget and `MAY_SAMPLE` is false.
#[inline(always)]
fn exit_fast<const MAY_SAMPLE: bool>(token: u64, progress: &mut Progress, end: PollEnd) -> Option<()> {
    let recorder = local::ready().filter(|it| it.route() < if MAY_SAMPLE { route::SLOW } else { route::BUDGET })?;
    let (leaving, mut suspension) = (recorder.stack.top().leaving(token)?, progress.suspension);
    let is_timed = !(MAY_SAMPLE && stack::is_untimed(token));
    if end == PollEnd::Pending && recorder.trace.is_on() && is_timed {
        suspension = recorder.suspension_after(suspension);
        recorder.trace.remark(long::SUSPEND, suspension.0)?;
    }
    let poll = recorder.close_fast(leaving, is_timed)?;
    progress.suspension = suspension;
    recorder.count_poll::<MAY_SAMPLE>(&poll, token, progress, end);
    Some(())
}

#[cold]
#[inline(never)]
extern "C" fn exit_poll_slowly(token: u64, progress: &mut Progress, end: PollEnd) {
    let done = local::attached().and_then(|recorder| {
        let poll = recorder.close(token, recorder.now_for_ending(token), |tick| {
            if end == PollEnd::Pending {
                progress.suspension = recorder.suspension_after(progress.suspension);
                recorder.trace_remark(long::SUSPEND, progress.suspension.0);
            }
            recorder.trace_exit(tick);
        })?;
        recorder.count_poll::<true>(&poll, token, progress, end);
        Some(())
    });
    if done.is_none() && end == PollEnd::Ready {
        progress.abandon();
    }
}

/// Ends the frame in which a cancelled future's destructors ran, and counts the call. That frame is no poll.
#[cold]
pub fn end_cancelling(site: &'static Site, instance: &'static str, progress: &Progress) {
    let Some(recorder) = local::attaching() else { return progress.listing.abandon() };
    let id = recorder.probe_of_call(site, instance).map(|probe| probe.id);
    // What opened the frame had no way to hand its token on. It is the region's innermost frame.
    let frame = recorder.stack.downwards().find(|frame| frame.probe().is_some() && Some(frame.node().stats.id) == id);
    let now = frame.map_or_else(|| recorder.now(), |frame| recorder.now_for_ending(frame.token()));
    let trace = |tick| {
        recorder.trace_remark(long::CANCEL, progress.suspension.0);
        recorder.trace_exit(tick);
    };
    let progress = match frame.and_then(|frame| recorder.close(frame.token(), now, trace)) {
        Some(dropping) => {
            Progress { latest: dropping.end, busy: recorder.busy_after(&dropping, progress), ..*progress }
        }
        None => progress.clone(),
    };
    recorder.unlist_task(progress.listing);
    if let Some(node) = recorder.node_of(&progress, site, instance)
        && recorder.count_future(node, &progress, now.active)
    {
        node.stats.words[region::CANCELLED].add(1);
    }
}

/// Counts a call whose last poll was not known to be that.
pub fn close_span(site: &'static Site, progress: &Progress) {
    let Some(recorder) = local::attaching() else { return progress.listing.abandon() };
    if progress.suspension.is_some() && recorder.trace.is_on() {
        let was_left_here = progress.slot == recorder.memory.pages.slot as u16;
        let trace = if was_left_here { Recorder::trace_remark } else { Recorder::trace_remark_now };
        trace(&recorder, long::CLOSE, progress.suspension.0);
    }
    recorder.unlist_task(progress.listing);
    // Most spans are closed right where they were left.
    let here = recorder
        .tree
        .known_child(recorder.stack.top().node(), site, NO_INSTANCE)
        .filter(|node| node.id == progress.node);
    here.or_else(|| recorder.node_of(progress, site, NO_INSTANCE)).inspect(|node| {
        recorder.count_future(node, progress, progress.latest);
    });
}

impl Recorder {
    /// The node of a future's latest poll if that was on this thread, and else the node for a call from here.
    #[inline]
    fn node_of(&self, progress: &Progress, site: &'static Site, instance: &str) -> Option<&'static Node> {
        let polled_here =
            self.tree.node_of_future(progress.node).filter(|_| progress.slot == self.memory.pages.slot as u16);
        // After a fork, the same numbers may mean another node.
        let is_its_own = |node: &&Node| self.probe_of_call(site, instance).is_some_and(|it| it.id == node.stats.id);
        let polled_here = polled_here.filter(|node| leads_to(node, site, instance) || is_its_own(node));
        polled_here.and_then(|node| self.tree.meet(node, &self.memory.arena)).or_else(|| self.child(site, instance))
    }

    #[inline(always)]
    fn suspension_after(&self, latest: Suspension) -> Suspension {
        if latest.is_some() {
            latest.next()
        } else {
            Suspension::first(self.memory.pages.slot as u16, self.next_key() as u32)
        }
    }

    /// The active tick since which the figures count.
    #[inline(always)]
    pub(super) fn window_start(&self) -> u64 {
        self.control.get().reset_at.max(self.session.first_tick)
    }

    /// A call from before a reset or a fork is timed from then on, and stands for itself alone.
    #[inline(always)]
    fn weight(&self, progress: &Progress) -> u16 {
        if progress.is_weighed() && progress.first < self.window_start() { 1 } else { progress.weight }
    }

    fn enter_again(&self, site: &'static Site, instance: &str, progress: &Progress) -> Option<u64> {
        let node = self.child(site, instance)?;
        let skipped = match self.weight(progress) {
            _ if self.is_paused() => None,
            0 => None,
            UNTIMED => return Some(self.stack.begin(self.next_frame(node)?, node, None)),
            weight => Some(weight - 1),
        };
        self.open_at(node, skipped, |probe, tick| self.trace_enter(tick, probe))
    }

    /// `None`, with nothing changed, if the trace has no room or the CPU clock is due.
    #[inline(always)]
    fn close_fast(&self, leaving: Leaving, is_timed: bool) -> Option<Closed> {
        let (start, outermost) = (leaving.frame.start(), leaving.frame.is_outermost());
        let closed =
            Closed { node: leaving.node, start, end: start, ticks: None, skipped: 0, outermost, hidden: false };
        if !is_timed {
            self.stack.end(leaving, None);
            return Some(closed);
        }
        leaving.shown.announce_end();
        let now = self.undisturbed_now()?;
        self.trace.exit_fast(now.tick)?;
        let timing = leaving.timing(now.active);
        self.stack.end(leaving, Some(timing));
        Some(Closed { end: now.active, ticks: Some(timing.ticks), ..closed })
    }

    /// The call's busy time, with that of a frame that has just ended.
    #[inline(always)]
    fn busy_after(&self, frame: &Closed, progress: &Progress) -> u64 {
        let earlier = if progress.latest > self.window_start() { progress.busy } else { 0 };
        // With the clock's own cost, which a sample has taken off its ticks; it would count as waiting.
        earlier.saturating_add(frame.ticks.map_or(0, |_| frame.end.saturating_sub(frame.start)))
    }

    #[inline(always)]
    fn count_poll<const MAY_SAMPLE: bool>(&self, poll: &Closed, token: u64, progress: &mut Progress, end: PollEnd) {
        let busy = self.busy_after(poll, progress);
        let (first, weight) = match poll.ticks {
            _ if progress.is_under_way() => (progress.first, if MAY_SAMPLE { self.weight(progress) } else { 0 }),
            // All that matters of its start is that it is before the next reset.
            None => (self.window_start().max(1), UNTIMED),
            Some(_) if MAY_SAMPLE && self.options.budget_millionths.is_some() => (poll.start.max(1), poll.skipped + 1),
            Some(_) => (poll.start.max(1), 0),
        };
        let (node, slot) = (poll.node, self.memory.pages.slot as u16);
        let so_far = Progress { first, latest: poll.end, busy, node: node.id, slot, weight, ..*progress };
        if !poll.hidden {
            node.stats.words[region::POLLS].add(1);
            if poll.ticks.is_none() {
                node.stats.words[region::UNTIMED_POLLS].add(1);
            }
        }
        if end == PollEnd::Ready {
            self.unlist_task(progress.listing);
            self.count_future(node, &so_far, poll.end);
            *progress = Progress::default();
            return;
        }
        // Even a call that a budget does not time may be the one that hangs.
        let since = if poll.ticks.is_some() { poll.end } else { self.now().active };
        let began = match weight {
            UNTIMED => progress.listing.first_tick().unwrap_or(since),
            _ => first,
        };
        let (place, calls) = (pair(node.id, self.memory.pages.slot), pair(token as u32, self.stack.calls_so_far()));
        progress.listing = self.list_task(progress.listing, [place, began, since, calls]);
        (progress.first, progress.latest, progress.busy) = (first, poll.end, busy);
        (progress.node, progress.slot, progress.weight) = (node.id, slot, weight);
    }

    #[inline(never)]
    fn find_waits(&self, node: &Node) -> Option<&'static [Word; wait::WORDS]> {
        self.waits_of(node).inspect(|&words| node.stats.extras.latest_waits.set(Some((node.id, words))))
    }

    /// Returns whether the call counted.
    #[inline(always)]
    fn count_future(&self, node: &Node, progress: &Progress, end: u64) -> bool {
        let (control, stats) = (self.control.get(), node.stats);
        if progress.weight == UNTIMED {
            node.count_call();
            return true;
        }
        if control.hides(progress.first) {
            return false;
        }
        let busy = if progress.latest >= self.window_start() { progress.busy } else { 0 };
        let latency = end.saturating_sub(progress.first.max(self.window_start()));
        self.count_call(node, busy);
        let calls = u64::from(self.weight(progress).max(1));
        stats.words[region::LATENCY].add(latency.wrapping_mul(calls));
        if latency > busy {
            let pending = (latency - busy).saturating_mul(calls);
            stats.words[region::WAIT].add(pending);
            let known = stats.extras.latest_waits.get().filter(|&(id, _)| id == node.id).map(|(_, words)| words);
            known.or_else(|| self.find_waits(node)).inspect(|words| words[wait::PENDING].add(pending));
        }
        let bucket = stats.extras.latencies.bucket(latency, (stats.id, octave::LATENCIES), &self.memory);
        self.unless_missed(bucket).inspect(|bucket| bucket.add(1));
        true
    }
}
