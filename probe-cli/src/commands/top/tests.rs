//! The screen, through ratatui's test backend, on profiles made up here.

use std::sync::Arc;

use probe_format::{Image, Probe, layout};
use probe_report::process::{Liveness, Node, Open, State, Thread};
use probe_report::{Process, Profile};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::{Color, Modifier};

use super::app::App;
use super::sampler::{History, Sample};
use super::screen;

const SECOND: u64 = 1_000_000_000;

fn probe(name: &str) -> Arc<Probe> {
    Arc::new(Probe { path: format!("app::{name}"), ..Probe::made_up(name) })
}

/// A process in `main`. Each second, the Nth of `callees` is called N times and takes 100 ms over N in all.
fn process(seconds: u64, state: State, callees: &[&str]) -> Process {
    let mut header = vec![0; layout::header::WORDS];
    header[layout::header::LATER_READINGS[0]..][..3].fill(seconds * SECOND);
    let mut process = Process::parse(&Image::from_words(header), Liveness::certain(state)).unwrap();
    process.facts.program = "app".to_owned();
    let node = |parent, probe, calls, total| Node { parent, probe, calls, total, own: total, ..Node::default() };
    let mut main = Node { open: 1, ..node(layout::node::ROOT, 1, 0, seconds * SECOND) };
    let mut thread = Thread::default();
    process.probes.insert(1, probe("main"));
    for (id, name) in (2..).zip(callees) {
        let nth = u64::from(id - 1);
        let callee = node(1, id, seconds * nth, seconds * (SECOND / 10 / nth));
        main.own -= callee.total;
        thread.nodes.insert(id, callee);
        process.probes.insert(id, probe(name));
    }
    thread.nodes.insert(1, main);
    thread.nodes.sort();
    (thread.name, thread.tid, thread.open) =
        ("main".to_owned(), 7, vec![Open { probe: 1, ticks: seconds * SECOND, certain_ticks: 0, timed: true }]);
    process.threads.push(thread);
    process
}

/// The sample at ten seconds, after one at eight.
fn sample(state: State, callees: &[&str]) -> Sample {
    let (earlier, now) = (process(8, State::Running, callees), process(10, state, callees));
    Sample { totals: Profile::of(&now), recent: Some(Profile::of(&now.since(&earlier))), unreadable: 0 }
}

fn running(callees: &[&str]) -> App {
    App::new(sample(State::Running, callees), true)
}

fn drawn(app: &mut App, width: u16, height: u16) -> Buffer {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| screen::draw(frame, app)).unwrap();
    terminal.backend().buffer().clone()
}

/// The lines on a screen of 80 by 12 after these keys, with single spaces.
fn after(app: &mut App, keys: &str) -> Vec<String> {
    for key in keys.chars() {
        let special = [('\n', KeyCode::Enter), ('\x1b', KeyCode::Esc), ('\x08', KeyCode::Backspace)];
        app.press(special.into_iter().find(|(it, _)| *it == key).map_or(KeyCode::Char(key), |(_, code)| code).into());
    }
    let rows = drawn(app, 80, 12)
        .content
        .chunks(80)
        .map(|row| row.iter().map(|cell| cell.symbol()).collect())
        .collect::<Vec<String>>();
    rows.iter().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn names(lines: &[String]) -> Vec<&str> {
    lines[4..11]
        .iter()
        .filter_map(|line| line.trim_end_matches(" (open)").rsplit_once(' '))
        .map(|(_, name)| name)
        .collect()
}

#[test]
fn rates_mark_estimates() {
    let [earlier, mut now] = [8, 10].map(|seconds| process(seconds, State::Running, &["solve"]));
    for (&id, node) in &mut now.threads[0].nodes {
        (node.estimated, node.self_estimated) = (id == 2, true);
    }
    let recent = Some(Profile::of(&now.since(&earlier)));
    let mut app = App::new(Sample { totals: Profile::of(&now), recent, unreadable: 0 }, true);
    assert_eq!(
        after(&mut app, "")[4..6],
        ["90.0% ~900 ms 1.00 s 0 main (open)", "10.0% ~100 ms ~100 ms 1.00 ~100 ms solve"]
    );
}

#[test]
fn rates_are_for_each_second_and_totals_for_the_run() {
    let mut app = running(&["solve", "halo"]);
    let lines = after(&mut app, "");
    let expected = [
        "app (running): 1 thread, 10.0 s elapsed",
        "Rates over 2.00 s, by self; 100% is 2.00 s in regions",
        "",
        "self % self/s total/s calls/s mean region",
        "85.0% 850 ms 1.00 s 0 main (open)",
        "10.0% 100 ms 100 ms 1.00 100 ms solve",
        "5.0% 50.0 ms 50.0 ms 2.00 25.0 ms halo",
    ];
    assert_eq!(lines[..7], expected);
    assert_eq!(lines[11], "q quit t tree o stacks r totals s sort / filter");
    assert_eq!(after(&mut app, "r")[6], "5.0% 500 ms 500 ms 20 25.0 ms halo");
    assert_eq!(
        after(&mut app, "rt")[5..7],
        ["10.0% 100 ms 100 ms 1.00 100 ms ├ solve", "5.0% 50.0 ms 50.0 ms 2.00 25.0 ms └ halo"]
    );
    assert_eq!(after(&mut app, "o")[5..7], ["1 thread, running: main (tid 7)", "10.0 s main"]);
}

#[test]
fn keys_sort_and_filter() {
    let mut app = running(&["solve", "halo", "quit"]);
    assert_eq!(names(&after(&mut app, "ss")), ["quit", "halo", "solve", "main"]);
    assert_eq!(names(&after(&mut app, "ss")), ["halo", "main", "quit", "solve"]);
    assert_eq!(names(&after(&mut app, "/q")), ["quit"]);
    assert_eq!(names(&after(&mut app, "\x08L,-*o\n")), ["solve"]);
    assert!(after(&mut app, "/z,-*")[3].starts_with("Nothing matches"));
    assert_eq!(names(&after(&mut app, "\x1b")), ["solve"]);
    assert_eq!(names(&after(&mut app, "\x1b/")).len(), 4);
    assert!(!app.done);
    app.press(KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL));
    assert!(app.done);
}

