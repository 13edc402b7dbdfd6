//! The hot path: entering and leaving a region.
//!
//! [`enter`] and [`exit`] first try the fast path: the counter as the clock, nothing changed since the last call,
//! everything already allocated, and the CPU clock not due. They check all of that before they store anything, so that
//! otherwise the slow path can start afresh.
//!
//! A reading of the counter waits for every instruction before it. So a call costs about as much as the longest chain
//! of loads between two readings, and each reading is placed in the middle of its function's chain.
//!
//! A trace and all rare cases have functions of their own, so that statistics do not pay for their registers. All are
//! `extern "C"`, so that callers need no unwinding code and can jump to them.
//!
//! A debug build calls where an optimised one jumps, and gives each inlined function stack of its own. So the parts
//! here are not inlined there: the way to the slow path would overflow a small thread's stack.
#![allow(improper_ctypes_definitions, reason = "only Rust calls these")]

use std::num::NonZeroU64;

use probe_format::layout::{node, octave};

use super::control::route;
use super::local::{self, Busy};
use super::node::{Node, RegionStats};
use super::stack::{self, Frame, Timing};
use crate::catalog::Site;
use crate::memory::Search;
use crate::sys::hint::seldom;
use crate::sys::ticks;

/// Names the copy of [`enter`] and [`exit`] that is compiled with the program. Being generic, they are compiled in the
/// crate that calls them, where the call is direct and, in an executable, the thread-local is one load.
#[cfg(not(feature = "outlined"))]
pub enum InProgram {}
/// With this feature, there is only the one copy.
#[cfg(feature = "outlined")]
pub type InProgram = InRuntime;

/// Names the copy for this crate's own calls. If those used the other, the program would get that one from here.
pub enum InRuntime {}

/// Begins a call. Returns the token that ends it, or zero if it is not recorded.
#[inline(never)]
pub extern "C" fn enter<Place>(site: &'static Site, instance: &'static str) -> u64 {
    let Some((recorder, route)) = local::routed() else { return enter_slowly(site, instance) };
    let top = recorder.stack.top();
    if route == route::STATISTICS {
        return enter_timed(site, instance, recorder, top, |recorder, node, frame, tick| {
            if recorder.waits.is_due(tick) {
                return enter_node(recorder, node);
            }
            recorder.stack.begin(frame, node, Some(recorder.unpaused_at(tick).active))
        });
    }
    if route == route::TRACE {
        return enter_traced(site, instance, recorder);
    }
    if route != route::BUDGET || recorder.stack.leaf().is_some() {
        return fall_back_to_slow_path(site, instance, recorder);
    }
    match recorder.tree.seek_child(top.node(), site, instance).and_then(Search::at_once) {
        Some(node) => enter_on_budget(recorder, top, node),
        None => enter_on_budget_after_collision(site, instance, recorder),
    }
}

