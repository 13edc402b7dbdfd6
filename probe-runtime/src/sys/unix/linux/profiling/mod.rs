//! What Linux offers for samples and perf events. Other systems have `no_profiling`.

mod code;
mod counter;
mod perf;
mod timers;

pub use code::{CODE_BUFFER_BYTES, code_at, is_still_mapped};
pub use counter::Counter;
pub use timers::{Timers, on_interrupt, samples_kernel};
