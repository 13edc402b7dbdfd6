//! What the MPI wrappers add to their calls' regions: bytes, peers, what a call waits for, and messages in the trace.

mod rounds;

use std::cell::Cell;
use std::num::NonZeroU64;

use probe_format::layout::mpi::{Exchange, peer, position};
use probe_format::layout::record::long;
use probe_format::metrics;

use super::{InRuntime, Now, Recorder, calls, counters, ends_latest_leaf, local};
use crate::catalog::Site;
use crate::memory::Table;
use crate::sys::Word;
use rounds::Rounds;

/// A thread has this from its first MPI call on.
pub(super) struct Mpi {
    position: &'static [Word; position::WORDS],
    /// By their ranks.
    peers: Table<[Word; peer::WORDS]>,
    /// The active tick at which the latest call began.
    entered_at: Cell<u64>,
    rounds: Rounds,
}

/// Begins a call that waits for `count` exchanges, of which these are the first. Zero if it is not recorded.
#[inline]
pub fn enter(site: &'static Site, awaited: &[Exchange], count: usize) -> u64 {
    let token = if site.is_off() { 0 } else { calls::enter::<InRuntime>(site, "") };
    if let Some(recorder) = local::attached().filter(|_| token != 0)
        && let Some(mpi) = recorder.mpi()
    {
        mpi.entered_at.set(recorder.stack.top().start());
        mpi.show(awaited, count);
    }
    token
}

/// For the open call.
#[inline]
pub fn note(exchange: &Exchange) {
    let Some(recorder) = local::attached().filter(|recorder| !recorder.is_paused()) else { return };
    match exchange.kind {
        Exchange::SEND => _ = recorder.count_send(exchange),
        Exchange::JOIN => _ = recorder.mpi().map(|mpi| mpi.show_progress(exchange)),
        _ => {}
    }
    if recorder.trace.is_on() && recorder.stack.top().is_traced() {
        recorder.trace_exchange(exchange);
    }
}

/// Ends a call that has moved so many bytes. With a `border` other than zero, which all ranks share, it ends a round.
#[inline]
pub fn leave(token: u64, bytes: u64, border: u64) {
    if bytes != 0 {
        counters::charge(&metrics::MPI, [bytes]);
    }
    if let Some(token) = NonZeroU64::new(token).filter(|_| !ends_latest_leaf(token)) {
        calls::exit::<InRuntime>(token);
    }
    let Some(recorder) = local::attached() else { return };
    if let Some((mpi, ended)) = recorder.mpi.get().zip(recorder.stack.top().known_above()) {
        let now = ended.shown.tick();
        mpi.rounds.add_call(now.saturating_sub(mpi.entered_at.get()));
        if border != 0 {
            mpi.rounds.pass_collective(&recorder, border, now);
        }
    }
}

/// Ends a round outside any call, as at the start and the end of MPI. Returns the active tick.
pub fn pass_border(border: u64) -> Option<u64> {
    let recorder = local::attaching()?;
    let now = recorder.now().active;
    recorder.mpi()?.rounds.pass_collective(&recorder, border, now);
    Some(now)
}

impl Mpi {
    #[inline]
    fn show(&self, awaited: &[Exchange], count: usize) {
        for (words, exchange) in self.position[position::AWAITED].chunks(Exchange::WORDS).zip(awaited) {
            words.iter().zip(exchange.encode()).for_each(|(word, value)| word.set(value));
        }
        self.position[position::COUNT].publish(count as u64);
        if let [collective @ Exchange { kind: Exchange::COLLECTIVE, .. }] = awaited {
            self.show_progress(collective);
        }
    }

    /// Takes a collective, or the joining of a communicator.
    fn show_progress(&self, exchange: &Exchange) {
        if let Some([id, number]) = self.position[position::COMMUNICATORS].as_chunks().0.get(usize::from(exchange.slot))
        {
            let is_known = id.get() == exchange.communicator;
            // A wait may be for an earlier one than the latest.
            number.set(exchange.number.max(if is_known { number.get() } else { 0 }));
            id.publish(exchange.communicator);
        }
    }
}

impl Recorder {
    #[inline]
    fn mpi(&self) -> Option<&'static Mpi> {
        self.mpi.get().or_else(|| self.begin_mpi())
    }

    #[cold]
    fn begin_mpi(&self) -> Option<&'static Mpi> {
        let make = |position| Mpi { position, peers: Table::new(), entered_at: Cell::new(0), rounds: Rounds::new() };
        let position = self.memory.pages.fixed(position::KIND, []);
        self.mpi.set(self.unless_missed(position.and_then(|position| self.memory.arena.keep(make(position)))));
        self.mpi.get()
    }

    pub(super) fn end_mpi_step(&self, number: u64, now: Now) {
        self.mpi.get().inspect(|mpi| mpi.rounds.pass_step(self, number, now.active));
    }

    #[inline]
    fn count_send(&self, exchange: &Exchange) -> Option<()> {
        let rank = exchange.rank()?;
        let publish = || self.memory.pages.fixed(peer::KIND, [rank.into()]);
        let words = self.unless_missed(self.mpi()?.peers.get_or([rank as usize, 0, 0], &self.memory.arena, publish))?;
        words[peer::MESSAGES].add(1);
        words[peer::BYTES].add(exchange.bytes);
        Some(())
    }

    #[inline(never)]
    fn trace_exchange(&self, exchange: &Exchange) {
        self.trace_remark_with(long::EXCHANGE, |body| exchange.encode().into_iter().for_each(|word| body.u64(word)));
    }
}
