//! Time in the allocator, which is spread over so many functions and regions that no row shows it.

use probe_report::profile::{ENOUGH_SAMPLES, Part};
use probe_report::text::{rough_percent, waiting_is_the_answer};

use super::{Advice, Subject};
use crate::shell;

const LEAST_PERCENT: u64 = 15;
const MOST_NAMED: usize = 2;
/// The C library's functions, with those that only its debug symbols name.
const FUNCTIONS: [&str; 10] = [
    "malloc",
    "calloc",
    "realloc",
    "free",
    "posix_memalign",
    "aligned_alloc",
    "malloc_consolidate",
    "unlink_chunk",
    "sysmalloc",
    "systrim",
];
/// Of the C library, C++, Rust, mimalloc and jemalloc.
const PREFIXES: [&str; 8] =
    ["_int_", "operator new", "operator delete", "__rustc::__rdl_", "mi_", "_mi_", "_rjem_", "je_"];

fn is_allocator(function: &str) -> bool {
    FUNCTIONS.contains(&function) || PREFIXES.iter().any(|prefix| function.starts_with(prefix))
}

/// The samples and the time of those parts that are the allocator's.
fn in_allocator(parts: &[Part]) -> (u64, u64) {
    let own = parts.iter().filter(|part| is_allocator(&part.place.function));
    own.fold((0u64, 0u64), |(samples, ns), part| (samples.saturating_add(part.samples), ns.saturating_add(part.cpu_ns)))
}

pub fn busy(subject: &Subject) -> Option<Advice> {
    let (subprofile, all) = (subject.subprofile, subject.subprofile.inside());
    let ((samples, nanos), sampled_ns) = (in_allocator(&all.parts(None)), all.sum().nanos);
    let is_telling = samples >= ENOUGH_SAMPLES && nanos >= sampled_ns / 100 * LEAST_PERCENT;
    if !is_telling || waiting_is_the_answer(subject.profile, subprofile) {
        return None;
    }
    let mut holders =
        Vec::from_iter(subprofile.regions.iter().map(|row| (in_allocator(&subprofile.parts_of(row)).1, row)));
    holders.sort_by_key(|&(nanos, _)| std::cmp::Reverse(nanos));
    let named = holders.iter().take(MOST_NAMED).filter(|&&(its_ns, _)| its_ns >= nanos / 10);
    let named = named
        .map(|(nanos, row)| format!("`{}` ({})", subject.labels.of(&row.probe), rough_percent(*nanos, sampled_ns)));
    let most = Vec::from_iter(named).join(" and ");
    let finding = format!(
        "Allocating and freeing memory takes {} of the CPU time{}{most}. Reuse buffers, or try another allocator. See \
         where it goes:",
        rough_percent(nanos, sampled_ns),
        if most.is_empty() { "" } else { ", most inside " },
    );
    Some(Advice { finding, command: shell::on_run("report", subject.run, ["--inside"]) })
}
