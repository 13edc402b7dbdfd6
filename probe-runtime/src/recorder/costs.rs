//! Measures what a probe costs on this machine, in this build and mode. It takes some tens of microseconds.
//!
//! The calls are real ones, on a recorder whose words and chunk are private, so that they leave no mark on the run.

use std::num::NonZeroU64;

use probe_format::Kind;
use probe_format::layout::header::{self, COST_UNIT};

use super::control::Control;
use super::node::Node;
use super::pages::Pages;
use super::tree::edge;
use super::{InRuntime, Options, Recorder, enter, exit, local, lock};
use crate::catalog::{About, Site};
use crate::memory::Arena;
use crate::store::{LiveChunk, Session};
use crate::sys::Word;

const ROUNDS: usize = 5;
const CALLS: u16 = 64;
/// Room for the frames and for every octave.
const PAGE_WORDS: usize = 2048;

static SITE: Site = Site::stored(Kind::Scope, 0, &About::named("", "")).always_on();
/// A static, because the tree knows an instantiation by its address.
static INSTANCE: &str = "cost";

#[inline(never)]
fn probed() {
    let token = if SITE.is_off() { 0 } else { enter::<InRuntime>(&SITE, INSTANCE) };
    if let Some(token) = NonZeroU64::new(token).filter(|_| !super::ends_as_leaf(token)) {
        exit::<InRuntime>(token);
    }
}

#[inline(never)]
fn bare() {
    std::hint::black_box(());
}

pub fn measure_costs(session: &'static Session, options: Options) {
    let Some((recorder, node)) = stand_in(session, options) else { return };
    let cost = |prepare: &dyn Fn()| {
        let best = |call: fn()| {
            let round = |_| {
                prepare();
                let start = session.source.now();
                (0..CALLS).for_each(|_| call());
                session.source.now().saturating_sub(start)
            };
            (0..ROUNDS).map(round).min().unwrap_or(0)
        };
        best(probed).saturating_sub(best(bare)) * COST_UNIT / u64::from(CALLS)
    };
    local::lend(recorder, || {
        let timed = cost(&|| {});
        if options.budget_millionths.is_some() {
            session.header[header::COST_COUNTED].set(cost(&|| node.sampler.skip(CALLS, true)));
            session.header[header::COST_FRAMED].set(cost(&|| node.sampler.skip(CALLS, false)));
            session.header[header::COST_INSIDE].set(empty_sample(recorder, node));
        }
        // Last, since nothing is sampled while this is zero.
        session.header[header::COST_TIMED].publish(timed);
    });
}

/// What a timed call of nothing reads as. It comes after a random sample interval, because its mispredicted branches
/// are in that.
fn empty_sample(recorder: &Recorder, node: &Node) -> u64 {
    let samples = recorder.memory.arena.slice(4 * usize::from(CALLS), |_| {
        let skipped = (recorder.random() % 16) as u16;
        node.sampler.skip(skipped, true);
        (0..=skipped).for_each(|_| probed());
        node.stats.latest()
    });
    let Some(samples) = samples else { return 0 };
    // A mean, since a counter may move in steps as long as the call; without the longest, which are interrupts.
    let kept = samples.len() * 7 / 8;
    for _ in kept..samples.len() {
        samples.iter_mut().max().into_iter().for_each(|longest| *longest = 0);
    }
    samples.iter().fold(0u64, |sum, &ticks| sum.saturating_add(ticks)).saturating_mul(COST_UNIT) / kept as u64
}

fn stand_in(session: &'static Session, options: Options) -> Option<(&'static Recorder, &'static Node)> {
    let arena = Arena::new();
    let words = |count| arena.slice(count, |_| Word::default()).map(|words| &*words);
    let chunk = if session.sink.is_some() { Some(LiveChunk::over(words(LiveChunk::WORDS)?)?) } else { None };
    let recorder = Recorder::new(session, options, Pages::private(words(PAGE_WORDS)?), chunk)?;
    lock().map(|_held| recorder.take_route(Control::START))?;
    recorder.start_trace(0);
    let outermost = edge(recorder.stack.top().node(), &SITE, INSTANCE);
    let node = Node::private(outermost, options.budget_millionths.is_some(), &arena)?;
    Some((recorder, recorder.tree.meet(node, &arena)?))
}
