//! Each kind of probe, a known number of times.

use std::thread;

use probe::{Event, Outcome, Phase, Region, region};
use probe_tests::scenario::{linger, timed};
use serde_json::json;

#[derive(Event)]
#[event(name = "sched_steal", level = 2, category = "internal", outcome = Stolen, decode = describe)]
struct Steal {
    target: u32,
}

#[derive(Outcome)]
enum Stolen {
    Success {
        #[event(sum)]
        tasks: u32,
    },
    LostRace,
}

fn describe(steal: &Steal, outcome: Option<&Stolen>) -> String {
    match outcome {
        Some(Stolen::Success { tasks }) => format!("{tasks} from {}", steal.target),
        Some(Stolen::LostRace) => format!("none from {}", steal.target),
        None => format!("gave up on {}", steal.target),
    }
}

#[derive(Event)]
struct Sent {
    peer: u32,
    #[event(sum)]
    bytes: u64,
}

#[derive(Event)]
#[event(level = 1, outcome = Got)]
struct Read<'a>(&'a str);

#[derive(Outcome)]
struct Got {
    #[event(sum)]
    lines: i16,
}

#[derive(Event)]
#[event(level = 1)]
struct Tile {
    #[event(sum)]
    cells: u32,
}

#[derive(Event)]
struct Unsent;

#[derive(Phase)]
#[phase(level = 1, category = "internal")]
enum Sched {
    #[phase(name = "P_sched_loop")]
    Loop,
    Fork,
    Join,
}

#[derive(Phase)]
enum Stage {
    Early,
    Late,
}

probe::counters! {
    static BYTES: Sum;
    /// Nothing adds to it.
    static UNTOUCHED: Gauge;
}

#[region]
pub fn all_kinds() {
    Sched::Loop.switch();
    Sent { peer: 1, bytes: 4096 }.emit();
    Steal { target: 3 }.begin().end(Stolen::Success { tasks: 2 });
    Steal { target: 4 }.begin().end(Stolen::Success { tasks: 5 });
    Steal { target: 5 }.begin().end(Stolen::LostRace);
    drop(Steal { target: 6 }.begin());
    Sched::Fork.switch();
    let read = Read("a.txt").begin();
    drop(Region::named("gemm").category("task").register().enter_with(Tile { cells: 64 }));
    read.end(Got { lines: -7 });
    Sched::stop();
    BYTES.add(9);

    let ((first, second), before) = timed(|| [2, 3].map(|peer| Sent { peer, bytes: 8 }.begin_detached()).into());
    let (least, during) = timed(|| {
        let least = linger(5);
        thread::spawn(move || drop::<(_, _)>((first, second))).join().unwrap();
        least
    });
    println!("{}", json!({ "enabled": [Sent::enabled(), Steal::enabled()], "sent": [least, before + during] }));
    if std::env::args().count() > 9 {
        Unsent.emit();
        Stage::Late.switch();
        UNTOUCHED.add(1);
    }
}

/// Two enums on the main thread, one of them until the exit, and one on a thread that ends in its phase.
pub fn phases() {
    let on_thread = timed(|| {
        let thread = thread::spawn(|| {
            Sched::Join.switch();
            linger(5)
        });
        thread.join().unwrap()
    });
    Stage::Early.switch();
    let on_main = timed(|| {
        Sched::Loop.switch();
        let least = linger(5);
        for _ in 0..20_000 {
            Sched::Fork.switch();
            Sched::Loop.switch();
        }
        Sched::stop();
        least
    });
    Stage::Late.switch();
    Sched::stop();
    println!("{}", json!({ "thread": on_thread, "main": on_main, "late": linger(20) }));
}

#[derive(Event)]
struct Residual {
    #[event(sum)]
    nan: f64,
    #[event(sum)]
    infinite: f32,
    #[event(sum)]
    finite: f64,
    #[event(sum)]
    wide: u64,
}

pub fn not_finite() {
    Residual { nan: f64::NAN, infinite: f32::NEG_INFINITY, finite: 0.25, wide: u64::MAX }.emit();
    Residual { nan: f64::INFINITY, infinite: 1.0, finite: -1.0, wide: u64::MAX }.emit();
}

#[derive(Event)]
#[event(outcome = Stolen, decode = describe_pages)]
struct Pages<'a> {
    #[event(sum)]
    count: u8,
    texts: [&'a str; 10],
}

fn describe_pages(pages: &Pages) -> String {
    format!("pages of {} bytes", pages.texts[9].len())
}

/// Ten strings of 6,000 bytes fit a chunk, and ten of 8,000 do not.
pub fn too_large() {
    for length in [6000, 8000, 1] {
        let page = "x".repeat(length);
        let pages = || Pages { count: 10, texts: [&page; 10] };
        let nested = pages().begin();
        pages().emit();
        pages().begin_detached().end(Stolen::LostRace);
        nested.end(Stolen::Success { tasks: 1 });
    }
}

/// Ends the run in the second of two intervals.
pub fn left_open() {
    #[derive(probe::Event)]
    struct Merge;

    drop(Merge.begin());
    let _open = Merge.begin();
    probe::finish();
}
