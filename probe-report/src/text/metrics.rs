//! A column for each figure of each metric, and for the ratios of perf events. One that is all zeros is not printed.

use probe_format::layout::header::flag;
use probe_format::metrics::event::{CACHE_MISSES, CYCLES, INSTRUCTIONS};
use probe_format::metrics::{self, Amounts, Unit};

use super::marked;
use super::table::{Need, Table};
use super::units::{bytes, count, mean};

/// A heading, two perf events, and what their quotient is multiplied by.
const RATIOS: [(&str, [usize; 2], u128); 2] =
    [("instr/cycle", [INSTRUCTIONS, CYCLES], 1), ("misses/1k instr", [CACHE_MISSES, INSTRUCTIONS], 1000)];

/// For a run with these flags.
pub fn add_columns<Row>(table: &mut Table<Row>, flags: u64, amounts: impl Fn(&Row) -> &Amounts) {
    for_each_column(flags, &mut |heading, need, cell| {
        table.figures(heading, need, |row| cell(amounts(row)));
    });
}

type Cell<'a> = &'a dyn Fn(&Amounts) -> String;

fn for_each_column(flags: u64, add: &mut dyn FnMut(&str, Need, Cell)) {
    for (index, figure) in metrics::measured_in_nodes(u64::MAX) {
        add(figure.heading, Need::Useful, &|amounts| match (amounts.get(index), figure.unit) {
            (0, _) => String::new(),
            (amount, Unit::Count) => count(amount),
            (amount, Unit::Bytes) => bytes(amount),
        });
    }
    // They were asked for, so the first stays on any page.
    let mut need = Need::Essential;
    let mut next_need = || std::mem::replace(&mut need, Need::Important);
    let is_shared = |event| flags & flag::shared(event) != 0;
    for (heading, events, factor) in RATIOS {
        if events.iter().all(|&event| flags & flag::counted(event) != 0) {
            add(heading, next_need(), &|amounts| match events.map(|event| amounts.get(Amounts::own(event))) {
                [_, 0] => String::new(),
                [above, below] => marked(mean(u128::from(above) * factor, below), events.into_iter().any(is_shared)),
            });
        }
    }
    for (index, event) in metrics::counted(flags) {
        add(event.figure.heading, next_need(), &|amounts| {
            marked(count(amounts.get(Amounts::own(index))), is_shared(index))
        });
    }
}

pub fn add_notes(flags: u64, notes: &mut Vec<String>) {
    let shared = metrics::counted(flags).filter(|&(index, _)| flags & flag::shared(index) != 0);
    let shared = Vec::from_iter(shared.map(|(_, event)| event.figure.key));
    if !shared.is_empty() {
        notes.push(format!(
            "the processor had too few counters, so these are scaled up from a part of the time, and marked ~: {}. Ask \
             PROBE_METRICS for fewer events to have exact counts.",
            shared.join(", ")
        ));
    }
    if flags & flag::UNCOUNTED_THREAD != 0 {
        notes.push(
            "some threads lack counts of PROBE_METRICS: each needs a descriptor for each event, which the program must \
             leave open; check `ulimit -n`."
                .to_owned(),
        );
    }
}
