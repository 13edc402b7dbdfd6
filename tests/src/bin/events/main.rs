//! Records events and phases for `tests/events.rs`. Its first argument names a scenario.

mod decoders;
mod namesakes;
mod random;
mod tour;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments[0].as_str() {
        "tour" => tour::all_kinds(),
        "phases" => tour::phases(),
        "namesakes" => namesakes::record(),
        "open" => tour::left_open(),
        "not-finite" => tour::not_finite(),
        "too-large" => tour::too_large(),
        "random" => random::record(arguments[1].parse().unwrap()),
        "faulty" => decoders::faulty(),
        "flushes" => decoders::flushes(),
        "ring" => decoders::ring(arguments[1].parse().unwrap()),
        "hang" => decoders::hang(),
        other => panic!("no such scenario: {other}"),
    }
}
