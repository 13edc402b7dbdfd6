//! The hot path: entering and leaving a region.
//!
//! [`enter`] and [`exit`] first try the plain case: the counter as the clock, nothing changed since the last call, and
//! everything already allocated. They check all of that before they store anything, so that otherwise the general
//! path can start afresh.
//!
//! Timed calls with a trace or a budget have functions of their own, so that statistics alone do not pay for their
//! registers. All are `extern "C"`, so that callers need no unwinding code and can jump to them.
#![allow(improper_ctypes_definitions, reason = "only Rust calls these")]

use std::num::NonZeroU64;

use super::Recorder;
use super::local::{self, Busy};
use super::stack::{self, Frame};
use super::tree::Node;
use crate::site::Site;
use crate::ticks;

/// What a call needs. It is fixed for a recorder, and one test of it replaces several.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Needs {
    Statistics,
    Trace,
    /// With or without a trace.
    Budget,
}

/// Begins a call. Returns the token that ends it, or zero if it is not recorded.
#[inline(never)]
pub extern "C" fn enter(site: &'static Site, instance: &'static str) -> u64 {
    let Some(recorder) = local::ready() else { return enter_generally(site, instance) };
    let top = recorder.stack.top();
    let Some(node) = recorder.tree.known_child(top.node(), site, instance).filter(|_| recorder.is_plain()) else {
        drop(recorder);
        return enter_generally(site, instance);
    };
    match (recorder.needs, top.known_above()) {
        (Needs::Statistics, Some(frame)) => recorder.stack.push(frame, node, recorder.counter_now().active),
        (Needs::Trace, Some(frame)) => enter_traced(recorder, node, frame),
        _ if node.count_frameless() => 0,
        (_, Some(frame)) if node.sampler.times_all() => enter_traced(recorder, node, frame),
        (_, Some(frame)) if !node.sampler.is_due() => recorder.enter_untimed(frame, node),
        _ => enter_node(recorder, node),
    }
}

#[inline(never)]
extern "C" fn enter_traced(recorder: Busy, node: &'static Node, frame: &'static Frame) -> u64 {
    let now = recorder.counter_now();
    match recorder.trace.enter_plainly(now.tick, node.tally.id) {
        Some(()) => recorder.stack.push(frame, node, now.active),
        None => enter_node(recorder, node),
    }
}

#[cold]
#[inline(never)]
extern "C" fn enter_node(recorder: Busy, node: &'static Node) -> u64 {
    recorder.enter_node(node).unwrap_or(0)
}

#[cold]
#[inline(never)]
extern "C" fn enter_generally(site: &'static Site, instance: &'static str) -> u64 {
    local::recording(site).and_then(|recorder| recorder.enter_generally(site, instance)).unwrap_or(0)
}

/// Ends a call.
#[inline(never)]
pub extern "C" fn exit(token: u64) {
    let Some(recorder) = local::ready().filter(|recorder| recorder.is_plain()) else {
        return exit_generally(token, None);
    };
    let frame = recorder.stack.top();
    if !frame.has_plain_token(token) {
        // The sooner a sampled call reads the clock, the less of its time is the recorder's.
        let tick = NonZeroU64::new(ticks::counter());
        drop(recorder);
        exit_generally(token, tick);
    } else if recorder.needs == Needs::Statistics {
        let active = recorder.counter_now().active;
        end_timed(recorder, frame, active);
    } else if stack::is_untimed(token) {
        recorder.stack.pop_untimed(frame).count_call();
    } else {
        exit_traced(recorder, frame);
    }
}

#[inline(never)]
extern "C" fn exit_traced(recorder: Busy, frame: &'static Frame) {
    let now = recorder.counter_now();
    match recorder.trace.exit_plainly(now.tick) {
        Some(()) => end_timed(recorder, frame, now.active),
        None => exit_top(recorder, now.tick),
    }
}

#[inline(always)]
fn end_timed(recorder: Busy, frame: &Frame, active: u64) {
    let (ticks, tally) = (frame.ticks_until(active), frame.tally());
    let node = recorder.stack.pop(frame, active, ticks);
    if node.count_plainly(tally, ticks).is_none() {
        count_generally(recorder, node, ticks);
    }
}

#[cold]
#[inline(never)]
extern "C" fn count_generally(recorder: Busy, node: &Node, ticks: u64) {
    recorder.count_call(node, ticks);
}

#[cold]
#[inline(never)]
extern "C" fn exit_top(recorder: Busy, tick: u64) {
    recorder.close_call(recorder.stack.top().token(), recorder.at(tick));
}

/// A reading that the plain path has taken is used, not taken again, or the call would come out longer than others.
#[cold]
#[inline(never)]
extern "C" fn exit_generally(token: u64, tick: Option<NonZeroU64>) {
    if let Some(recorder) = local::attached() {
        recorder.close_call(token, tick.map_or_else(|| recorder.now(), |tick| recorder.at(tick.get())));
    }
}

impl Recorder {
    #[inline(always)]
    pub(super) fn enter_generally(&self, site: &'static Site, instance: &str) -> Option<u64> {
        self.enter_node(self.child(self.stack.top().node(), site, instance)?)
    }

    #[inline(always)]
    fn enter_node(&self, node: &'static Node) -> Option<u64> {
        let gap = match &node.sampler {
            _ if self.is_paused() => None,
            _ if node.count_frameless() => return None,
            sampler if sampler.times_all() => None,
            sampler if sampler.is_due() => Some(self.draw_gap(node)),
            _ => return Some(self.enter_untimed(self.next_frame(node)?, node)),
        };
        self.open_at(node, gap, |probe, tick| self.trace_enter(tick, probe))
    }
}
