//! A thread's open DrHook calls, and the check that they end in order.

use std::cell::Cell;
use std::fmt;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};

use probe::host;
use probe_report::profile::{Merger, Split};

use super::options::Options;
use super::regions::{Region, Regions};
use super::signals::SpareStack;
use super::threads;
use crate::text::{self, Decoded, Shown};
use crate::{guarded, openmp, stack};

/// The handle of a call that could not be noted. Leaving with it does nothing.
const MISSED: f64 = 6_999_999.0;

pub struct Call {
    pub region: Rc<Region>,
    /// The recorder's, or zero if it leaves the call out.
    pub token: u64,
}

struct Thread {
    open: Vec<Call>,
    regions: Regions,
    strict: bool,
    _for_handlers: Option<SpareStack>,
}

struct Slot {
    /// Empty while the thread is in use, so that a signal handler never sees it half changed.
    thread: Cell<Option<NonNull<Thread>>>,
    prepared: Cell<bool>,
}

thread_local! {
    /// It has no destructor, so that it works at any time in a thread's life.
    static SLOT: Slot = const { Slot { thread: Cell::new(None), prepared: Cell::new(false) } };
    static RELEASE: Release = const { Release };
}

struct Release;

impl Drop for Release {
    fn drop(&mut self) {
        // Open calls may yet be left by an exit handler or a later destructor.
        if with_thread(|thread| thread.open.is_empty()) == Some(true) {
            let thread = SLOT.with(|slot| slot.thread.take().inspect(|_| slot.prepared.set(false)));
            // SAFETY: the pointer came from a box, and the slot had the only copy.
            guarded(|| thread.map(|thread| drop(unsafe { Box::from_raw(thread.as_ptr()) })));
        }
    }
}

/// `None` before the thread's first call, and inside another use.
#[inline(always)]
fn with_thread<R>(work: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    // SAFETY: a thread-local without a destructor lasts as long as its thread. This finds its address only once.
    let slot = unsafe { &*SLOT.with(std::ptr::from_ref) };
    let mut thread = slot.thread.take()?;
    compiler_fence(SeqCst);
    // SAFETY: the pointer is to a live box, and nothing else has it while it is out of the slot.
    let result = work(unsafe { thread.as_mut() });
    compiler_fence(SeqCst);
    slot.thread.set(Some(thread));
    Some(result)
}

/// Gives the thread its state and its floating-point traps, unless it has them.
#[cold]
pub fn prepare_thread(options: &Options) {
    if SLOT.with(|slot| slot.prepared.replace(true)) {
        return;
    }
    options.traps.enable();
    guarded(|| {
        // A forked child has no profile, and may have been given the lock as held.
        if options.pid == std::process::id() {
            threads::note_own();
        }
        let spare = (!options.signals.is_empty()).then(SpareStack::install).flatten();
        let (open, regions) = (Vec::with_capacity(64), Regions::default());
        let thread = Box::new(Thread { open, regions, strict: options.strict, _for_handlers: spare });
        SLOT.with(|slot| slot.thread.set(Some(Box::leak(thread).into())));
        RELEASE.try_with(|_| {})
    });
}

/// Enters a region whose name has not moved, if that needs no memory, and returns the handle.
#[inline(always)]
pub fn enter_plainly(name: &[u8]) -> Option<f64> {
    with_thread(
        #[inline(always)]
        |thread| {
            let region = thread.regions.hinted(name)?;
            let room = thread.open.spare_capacity_mut().first_mut()?;
            let call = room.write(Call { region: Rc::clone(region), token: 0 });
            call.token = host::enter(call.region.site);
            let handle = call.region.handle;
            // SAFETY: the element after the last has just been written.
            unsafe { thread.open.set_len(thread.open.len() + 1) };
            Some(handle)
        },
    )?
}

/// Leaves the innermost region, if this is its handle and names are not compared.
#[inline(always)]
pub fn leave_plainly(handle: f64) -> Option<()> {
    with_thread(
        #[inline(always)]
        |thread| {
            if thread.strict || !thread.open.last()?.region.has_handle(handle) {
                return None;
            }
            host::exit(thread.open.pop()?.token);
            Some(())
        },
    )?
}

/// Returns the handle.
#[inline(always)]
pub fn enter<'a>(name: &[u8], file: impl Fn() -> &'a [u8], options: &Options) -> f64 {
    with_thread(|thread| thread.enter(name, &file)).flatten().unwrap_or_else(|| enter_first(name, file(), options))
}

