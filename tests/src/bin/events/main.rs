//! Records events and phases for `tests/events.rs`. Its first argument names a scenario.

mod decoders;
mod random;
mod tour;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments[0].as_str() {
        "tour" => tour::all_kinds(),
        "phases" => tour::phases(),
        "not-finite" => tour::not_finite(),
        "too-large" => tour::too_large(),
        "random" => random::record(arguments[1].parse().unwrap()),
        "unruly" => decoders::unruly(),
        "flushes" => decoders::flushes(),
        "hang" => decoders::hang(),
        other => panic!("no such scenario: {other}"),
    }
}
