//! An untimed call of a region that has not needed a frame so far. It is counted when it begins, and only flags its
//! node.
//!
//! A frame would cost three times as much. If a probe inside the call finds the flag, it pushes the frame after all.
//!
//! The call's token is its node's address. No two open calls share that, since a node has no more leaves once it has
//! been pushed.

use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};

use probe_format::Kind;
use probe_format::layout::{misuse, node};

use super::{LEAF, NUMBERED, Stack};
use crate::recorder::node::{Node, RegionStats};
use crate::recorder::{Recorder, local};

/// Atomic, since a fiber may end its call on another thread.
#[derive(Default)]
pub(in crate::recorder) struct LeafFlags {
    open: AtomicBool,
    pushed: AtomicBool,
}

fn token_of(node: &Node) -> u64 {
    ptr::from_ref(node).expose_provenance() as u64
}

/// Whether the call was a leaf to its end, which needs no recorder. `token` is one that `enter` gave, and not zero.
#[inline(always)]
pub fn ends_as_leaf(token: u64) -> bool {
    if token & NUMBERED != 0 {
        return false;
    }
    // SAFETY: every other token is from `token_of`, nodes are never freed, and only the atomics are borrowed.
    let flags = unsafe { &(*ptr::with_exposed_provenance::<Node>(token as usize)).leaf };
    flags.open.store(false, Relaxed);
    // Until the store, a signal handler may push it.
    compiler_fence(SeqCst);
    !flags.pushed.load(Relaxed)
}

/// As [`ends_as_leaf`], for a token from another language, which may be any number.
#[inline(always)]
pub fn ends_latest_leaf(token: u64) -> bool {
    let is_latest = |recorder: local::Busy| token_of(recorder.stack.latest_leaf.get()) == token;
    token & NUMBERED == 0 && local::ready().is_some_and(is_latest) && ends_as_leaf(token)
}

impl Stack {
    /// Returns the call's token.
    #[inline(always)]
    pub fn open_leaf(&self, node: &'static Node) -> u64 {
        node.count_call();
        node.leaf.open.store(true, Relaxed);
        self.latest_leaf.set(node);
        token_of(node)
    }

    /// The innermost open call, if it has no frame.
    #[inline(always)]
    pub fn leaf(&self) -> Option<&'static Node> {
        Some(self.latest_leaf.get()).filter(|node| node.leaf.open.load(Relaxed))
    }
}

impl RegionStats {
    /// The region's later calls take their frames at once, under every caller, since they may now be recursive.
    pub fn end_leaves(&self) {
        self.needs_frame.set(true);
        self.extras.leaves.take().iter().for_each(|node| node.sampler.give_frames());
    }
}

impl Recorder {
    pub(in crate::recorder) fn allows_leaves(&self, node: &'static Node) -> bool {
        let (stats, listed) = (node.stats, node.sampler.has_had_leaves());
        // A future is counted only at the end of its last poll, and a leaf is pushed only above its node's parent.
        let is_future = stats.probe.is_some_and(|probe| probe.kind() == Kind::Future);
        if stats.needs_frame.get() || is_future || node.parent() == node::FOLDED {
            return false;
        }
        if !listed.get() {
            let mut leaves = stats.extras.leaves.get();
            listed.set(leaves.push(&self.memory.arena, node).is_some());
            stats.extras.leaves.set(leaves);
        }
        listed.get()
    }

    #[cold]
    pub(in crate::recorder) fn push_leaf(&self, node: &'static Node) {
        node.leaf.open.store(false, Relaxed);
        node.leaf.pushed.store(true, Relaxed);
        node.stats.end_leaves();
        if node.parent() != self.stack.top().node().id {
            // Its guard has outlived its caller.
            return self.count_misuse(node, misuse::OUTLIVED_CALLER, 0);
        }
        // A frame is counted when it ends.
        node.words.get()[node::CALLS].add(1u64.wrapping_neg());
        if let Some(frame) = self.next_frame(node) {
            self.stack.begin(frame, node, None);
            frame.token.set(token_of(node) | LEAF);
        }
    }
}
