//! Gives threads their recorders, and takes them back.
//!
//! The first threads to end keep their figures to themselves. After those, an ended thread's recorder goes on to the
//! next new thread, figures and all, so that memory follows the threads alive at once, not all that ever were.

use std::cell::Cell;
use std::ffi::c_void;
use std::num::NonZeroUsize;

use probe_format::layout::{header, live_chunk, long_name, misuse, pack, pair, thread};

use super::adoption::Adoptions;
use super::contact::Contact;
use super::control::{Control, route};
use super::pages::{Memory, Pages};
use super::perf_events::PerfEvents;
use super::rows::Rows;
use super::samples::Samples;
use super::stack::{Stack, first_token, thread_of};
use super::trace::Trace;
use super::tree::{Pool, Tree};
use super::waits::Waits;
use super::{Options, Recorder, Shared, local, lock};
use crate::memory::{Arena, Chain, List, Table, spread};
use crate::store::{LiveChunk, Session};
use crate::sys::{self, ThreadEnd, Word};

const MOST_KEPT_APART: u32 = 256;
const MOST_BYTES_KEPT_APART: usize = 48 << 20;
/// That leaves 22 bits for the slot, which is as many threads as Linux can have at once.
const KEY_COUNT_BITS: u32 = 41;
const MOST_SYSTEM_NAME_BYTES: usize = 15;
const FIRST_ROUND: NonZeroUsize = NonZeroUsize::MIN;
const SECOND_ROUND: NonZeroUsize = NonZeroUsize::MAX;

static NODES: Pool = Pool::new();

pub struct Threads {
    /// Numbers go on across a fork, so that a guard from before it matches nothing.
    first_number: u32,
    pub next_number: u32,
    slots: u32,
    kept_apart: u32,
    bytes_kept_apart: usize,
    parked: Option<&'static Recorder>,
    spare_chunks: List<&'static LiveChunk>,
    end_hook: Option<ThreadEnd>,
    /// One for each of the session's recorders.
    pub contacts: Chain<Contact>,
}

impl Threads {
    pub const fn new(first_number: u32) -> Self {
        let spare_chunks = List::EMPTY;
        Self {
            first_number,
            next_number: first_number,
            slots: 0,
            kept_apart: 0,
            bytes_kept_apart: 0,
            parked: None,
            spare_chunks,
            end_hook: None,
            contacts: Chain::EMPTY,
        }
    }

    /// Has every recorder look for changes at its next probe.
    pub fn announce_change(&self) {
        self.contacts.iter().for_each(Contact::announce_change);
    }

    pub fn for_child(&self) -> Self {
        NODES.refill();
        Self { end_hook: self.end_hook, ..Self::new(self.next_number) }
    }
}

/// What a new thread gets under the lock.
struct Allotment {
    session: &'static Session,
    number: u32,
    end_hook: Option<ThreadEnd>,
    /// A parked recorder, or the slot and the chunk for a new one.
    recorder: Result<&'static Recorder, (u32, Option<&'static LiveChunk>)>,
}

fn allot(state: &mut Shared) -> Option<Allotment> {
    let (store, threads) = (state.store.as_mut().filter(|_| !state.control.finished)?, &mut state.threads);
    threads.end_hook = threads.end_hook.or_else(|| ThreadEnd::new(thread_ended));
    let (session, number, end_hook) = (store.session(), threads.next_number, threads.end_hook);
    threads.next_number = number.checked_add(1).unwrap_or(1);
    if let Some(parked) = threads.parked {
        threads.parked = parked.next_parked.take();
        return Some(Allotment { session, number, end_hook, recorder: Ok(parked) });
    }
    let mut new_chunk = || LiveChunk::over(store.busy_block(live_chunk::KIND, 1 + LiveChunk::WORDS, [])?.get(1..)?);
    let chunk =
        if session.sink.is_some() { Some(threads.spare_chunks.pop().copied().or_else(&mut new_chunk)?) } else { None };
    threads.slots += 1;
    Some(Allotment { session, number, end_hook, recorder: Err((threads.slots, chunk)) })
}

