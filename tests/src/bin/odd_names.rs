//! For each awkward name, enters a region of that name on a thread of that name. Prints the names as JSON.

use std::thread;

const NAMES: [&str; 12] = [
    "a, b",
    "say \"hi\"",
    "two\nlines\r",
    "\x1b[2Jwiped\x07",
    "\u{9b}31mred",
    "\u{202e}desrever",
    "=1+1",
    " +1",
    "-1",
    "@SUM(A1)",
    "[u8; 2] <&'a \\>",
    "größe 熱",
];

fn main() {
    for name in NAMES {
        let region = probe::Region::named(name).category("odd").register();
        thread::Builder::new().name(name.into()).spawn(move || drop(region.enter())).unwrap().join().unwrap();
    }
    println!("{}", serde_json::json!(NAMES));
}
