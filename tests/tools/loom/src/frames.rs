//! An open call is published by its node's id, and its time passes from there to the sums.

use crate::leak;
use crate::store::open_call::OpenCall;
use crate::sys::Word;

/// It may be seen with a later tick, which only makes a call that has just ended look shorter.
#[test]
fn a_call_is_never_seen_with_a_tick_from_before_it_began() {
    loom::model(|| {
        let call = OpenCall(leak(Default::default()));
        let writer = loom::thread::spawn(move || {
            call.begin(1, 100);
            call.end(150, || ());
            call.begin(2, 200);
        });
        let [node, tick] = call.0.each_ref().map(Word::acquire);
        assert!(tick >= 100 * node, "violated: node {node} since {tick}");
        writer.join().unwrap();
    });
}

/// A reader copies the sums first, and then the open calls.
#[test]
fn time_is_never_both_in_an_open_call_and_in_the_sums() {
    loom::model(|| {
        let (call, total) = (OpenCall(leak(Default::default())), leak(Word::new()));
        call.begin(1, 100);
        let writer = loom::thread::spawn(move || {
            call.end(150, || total.set(50));
        });
        let (summed, [node, tick]) = (total.acquire(), call.0.each_ref().map(Word::acquire));
        let open = if node == 0 { 0 } else { 150 - tick };
        assert!(summed + open <= 50, "violated: {summed} in the sums, and {open} open");
        writer.join().unwrap();
    });
}
