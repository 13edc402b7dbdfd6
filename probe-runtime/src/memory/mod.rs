//! Private memory that needs no allocator, and the one lock around what threads share of it.

#[allow(unsafe_code)]
mod arena;
mod chain;
#[allow(unsafe_code)]
mod index;
#[allow(unsafe_code)]
pub mod lock;
mod shared_table;
mod table;

use arena::clear;
pub use arena::{Arena, List};
pub use chain::Chain;
pub use index::{Index, Key, Keying, Search, address, hash, spread};
pub use shared_table::SharedTable;
pub use table::{Table, intern};
