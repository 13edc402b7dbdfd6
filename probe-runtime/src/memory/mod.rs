//! Private memory that needs no allocator, and the one lock around what threads share of it.

#[allow(unsafe_code)]
mod arena;
#[allow(unsafe_code)]
pub mod lock;
mod shared_table;
mod table;

pub use arena::{Arena, List};
pub use shared_table::SharedTable;
pub use table::{Key, Search, Table, address, intern};