#[test]
fn scrolling_keeps_the_heading_and_stops_at_both_ends() {
    let callees: Vec<_> = (1..=30).map(|number| format!("r{number}")).collect();
    let mut app = running(&callees.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(names(&after(&mut app, "kj"))[0], "r1");
    let end = after(&mut app, "Gj");
    assert!(end[3].starts_with("self %") && end[11].ends_with("32/32"), "{end:#?}");
    assert_eq!(names(&end)[6], "r30");
    assert_eq!(names(&after(&mut app, "k"))[6], "r29");
    assert_eq!(names(&after(&mut app, "g "))[0], "r7");
}

#[test]
fn the_end_of_the_program_is_told_and_its_totals_stay() {
    for (state, words) in [(State::Killed, "The program was killed."), (State::Exited, "The program has exited.")] {
        let mut app = running(&["solve"]);
        app.update(sample(state, &["solve"]));
        let lines = after(&mut app, "");
        assert_eq!((&*lines[1], &*lines[6]), (words, "10.0% 1.00 s 1.00 s 10 100 ms solve"));
    }
}

#[test]
fn hostile_names_stay_text_at_any_size_and_colour_can_be_off() {
    let callees = ["\x1b[33mred\n\u{202e}", &"格子".repeat(200), ""];
    assert!(after(&mut running(&callees), "")[5].ends_with(r"\u{1b}[33mred\n\u{202e}"));
    for keys in ["", "t", "tr", "o", "/\u{9b}格"] {
        let mut app = App::new(sample(State::Running, &callees), false);
        after(&mut app, keys);
        for (width, height) in [0, 1, 2, 7, 20, 200].into_iter().flat_map(|width| (0..10).map(move |it| (width, it))) {
            for cell in drawn(&mut app, width, height).content {
                assert!(!cell.symbol().contains(probe_format::characters::drives_terminal), "{cell:?}");
                assert_eq!((cell.fg, cell.modifier), (Color::Reset, Modifier::empty()));
            }
        }
    }
    assert!(drawn(&mut running(&callees), 80, 12).content.iter().any(|cell| cell.fg == Color::Cyan));
}

#[test]
fn an_interval_lasts_until_the_next_checkpoint_or_the_end() {
    let mut history = History::default();
    let moments = [
        (5, State::Running),
        (5, State::Running),
        (10, State::Running),
        (10, State::Running),
        (12, State::Killed),
        (12, State::Killed),
    ];
    let intervals =
        moments.map(|(seconds, state)| history.advance(process(seconds, state, &[])).map(|it| it.wall_ns() / SECOND));
    assert_eq!(intervals, [None, None, Some(5), Some(5), Some(2), None]);
}

#[test]
fn a_thread_that_panics_ends_the_view() {
    let (sender, messages) = std::sync::mpsc::sync_channel(1);
    super::feed(&sender, || panic!("on purpose"));
    assert!(messages.recv().unwrap().is_err());
}
