//! Renders Markdown as HTML, and prints how many nanoseconds that took.

use pulldown_cmark::{Options, Parser, html};

fn main() {
    let section = |number| {
        format!(
            "## Part {number}\n\nSome *words* with `code`, a [link](#part-{number}) and **more** of them,\nover two lines.\n\n\
             - one\n- two\n  1. nested\n\n| a | b |\n|---|--:|\n| {number} | x & y |\n\n```rust\nfn main() {{}}\n```\n\n"
        )
    };
    let text: String = (0..200).map(section).collect();
    let start = std::time::Instant::now();
    for _ in 0..150 {
        let mut page = String::new();
        html::push_html(&mut page, Parser::new_ext(&text, Options::ENABLE_TABLES));
        std::hint::black_box(page);
    }
    println!("{}", start.elapsed().as_nanos());
}
