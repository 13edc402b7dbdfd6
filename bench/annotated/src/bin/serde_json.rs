//! Reads and writes JSON, and prints how many nanoseconds that took.

use serde_json::Value;

fn main() {
    let row = |id| format!(r#"{{"id": {id}, "name": "row \"{id}\"", "at": [{id}.5, -1e3], "tags": {{"new": true}}}}"#);
    let text = format!("[{}]", Vec::from_iter((0..1000).map(row)).join(","));
    let start = std::time::Instant::now();
    for _ in 0..100 {
        let value: Value = serde_json::from_str(&text).expect("the text is valid");
        std::hint::black_box(serde_json::to_string(&value).expect("a value can be written"));
    }
    println!("{}", start.elapsed().as_nanos());
}
