//! Cheap instrumentation for Rust programs, from a laptop to an MPI cluster.
//!
//! Mark a function with [`region`](macro@region), and run the program with `PROBE_LEVEL=2`: it prints its profile at
//! exit. There is no init call and no list to keep. With no variable set, nothing is recorded and a probe costs a load
//! and a branch.
//!
//! ```
//! use probe::region;
//!
//! #[region(level = 2)]
//! fn step(cells: &mut [f64]) {
//!     probe::scope!("smooth", level = 3);
//!     cells.iter_mut().for_each(|cell| *cell *= 0.5);
//! }
//! # step(&mut [1.0]);
//! ```
//!
//! | Cargo feature | adds | building it takes |
//! |---|---|---|
//! | `mpi` | the module `mpi`, which aligns the ranks' clocks and prints one report | an MPI library, libclang |
//! | `nvtx` | `PROBE_FORWARD=nvtx`, which shows regions in NVIDIA's profilers | a C compiler, libclang |
//! | `outlined` | nothing; the hot path is compiled with the runtime, which a debug build can have optimised | |

#![deny(unsafe_code)]

// The layers, each of which imports only from those before it here.
mod sys;

mod memory;

mod store;

mod catalog;

mod recorder;

mod control;

mod api;

/// The one call that goes up the layers. A program has no init call, so its first probe has to start the run.
const AT_FIRST_USE: fn() = control::start_if_asked;

probe_macros::__skip_list!(crate::__private);

pub use api::allocator::Allocator;
pub use api::catalog::{CatalogEntry, Kind, catalog};
pub use api::counter::{Attachment, Counter, CounterKind, Counters, Gauge, Histogram, Sum, Timer, Timing, counters};
pub use api::event::{Detached, EndsWith, Event, Field, Interval, Outcome};
#[doc(hidden)]
pub use api::host;
#[cfg(feature = "mpi")]
pub use api::mpi;
pub use api::parent::{Adopted, Adoption, Parent, parent};
pub use api::polled::Polled;
pub use api::region::{Guard, Region, RegionBuilder};
pub use api::run::{finish, flush, metadata, pause, reset, resume, set_level, step};
pub use api::snapshot::{Bucket, CounterRow, EventRow, PhaseRow, RegionRow, Snapshot, snapshot, thread_snapshot};
pub use api::stack::{OpenRegion, Stack, stack};
pub use probe_macros::region;

/// # Examples
///
/// ```
/// #[derive(probe::Event)]
/// #[event(name = "sched_steal", level = 2, outcome = Stolen, decode = describe)]
/// struct Steal { victim: u32 }
///
/// #[derive(probe::Outcome)]
/// enum Stolen { Success { #[event(sum)] tasks: u32 }, Fail }
///
/// fn describe(steal: &Steal, outcome: Option<&Stolen>) -> String {
///     match outcome {
///         Some(Stolen::Success { tasks }) => format!("took {tasks} from worker {}", steal.victim),
///         _ => format!("tried worker {}", steal.victim),
///     }
/// }
///
/// probe::set_level(2);
/// let steal = Steal { victim: 3 }.begin();
/// steal.end(Stolen::Success { tasks: 2 });
///
/// let snapshot = probe::snapshot();
/// let row = &snapshot.events()[0];
/// assert_eq!((&*row.name, row.outcome.as_deref(), row.sums["tasks"]), ("sched_steal", Some("success"), 2.0));
/// ```
///
/// # Fields
///
/// The fields of a `#[repr(packed)]` struct must be `Copy`. Exports show `Some(x)` as `x`. An interval inside another
/// of the same event adds no time to its row, as in recursion. Where an event and its outcome are both tuples, their
/// summed fields stay apart, as `0` and `outcome.0`.
///
/// # Decoders
///
/// A decoder's second argument is `None` for an instant or an abandoned interval. Decoders run only for a trace, at
/// [`flush`], [`finish`] or exit, once for each ended event. Probes inside them are not recorded. The raw values are in
/// the file by then, so the fields are shown wherever there is no text:
///
/// - The decoder panicked. Its first panic is printed, and later ones are kept quiet by wrapping the panic hook.
/// - It read a thread-local at exit, which may be gone by then. Call `finish` first.
/// - The program was killed before a flush, or the interval was still open.
/// - The program has `panic = "abort"`. Decoders then do not run at exit, where a panic would change its status.
///
pub use probe_macros::Event;

