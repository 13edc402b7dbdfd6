//! A frame is published by its node's id.

use crate::leak;
use crate::sys::Word;

#[derive(Default)]
struct Frame {
    shown: [Word; 2],
}

struct Node {
    id: u32,
}

fn push(Frame { shown }: &Frame, node: Node, start: u64) {
    include!(concat!(env!("OUT_DIR"), "/push.rs"));
}

fn pop(Frame { shown }: &Frame, end: u64) {
    include!(concat!(env!("OUT_DIR"), "/pop.rs"));
}

/// It may be seen with a later tick, which only makes a call that has just ended look shorter.
#[test]
fn a_call_is_never_seen_with_a_tick_from_before_it_began() {
    loom::model(|| {
        let frame = leak(Frame::default());
        let writer = loom::thread::spawn(|| {
            push(frame, Node { id: 1 }, 100);
            pop(frame, 150);
            push(frame, Node { id: 2 }, 200);
        });
        let [node, tick] = frame.shown.each_ref().map(Word::acquire);
        assert!(tick >= 100 * node, "violated: node {node} since {tick}");
        writer.join().unwrap();
    });
}
