//! Maps, sets and sorting that add little code to the programs that link the reader.

mod map;
mod sort;

pub use map::{Map, Set};
pub use sort::{sort_by, sort_by_key};