/// # Examples
///
/// ```
/// #[derive(probe::Event)]
/// #[event(outcome = Reply<'_>)]
/// struct Request<'a> { path: &'a str }
///
/// #[derive(probe::Outcome)]
/// enum Reply<'a> { Page(#[event(sum)] usize), MovedTo(&'a str), #[event(name = "404")] NotFound }
///
/// let request = Request { path: "/old" }.begin_detached();
/// std::thread::spawn(move || request.end(Reply::MovedTo("/new"))).join().unwrap();
/// ```
///
pub use probe_macros::Outcome;

/// # Examples
///
/// ```
/// #[derive(probe::Phase)]
/// #[phase(level = 1)]
/// enum Worker { #[phase(name = "idle")] Waiting, Running }
///
/// probe::set_level(1);
/// Worker::Waiting.switch();
/// Worker::Running.switch();
/// Worker::stop();
///
/// assert!(probe::snapshot().phases().iter().any(|phase| phase.name == "Worker::Running" && phase.count == 1));
/// ```
///
pub use probe_macros::Phase;

/// Declares counters, each a static [`Sum`], [`Gauge`], [`Timer`] or [`Histogram`].
///
/// A counter's doc comment is its description. `#[counter(..)]` takes `level` and `category`, as
/// [`region`](macro@region) does, and other attributes stay on the static. [`counters()`] finds counters by name.
///
/// ```
/// probe::counters! {
///     /// Bytes handed to the network.
///     pub static BYTES_SENT: Sum;
///     #[counter(level = 2, category = "internal")]
///     static QUEUE_DEPTH: Gauge;
/// }
///
/// probe::set_level(1);
/// BYTES_SENT.add(4096);
/// QUEUE_DEPTH.add(1);
/// assert_eq!((BYTES_SENT.get(), QUEUE_DEPTH.get()), (4096, 0));
/// ```
#[macro_export]
macro_rules! counters {
    ($($declarations:tt)*) => { $crate::__private::__counters! { $crate, $($declarations)* } };
}

/// Makes a region from here to the end of the block.
///
/// The name is a literal or a constant; for one that is known only at run time, see [`Region::named`]. `level` and
/// `category` are as for [`region`](macro@region).
///
/// ```
/// # fn exchange() {}
/// probe::scope!("halo exchange", level = 1);
/// exchange();
/// ```
#[macro_export]
macro_rules! scope {
    ($($arguments:tt)*) => { $crate::__private::__scope!($crate, $($arguments)*); };
}

/// Makes a region around a future, which is open while the future is polled.
///
/// `level` and `category` are as for [`region`](macro@region).
///
/// ```
/// # async fn handle() -> u8 {
/// let rows = probe::future!("query", async { 3 }, level = 1).await;
/// # rows }
/// ```
#[macro_export]
macro_rules! future {
    ($($arguments:tt)*) => { $crate::__private::__future!($crate, $($arguments)*) };
}

/// What generated code refers to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use core::any::{type_name, type_name_of_val};
    pub use core::future::IntoFuture;
    pub use core::ops::FnOnce;
    pub use core::option::Option::{self, None, Some};
    pub use core::pin::pin;
    pub use core::primitive::{bool, u32};
    pub use core::{cfg, concat, file, include_bytes, line, module_path, option_env};

    pub use inventory::submit;
    pub use probe_format::Kind;
    pub use probe_macros::{__counters, __future, __scope, __skip_list, region as instrument};

    pub use crate::api::event::{Begun, Decoder, NoOutcome, Refused, Summable, Value};
    pub use crate::api::event::{begin, begin_detached, borrowed, emit, enabled, interned, read_outcome};
    pub use crate::api::polled::{AsyncRegion, Call, never};
    pub use crate::api::region::Guard;
    pub use crate::catalog::{About, FieldInfo, Reader, Schema, Shape, Site, Skipped, Variant, kept};
    pub use crate::recorder::{Addend, Body};
}
