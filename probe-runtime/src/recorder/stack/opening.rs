//! Beginning a call off the fast path.

use probe_format::layout::header;

use super::{Frame, MAX_DEPTH, SAMPLED, UNTRACED};
use crate::catalog::Site;
use crate::recorder::Recorder;
use crate::recorder::node::Node;
use crate::recorder::tree::edge;

impl Recorder {
    /// The node for a call that begins now.
    #[inline]
    pub(in crate::recorder) fn child(&self, site: &'static Site, instance: &str) -> Option<&'static Node> {
        let caller = self.stack.top().node();
        self.tree.known_child(caller, site, instance).or_else(|| self.add_child(caller, site, instance))
    }

    #[cold]
    fn add_child(&self, caller: &Node, site: &'static Site, instance: &str) -> Option<&'static Node> {
        let add = |probe| self.tree.add_child(caller, edge(caller, site, instance), probe, &self.memory);
        self.as_upkeep(|| self.unless_missed(self.probe_of_call(site, instance).and_then(add)))
    }

    /// Begins a call, whatever the state of things. `trace` is given the probe's id and the tick, if it is traced.
    #[inline]
    pub(in crate::recorder) fn open(
        &self,
        site: &'static Site,
        instance: &str,
        trace: impl FnOnce(u32, u64),
    ) -> Option<u64> {
        self.open_at(self.child(site, instance)?, None, trace)
    }

    /// With a `skipped`, the call is a sample that stands for so many others.
    #[inline]
    pub(in crate::recorder) fn open_at(
        &self,
        node: &'static Node,
        skipped: Option<u16>,
        trace: impl FnOnce(u32, u64),
    ) -> Option<u64> {
        let frame = self.next_frame(node)?;
        let paused = self.is_paused();
        if let Some(forwarder) = self.forwarder.get().filter(|_| !paused) {
            self.forward_entry(forwarder, frame, node);
        }
        self.count_so_far();
        let now = self.now_after_waiting();
        if self.trace.is_on() && !paused {
            trace(node.stats.id, now.tick);
        }
        let token = self.stack.begin(frame, node, Some(now.active));
        if self.counts_events() {
            self.begin_total_counts(frame);
        }
        if paused {
            frame.mark(UNTRACED);
        }
        if let Some(skipped) = skipped {
            frame.skipped.set(skipped);
            frame.mark(SAMPLED);
            if skipped > 0 {
                // Again, so that as little as can be of the recorder's time is multiplied.
                frame.start.set(self.now().active);
                frame.shown.move_start(frame.start());
            }
        }
        Some(token)
    }

    #[inline]
    pub(in crate::recorder) fn next_frame(&self, child: &Node) -> Option<&'static Frame> {
        self.stack.top().known_above().or_else(|| self.add_frame(child))
    }

    #[cold]
    fn add_frame(&self, child: &Node) -> Option<&'static Frame> {
        if self.stack.top().depth >= MAX_DEPTH {
            child.stats.probe.inspect(|_| child.stats.open.get().unwrap_or(child).count_call());
            self.session.header[header::TOO_DEEP].add_shared(1);
            return None;
        }
        self.unless_missed(self.stack.grow(&self.memory))
    }

    /// Calls that began in a pause and outlast it enter the trace where the pause ended, and the back ends now.
    pub(in crate::recorder) fn trace_frames_from_pause(&self, resumed_at: u64) {
        for frame in self.stack.frames().filter(|frame| frame.has(UNTRACED)) {
            if self.trace.is_on() {
                self.trace_enter(resumed_at, frame.node().stats.id);
            }
            frame.token.set(frame.token.get() & !UNTRACED);
            self.forwarder.get().inspect(|forwarder| self.forward_entry(forwarder, frame, frame.node()));
        }
    }
}
