//! Puts each argument wherever a program can put text: in a region's name and category, a thread's name, an event's
//! field and the metadata. It aborts inside the last region.

use std::{env, process, thread};

#[derive(probe::Event)]
struct Said<'a> {
    text: &'a str,
}

fn main() {
    let texts: Vec<_> = env::args().skip(1).collect();
    for (place, text) in texts.iter().enumerate() {
        let speak = || {
            let _region = probe::Region::named(text).category(text).register().enter();
            probe::metadata(text, text);
            Said { text }.emit();
            if place + 1 == texts.len() {
                process::abort();
            }
        };
        thread::scope(|scope| {
            drop(thread::Builder::new().name(text.clone()).spawn_scoped(scope, speak).unwrap().join())
        });
    }
}
