//! Parents across threads.
//!
//! A thread describes its open regions once for each node, as a [`Lineage`]. A thread that adopts that gives its own
//! tree a chain of stand-ins for them, with no figures, and makes its calls under the last. Readers merge the two trees
//! as they merge any others, so no thread ever writes to another's.

use std::ptr;

use probe_format::layout::node;
use probe_format::layout::record::long;

use super::node::Node;
use super::stack::{self, Frame};
use super::{Recorder, local};
use crate::memory::{Table, address};

/// An open region and its callers. It never changes and is never freed, so it may outlive its thread.
#[derive(Debug)]
struct Lineage {
    probe: u32,
    is_adopted: bool,
    caller: Option<&'static Lineage>,
    /// The address of the session, whose ids mean nothing to another.
    session: usize,
}

impl Lineage {
    /// From this one outwards.
    fn chain(&'static self) -> impl Iterator<Item = &'static Self> {
        std::iter::successors(Some(self), |lineage| lineage.caller)
    }
}

/// What one thread hands to another. C keeps it as a `probe_parent_t`, in which zeros stand for no regions.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Handover {
    lineage: Option<&'static Lineage>,
    /// By this a trace tells which very calls those were. Zero without one.
    key: u64,
}

pub(super) struct Adoptions {
    /// By the address of a node or a stand-in.
    lineages: Table<Lineage>,
    /// By the address of a lineage; and by what tells stand-ins apart, since many threads may describe one chain.
    stand_ins: Table<Node>,
}

impl Adoptions {
    pub const fn new() -> Self {
        Self { lineages: Table::new(), stand_ins: Table::new() }
    }
}

/// This thread's open regions, if it has any.
#[inline(never)]
pub fn hand_over() -> Handover {
    let Some(recorder) = local::attached() else { return Handover::default() };
    let known = recorder.adoptions.lineages.get([address(recorder.stack.top().node()), 0, 0]);
    let (lineage, mut key) = (known.or_else(|| recorder.describe_stack()), 0);
    if recorder.trace.is_on() && lineage.is_some() {
        key = recorder.next_key();
        recorder.trace_remark(long::HAND_OVER, key);
    }
    Handover { lineage, key }
}

/// Returns the token that ends the adoption, or zero if there is nothing to do.
#[inline(never)]
pub fn adopt(Handover { lineage, key }: Handover) -> u64 {
    let begin = || {
        // Without a parent there is only something to do if there are callers to hide.
        let recorder = if lineage.is_some() { local::attaching()? } else { local::attached()? };
        let known = recorder.adoptions.stand_ins.get([lineage.map_or(0, address), 0, 0]);
        let stand_in = known.or_else(|| recorder.meet_lineage(lineage))?;
        let frame = recorder.next_frame(stand_in)?;
        if recorder.trace.is_on() {
            let is_ours = lineage.is_some_and(|lineage| lineage.session == address(recorder.session));
            recorder.trace_remark_now(long::ADOPT, if is_ours { key } else { 0 });
        }
        Some(recorder.stack.begin_adoption(frame, stand_in))
    };
    begin().unwrap_or(0)
}

#[inline(never)]
pub fn end_adoption(token: u64) {
    let Some(recorder) = local::attached() else { return };
    if recorder.stack.top().leaving(token).is_some() {
        recorder.end_adoption();
    } else {
        recorder.close_call(token, recorder.now());
    }
}

/// Whether the token is that of an adoption with nothing open inside it. C has one function to end these and calls.
#[inline]
pub fn is_top_adoption(token: u64) -> bool {
    let is_top = |top: &Frame| top.token() == token && top.is_adoption();
    stack::is_untimed(token) && local::ready().is_some_and(|recorder| is_top(recorder.stack.top()))
}

/// Returns `false`, and leaves the adoption open, if a call is open inside it.
pub fn end_adoption_unless_in_use(token: u64) -> bool {
    let Some(recorder) = local::attached().filter(|_| token != 0) else { return true };
    let depth = recorder.stack.downwards().position(|frame| frame.token() == token);
    if depth == Some(0) {
        drop(recorder);
        end_adoption(token);
    }
    depth.is_none_or(|depth| depth == 0)
}

impl Recorder {
    /// Ends the top frame, which is an adoption.
    #[inline]
    pub(super) fn end_adoption(&self) {
        if self.trace.is_on() {
            self.trace_remark(long::END_ADOPTION, 0);
        }
        self.stack.end_adoption();
    }

    #[cold]
    fn describe_stack(&self) -> Option<&'static Lineage> {
        let (mut caller, mut is_adopted) = (None::<&'static Lineage>, false);
        for frame in self.stack.frames() {
            let (key, probe, arena) = ([address(frame.node()), 0, 0], frame.node().stats.id, &self.memory.arena);
            // As with recursion on one thread, a region is in a chain once. Tasks that each spawn the next would
            // otherwise make a chain without end.
            let outer = || caller?.chain().find(|outer| outer.probe == probe);
            let new = || {
                outer().or_else(|| arena.keep(Lineage { probe, is_adopted, caller, session: address(self.session) }))
            };
            let lineages = &self.adoptions.lineages;
            caller = if frame.is_adoption() { lineages.get(key) } else { lineages.get_or(key, arena, new) };
            is_adopted = frame.is_adoption() && caller.is_some();
        }
        caller
    }

    /// A parent from before a fork, or one that a full tree has no room for, is adopted as no parent at all.
    #[cold]
    fn meet_lineage(&self, lineage: Option<&'static Lineage>) -> Option<&'static Node> {
        let (stand_ins, floor) = (&self.adoptions.stand_ins, self.stack.floor().node());
        let of_none =
            || stand_ins.get_or([0; 3], &self.memory.arena, || self.tree.add_stand_in(floor, (0, 0), &self.memory));
        let Some(lineage) = lineage else { return self.unless_missed(of_none()) };
        let own = || (lineage.session == address(self.session)).then(|| self.add_stand_ins(lineage))?;
        let meet = || stand_ins.get_or([address(lineage), 0, 0], &self.memory.arena, || own().or_else(of_none));
        self.as_upkeep(|| self.unless_missed(meet()))
    }

    /// From the outermost inwards, and without recursion, since the stack may be small.
    fn add_stand_ins(&self, innermost: &'static Lineage) -> Option<&'static Node> {
        let (Adoptions { lineages, stand_ins }, arena) = (&self.adoptions, &self.memory.arena);
        let (mut caller, mut done) = (self.stack.floor().node(), None::<&'static Lineage>);
        while let Some(next) = innermost.chain().take_while(|link| done.is_none_or(|done| !ptr::eq(*link, done))).last()
        {
            let flags = if next.is_adopted { node::ADOPTED } else { 0 };
            let add = || self.tree.add_stand_in(caller, (next.probe, flags), &self.memory);
            caller = stand_ins.get_or([address(caller), next.probe as usize, flags as usize], arena, add)?;
            done = Some(next);
            lineages.get_or([address(caller), 0, 0], arena, || done)?;
        }
        Some(caller)
    }
}
