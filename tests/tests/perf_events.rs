//! The events of `PROBE_METRICS`, as far as they need no `perf_event`: the words for what cannot be had, and the tables.
//! `tests/tools/perf_events.sh` counts real ones.

use std::fs::File;

use probe_format::Image;
use probe_format::layout::header::flag;
use probe_format::metrics::Amounts;
use probe_format::metrics::event::{CACHE_MISSES, CYCLES, INSTRUCTIONS};
use probe_report::process::{Liveness, State};
use probe_report::text::{Options, Style, render};
use probe_report::{Process, Profile};
use probe_tests::child::{Ended, Started};
use probe_tests::program;
use probe_tests::scenario::{figure, row};

fn run(scenario: &str, variables: &str) -> Ended {
    let program = program(env!("CARGO_BIN_EXE_perf_events"));
    let run = Started::new(program, scenario, &format!("PROBE_OUT=probe-runs {variables}")).wait();
    assert!(run.status.success(), "{}", run.stderr);
    run
}

#[test]
fn what_cannot_be_counted_is_named_with_its_setting_and_the_program_runs_on() {
    let cases = [
        ("container", "PROBE_METRICS=page-faults", ["`page-faults`", "perf_event_paranoid at 2 or less (it is "]),
        ("container", "PROBE_METRICS=cs", ["`context-switches`", "perf_event_paranoid at 1 or less (it is "]),
        ("nested", "PROBE_METRICS=cpu,flops", ["\"flops\" in PROBE_METRICS", "`branch-misses`"]),
        ("nested", "PROBE_METRICS=cycles PROBE_BUDGET=2%", ["under PROBE_BUDGET", "PROBE_THROTTLE"]),
    ];
    for (scenario, variables, words) in cases {
        let run = run(scenario, variables);
        assert!(matches!(run.warnings()[..], [it] if words.iter().all(|word| it.contains(word))), "{}", run.stderr);
        assert_eq!(figure(&run.report(), "touch", "calls"), 2);
        assert!(row(&run.report(), "touch").get("metrics").is_none());
    }
}

#[test]
fn hardware_events_give_ratios_and_those_that_shared_a_counter_are_marked() {
    let run = run("calls", "");
    let image = Image::read(&mut File::open(run.file()).unwrap()).unwrap();
    let mut process = Process::parse(&image, Liveness::certain(State::Exited)).unwrap();
    for (event, count) in [(INSTRUCTIONS, 3_000_000), (CYCLES, 2_000_000), (CACHE_MISSES, 12_600)] {
        process.flags |= flag::counted(event);
        process.threads[0].nodes.values_mut().for_each(|node| node.amounts.set(Amounts::own(event), count));
    }
    process.flags |= flag::shared(CACHE_MISSES);
    let table = |width| {
        render(&Profile::of(&process), &Options { style: Style { width, colour: false }, ..Options::default() })
    };
    let words = table(None).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("instr/cycle misses/1k instr instructions cycles cache misses region"), "{words}");
    assert!(words.contains(" 1.50 ~4.20 3,000,000 2,000,000 ~12,600 tiny"), "{words}");
    assert!(words.contains("and marked ~: cache-misses."), "{words}");
    assert!(table(Some(50)).contains("instr/cycle"), "{}", table(Some(50)));
}