/// Waits for the second round of destructors, so that regions in those of the program's keys are still this thread's.
extern "C" fn thread_ended(round: *mut c_void) {
    match (round.addr() == FIRST_ROUND.get()).then(|| lock()?.threads.end_hook).flatten() {
        Some(hook) => hook.arm_for_this_thread(SECOND_ROUND),
        None => local::detach(Recorder::release),
    }
}

impl Recorder {
    pub(super) fn for_this_thread(signals: &sys::Delayed) -> Option<&'static Self> {
        // In a forked child the sites are decided already, so this is where its session starts.
        crate::AT_FIRST_USE();
        let (session, options, allotment) =
            lock().map(|mut state| (state.running_session(), state.options, allot(&mut state)))?;
        let recorder = allotment.and_then(|Allotment { session, number, end_hook, recorder }| {
            let began = session.source.now();
            // Outside the lock, since the C library may allocate for it.
            end_hook.inspect(|hook| hook.arm_for_this_thread(FIRST_ROUND));
            let recorder =
                recorder.map_or_else(|(slot, chunk)| Self::new(session, options, Pages::new(slot), chunk), Some)?;
            recorder.serve(number, signals);
            recorder.add_upkeep_since(began);
            Some(recorder)
        });
        if recorder.is_none() {
            session?.header[header::MISSED].add_shared(1);
        }
        recorder
    }

    pub(super) fn new(
        session: &'static Session,
        options: Options,
        pages: Pages,
        chunk: Option<&'static LiveChunk>,
    ) -> Option<&'static Self> {
        let (arena, known_calls) = (Arena::new(), lock()?.catalog.registry.known_calls()?);
        let recorder = arena.keep(Self {
            gate: local::Gate::new(route::CHANGED),
            control: Cell::new(Control::START),
            waits: Waits::new(),
            stack: Stack::new(&arena)?,
            tree: Tree::new(options.budget_millionths.is_some(), &NODES, &arena)?,
            trace: Trace::new(chunk),
            words: pages.fixed(thread::KIND, [])?,
            name: Cell::default(),
            long_name: Cell::default(),
            contact: Cell::new(None),
            contacts: Cell::new(Chain::EMPTY),
            steps: Cell::new(None),
            mpi: Cell::new(None),
            rows: Rows::new(),
            adoptions: Adoptions::new(),
            spare_tasks: Default::default(),
            samples: Samples::new(&arena)?,
            perf_events: PerfEvents::new(&arena)?,
            phases: Table::new(),
            gauges: Table::new(),
            inherited_at: Cell::new(None),
            jitter: Cell::new(spread(session.source.now()) | 1),
            last_key: Cell::new(u64::from(pages.slot) << KEY_COUNT_BITS),
            memory: Memory { arena: Arena::new(), pages },
            session,
            options,
            known_calls,
            forwarder: Cell::new(None),
            next_parked: Cell::new(None),
            misuses: Table::new(),
            lost_ticks: Cell::new(session.lost_ticks()),
            latest_tick: Cell::new(session.first_tick),
        })?;
        recorder.memory.arena.take_over(arena);
        let contacts = &mut lock()?.threads.contacts;
        let contact = Contact::new(&recorder.gate.route, recorder.words, &recorder.memory.pages);
        recorder.contact.set(Some(contacts.push(&recorder.memory.arena, contact)?));
        recorder.contacts.set(*contacts);
        Some(recorder)
    }

    /// False only for the recorder that measures the costs of probes.
    pub(super) fn serves_a_thread(&self) -> bool {
        self.memory.pages.slot != 0
    }

    fn serve(&self, number: u32, signals: &sys::Delayed) {
        self.start_forwarding();
        if self.words[thread::OCCUPANTS].get() != 0 && self.catch_up() {
            self.inherited_at.set(self.save_figures().map(|()| self.now().active));
        }
        let mut buffer = [0; 32];
        let (tid, name) = sys::thread_identity(&mut buffer);
        self.show_name(name);
        self.words[thread::IDS].set(pair(number, tid));
        self.words[thread::OCCUPANTS].add(1);
        self.words[thread::ENDED].publish(0);
        self.stack.serve_thread(number);
        self.start_trace(number);
        self.start_samples(signals);
        self.start_perf_events();
        self.start_waits();
    }

    fn show_name(&self, by_system: &[u8]) {
        let fill = |words: &'static [Word], name| {
            words.iter().zip(pack(name).chain(std::iter::repeat(0))).for_each(|(word, value)| word.set(value));
            words
        };
        // `current` panics once the thread's own data is gone, and allocates on a thread that Rust did not start. Rust
        // gives its threads a stack for signals, and takes that away before their data.
        let own = (by_system.len() == MOST_SYSTEM_NAME_BYTES && sys::has_signal_stack()).then(std::thread::current);
        let whole = own.as_ref().and_then(|own| own.name()).filter(|name| name.as_bytes().starts_with(by_system));
        if whole.is_some() && self.long_name.get().is_empty() {
            let block = self.memory.pages.block(long_name::KIND, long_name::WORDS, []);
            self.long_name.set(block.map_or(&[], |block| &block[long_name::NAME..]));
        }
        let whole = sys::prefix(whole.unwrap_or_default(), size_of_val(self.long_name.get()));
        let (short, long) = (fill(&self.words[thread::NAME], by_system), fill(self.long_name.get(), whole.as_bytes()));
        self.name.set(if whole.is_empty() { short } else { long });
    }

    /// Saves what the last thread may have changed, so the time that it takes follows that thread's work alone.
    fn save_figures(&self) -> Option<()> {
        let (Memory { arena, pages }, mut is_whole) = (&self.memory, true);
        let mut save = |block| is_whole &= pages.save(block, arena).is_some();
        self.forwarded_blocks().chain([self.words.as_slice()]).for_each(&mut save);
        self.tree.hand_over(|block| {
            [Some(block), self.waits.block_beside(block), self.perf_events.block_beside(block)]
                .into_iter()
                .flatten()
                .for_each(&mut save);
        });
        self.rows.hand_over(arena, &mut save)?;
        is_whole.then_some(())
    }

    fn release(&'static self) {
        self.stop_samples();
        if !self.catch_up() {
            return self.stop_perf_events();
        }
        let now = self.now();
        self.close_while(now, |_| true, (misuse::OUTLIVED_THREAD, 0));
        self.stop_perf_events();
        self.stop_waits();
        self.stop_phases(now);
        self.give_entries_back(usize::MAX);
        self.end_trace();
        self.words[thread::ENDED].publish(1);
        let bytes = self.memory.arena.used_bytes() + self.memory.pages.used_bytes();
        let Some(mut state) = lock() else { return };
        let Shared { threads, catalog, .. } = &mut *state;
        if threads.kept_apart < MOST_KEPT_APART && threads.bytes_kept_apart + bytes <= MOST_BYTES_KEPT_APART {
            threads.kept_apart += 1;
            threads.bytes_kept_apart += bytes;
            self.trace.chunk().and_then(|chunk| threads.spare_chunks.push(catalog.arena(), chunk));
        } else {
            self.next_parked.set(threads.parked.replace(self));
        }
    }

    /// For a guard from another thread, as after a fiber switch. One from before a fork is merely inert.
    pub(super) fn count_stray_guard(&self, token: u64) {
        if lock().is_some_and(|state| thread_of(token) >= thread_of(first_token(state.threads.first_number))) {
            self.count_misuse(self.stack.top().node(), misuse::ENDED_ELSEWHERE, thread_of(token));
        }
    }
}