#[inline(never)]
extern "C" fn enter_traced(site: &'static Site, instance: &'static str, recorder: Busy) -> u64 {
    let top = recorder.stack.top();
    enter_timed(site, instance, recorder, top, begin_traced)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn enter_timed(
    site: &'static Site,
    instance: &'static str,
    recorder: Busy,
    top: &Frame,
    begin: impl FnOnce(Busy, &'static Node, &'static Frame, u64) -> u64,
) -> u64 {
    let Some(search) = recorder.tree.seek_child(top.node(), site, instance) else {
        return enter_by_another_site(site, instance, recorder);
    };
    search.prefetch();
    let tick = ticks::counter();
    match (search.at_once(), top.known_above()) {
        (Some(node), Some(frame)) => begin(recorder, node, frame, tick),
        _ => enter_after_collision(site, instance, recorder, tick),
    }
}

/// Also serves a run without a trace.
#[cfg_attr(not(debug_assertions), inline(always))]
fn begin_traced(recorder: Busy, node: &'static Node, frame: &'static Frame, tick: u64) -> u64 {
    if recorder.waits.is_due(tick) || recorder.trace.enter_fast(tick, node.stats.id).is_none() {
        return enter_node(recorder, node);
    }
    recorder.stack.begin(frame, node, Some(recorder.unpaused_at(tick).active))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn enter_on_budget(recorder: Busy, top: &Frame, node: &'static Node) -> u64 {
    if node.sampler.skips_as_leaf() {
        return recorder.stack.open_leaf(node);
    }
    let sampler = node.next_sampler();
    match top.known_above() {
        Some(frame) if sampler.skips_next() => recorder.enter_untimed(frame, node, sampler),
        _ => enter_node(recorder, node),
    }
}

/// For a node that is not in its first place in the table. Most such are in the second, which takes few registers.
#[cold]
#[inline(never)]
extern "C" fn enter_after_collision(site: &'static Site, instance: &'static str, recorder: Busy, tick: u64) -> u64 {
    let top = recorder.stack.top();
    match (recorder.tree.child_in_second_place(top.node(), site, instance), top.known_above()) {
        (Some(node), Some(frame)) => begin_traced(recorder, node, frame, tick),
        _ => enter_after_search(site, instance, recorder, tick),
    }
}

/// A node that several sites share is in the table only for the first.
#[cold]
#[inline(never)]
extern "C" fn enter_by_another_site(site: &'static Site, instance: &'static str, recorder: Busy) -> u64 {
    enter_after_search(site, instance, recorder, ticks::counter())
}

#[cold]
#[inline(never)]
extern "C" fn enter_after_search(site: &'static Site, instance: &'static str, recorder: Busy, tick: u64) -> u64 {
    let top = recorder.stack.top();
    match (recorder.tree.known_child(top.node(), site, instance), top.known_above()) {
        (Some(node), Some(frame)) => begin_traced(recorder, node, frame, tick),
        _ => fall_back_to_slow_path(site, instance, recorder),
    }
}

#[cold]
#[inline(never)]
extern "C" fn enter_on_budget_after_collision(site: &'static Site, instance: &'static str, recorder: Busy) -> u64 {
    let top = recorder.stack.top();
    match recorder.tree.known_child(top.node(), site, instance) {
        Some(node) => enter_on_budget(recorder, top, node),
        None => fall_back_to_slow_path(site, instance, recorder),
    }
}

#[cold]
#[inline(never)]
extern "C" fn enter_node(recorder: Busy, node: &'static Node) -> u64 {
    enter_known(recorder, node).unwrap_or(0)
}

#[cold]
#[inline(never)]
extern "C" fn fall_back_to_slow_path(site: &'static Site, instance: &'static str, recorder: Busy) -> u64 {
    drop(recorder);
    enter_slowly(site, instance)
}

#[cold]
#[inline(never)]
extern "C" fn enter_slowly(site: &'static Site, instance: &'static str) -> u64 {
    let token = local::recording(site).and_then(|recorder| {
        let node = recorder.child(site, instance)?;
        enter_known(recorder, node)
    });
    token.unwrap_or(0)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn enter_known(recorder: Busy, node: &'static Node) -> Option<u64> {
    let skipped = match node.next_sampler() {
        _ if recorder.is_paused() => None,
        _ if node.sampler.skips_as_leaf() => return Some(recorder.stack.open_leaf(node)),
        sampler if sampler.times_all() => None,
        sampler if sampler.is_due() => Some(recorder.draw_interval(node, sampler)),
        sampler => return Some(recorder.enter_untimed(recorder.next_frame(node)?, node, sampler)),
    };
    recorder.open_at(node, skipped, |probe, tick| recorder.trace_enter(tick, probe))
}

/// Ends a call.
#[inline(never)]
pub extern "C" fn exit<Place>(token: NonZeroU64) {
    let Some((recorder, route)) = local::routed() else { return exit_slowly(token.get(), None) };
    if route == route::STATISTICS {
        return exit_timed::<false>(token, recorder);
    }
    if route == route::TRACE {
        return exit_traced(token, recorder);
    }
    match recorder.stack.top().leaving(token.get()).filter(|_| route == route::BUDGET) {
        Some(leaving) if stack::is_untimed(token.get()) => {
            recorder.stack.end(leaving, None);
            leaving.node.count_call();
        }
        Some(_) => exit_traced(token, recorder),
        None => {
            // The sooner a sampled call reads the clock, the less of its time is the recorder's.
            let tick = if route == route::BUDGET { NonZeroU64::new(ticks::counter()) } else { None };
            drop(recorder);
            exit_slowly(token.get(), tick);
        }
    }
}

/// Also serves a budget without a trace.
#[inline(never)]
extern "C" fn exit_traced(token: NonZeroU64, recorder: Busy) {
    exit_timed::<true>(token, recorder);
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn exit_timed<const MAY_TRACE: bool>(token: NonZeroU64, recorder: Busy) {
    let token = token.get();
    let Some(leaving) = recorder.stack.top().leaving(token) else {
        drop(recorder);
        return exit_slowly(token, None);
    };
    leaving.shown.announce_end();
    let tick = ticks::counter();
    if recorder.waits.is_due(tick) || (MAY_TRACE && recorder.trace.exit_fast(tick).is_none()) {
        return exit_top(recorder, tick);
    }
    let end = recorder.unpaused_at(tick).active;
    // One test serves for a counter that has gone back, and for the histogram's first octave.
    let ticks = end.wrapping_sub(leaving.frame.start());
    let Some(large) = NonZeroU64::new(ticks).filter(|_| ticks.cast_signed() >= octave::BUCKETS as i64) else {
        seldom();
        return end_top(recorder, end);
    };
    // Loading these again takes fewer instructions than keeping them through a trace's record.
    let leaving = if MAY_TRACE { leaving.again() } else { leaving };
    recorder.stack.end(leaving, Some(Timing { end, ticks }))[node::CALLS].add(1);
    if leaving.stats.add_large_duration_fast(large).is_none() {
        add_duration_slowly(recorder, leaving.stats, ticks);
    }
}

/// For a call of any length, whose end is in the trace. Where the counter ticks slowly, short calls all come here.
#[inline(never)]
extern "C" fn end_top(recorder: Busy, active: u64) {
    let leaving = recorder.stack.leaving();
    let timing = leaving.timing(active);
    recorder.stack.end(leaving, Some(timing));
    leaving.node.count_call();
    if leaving.stats.add_duration_fast(timing.ticks).is_none() {
        add_duration_slowly(recorder, leaving.stats, timing.ticks);
    }
}

/// A call that spans a reset of the counter comes here, since its histogram has no octave for what that reads as.
#[cold]
#[inline(never)]
extern "C" fn add_duration_slowly(recorder: Busy, stats: &RegionStats, ticks: u64) {
    recorder.add_duration_slowly(stats, recorder.mend_ended_call(ticks));
}

/// For a call that may have waited, or that a short record cannot end: it was long, its chunk is full, or the counter
/// was reset.
#[cold]
#[inline(never)]
extern "C" fn exit_top(recorder: Busy, tick: u64) {
    if recorder.trace.is_past(tick) {
        return recorder.close_call(recorder.stack.top().token(), recorder.at(tick));
    }
    recorder.note_waiting(recorder.unpaused_at(tick));
    recorder.trace.exit_fast(recorder.make_way(tick));
    let active = recorder.unpaused_at(tick).active;
    end_top(recorder, active);
}

/// A reading that the fast path has taken is used, not taken again, or the call would come out longer than others.
#[cold]
#[inline(never)]
extern "C" fn exit_slowly(token: u64, tick: Option<NonZeroU64>) {
    if let Some(recorder) = local::attached() {
        recorder.close_call(token, tick.map_or_else(|| recorder.now_for_ending(token), |tick| recorder.at(tick.get())));
    }
}
