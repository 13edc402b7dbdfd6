//! The frame of an adoption. It is not timed, and its node is a stand-in for the parent.
//!
//! Calls above it find their nodes under the stand-in. Their time still has to come off the self time of the call that
//! they interrupt, or it would count twice. So the stand-in borrows that call's words while the frame is open.

use std::ptr;

use super::{Frame, Stack};
use crate::recorder::node::Node;

impl Frame {
    #[inline(always)]
    pub fn is_adoption(&self) -> bool {
        self.probe().is_none() && self.node().id != 0
    }

    /// For an adoption.
    #[inline]
    fn borrow_words(&'static self) {
        let below = std::iter::successors(self.below.get(), |frame| frame.below.get());
        below
            .filter(|frame| !frame.is_adoption())
            .take(1)
            .for_each(|frame| self.node().words.set(frame.node().words.get()));
    }
}

impl Stack {
    /// `frame` is the one above the top. Returns the token that ends it.
    #[inline]
    pub fn begin_adoption(&self, frame: &'static Frame, stand_in: &'static Node) -> u64 {
        self.adoptions.update(|open| open + 1);
        let token = self.begin(frame, stand_in, None);
        frame.borrow_words();
        token
    }

    /// Ends the top frame, which is an adoption.
    #[inline]
    pub fn end_adoption(&self) {
        let leaving = self.leaving();
        self.end(leaving, None);
        self.adoptions.update(|open| open - 1);
        if !leaving.frame.is_outermost() {
            self.downwards().find(|outer| ptr::eq(outer.node(), leaving.node)).inspect(|outer| outer.borrow_words());
        }
    }

    /// The node for a call of a region that is open already. Only if that is since the latest adoption is this recursion.
    /// Otherwise the thread has taken another job of the same kind, which keeps its own parent.
    #[inline(always)]
    pub(super) fn open_since_adoption(&self, child: &'static Node) -> &'static Node {
        let mut frame = self.top();
        while let Some(below) = frame.below.get().filter(|_| frame.stats.get().probe.is_some()) {
            if ptr::eq(frame.stats.get(), child.stats) {
                return frame.node();
            }
            frame = below;
        }
        child
    }
}