#[cold]
fn enter_first(name: &[u8], file: &[u8], options: &Options) -> f64 {
    static WARNED: AtomicBool = AtomicBool::new(false);
    prepare_thread(options);
    with_thread(|thread| thread.enter(name, || file)).flatten().unwrap_or_else(|| {
        if !WARNED.swap(true, Relaxed) {
            let name = Shown(text::name(name));
            host::warn(format_args!("a call of \"{name}\" is missed: it interrupted Dr_Hook, or there is no memory"));
        }
        MISSED
    })
}

/// Notes that the call which has just begun stands for so many threads.
pub fn share_innermost(count: u32, options: &Options) {
    with_thread(|thread| {
        let region = &thread.open.last().filter(|call| call.region.threads.get() < count)?.region;
        region.threads.set(count);
        (options.pid == std::process::id()).then_some(())?;
        guarded(|| threads::known().shared.insert(Decoded(&region.name).to_string(), count))
    });
}

/// The error says what is wrong with the pair. The call then stays open.
#[inline(always)]
pub fn leave<'a>(name: impl Fn() -> &'a [u8], handle: f64, size: i32) -> Result<(), String> {
    let left = with_thread(|thread| {
        let is_due = |call: &mut Call| {
            call.region.has_handle(handle) && (!thread.strict || call.region.has_name(text::name(name())))
        };
        let call = thread.open.pop_if(is_due)?;
        host::exit(call.token);
        if size > 0 {
            call.region.add_size(size as u64);
        }
        Some(())
    });
    if left.flatten().is_some() || handle.to_bits() == MISSED.to_bits() { Ok(()) } else { Err(explain(name(), handle)) }
}

#[cold]
fn explain(name: &[u8], handle: f64) -> String {
    let reason = with_thread(|thread| {
        let innermost = &thread.open.last()?.region;
        let owner = thread.open.iter().rev().find(|call| call.region.has_handle(handle));
        let advice = match owner.map(|call| &call.region) {
            _ if innermost.has_handle(handle) => "under strict regions the two names must be the same".to_owned(),
            Some(owner) => {
                format!("the handle is that of \"{}\", so look for a return without a leave", Shown(&owner.name))
            }
            None => "the handle is that of no open region, so it was overwritten, never set or used twice".to_owned(),
        };
        Some(format!("the innermost open region is \"{}\": {advice}", Shown(&innermost.name)))
    });
    let reason =
        reason.flatten().unwrap_or_else(|| "this thread has entered no DrHook region that is still open".into());
    format!("DrHook is asked to leave \"{}\", but {reason}", Shown(text::name(name)))
}

/// Safe in a signal handler.
pub fn print_stack(heading: fmt::Arguments) {
    with_thread(|thread| stack::print(heading, &thread.open)).unwrap_or_else(|| stack::print(heading, &[]));
}

/// Takes DrHook's number. For this thread's own, or one that there is not, it is [`print_stack`].
pub fn print_stack_of(number: u32, options: &Options) {
    let of_other = || {
        let is_own = number == openmp::thread_number().unwrap_or(0) + 1;
        let process = (!is_own && options.pid == std::process::id()).then(host::process)??;
        let mut merger = Merger::new(Split::Whole);
        merger.consume(process);
        let all = merger.finish().processes.pop()?.threads;
        let numbers = threads::known().numbers(all.iter().map(|thread| thread.tid));
        let (thread, _) = all.iter().zip(numbers).rfind(|&(_, its)| its == number)?;
        stack::print_of_other(number, &thread.open);
        Some(())
    };
    (number > 0).then(|| guarded(of_other)?).flatten().unwrap_or_else(|| print_stack(format_args!("")));
}

impl Thread {
    #[inline(always)]
    fn enter<'a>(&mut self, name: &[u8], file: impl FnOnce() -> &'a [u8]) -> Option<f64> {
        let region = self.regions.get(name, file)?;
        if self.open.len() == self.open.capacity() {
            guarded(|| self.open.try_reserve(1))?.ok()?;
        }
        let handle = region.handle;
        self.open.push(Call { token: host::enter(region.site), region });
        Some(handle)
    }
}

impl Region {
    /// By its bits, since comparing a signalling NaN would trap.
    #[inline(always)]
    fn has_handle(&self, handle: f64) -> bool {
        self.handle.to_bits() == handle.to_bits()
    }

    fn has_name(&self, name: &[u8]) -> bool {
        *self.name == *name || self.name.eq_ignore_ascii_case(name)
    }
}
