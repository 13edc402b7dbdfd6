//! A block is published by its lead word.

use crate::leak;
use crate::store::{blocks, publish_block};
use crate::sys::Word;

#[test]
fn a_reader_sees_all_of_a_block_or_nothing() {
    loom::model(|| {
        let list = leak(<[Word; 6]>::default());
        let writer = loom::thread::spawn(|| {
            publish_block(&list[..3], 1, [11, 12]);
            publish_block(&list[3..5], 2, [21]);
        });
        let seen: Vec<(_, Vec<_>)> =
            blocks(list).map(|(kind, block)| (kind, block[1..].iter().map(Word::get).collect())).collect();
        assert!([(1, vec![11, 12]), (2, vec![21])].starts_with(&seen), "violated: {seen:?}");
        writer.join().unwrap();
    });
}
