//! Chooses the functions to build out, so that the probes of the rest can be afforded.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use probe_format::characters::drives_terminal;
use probe_format::cost::{self, worth};
use probe_format::skip_list::Entry;
use probe_format::{Allowance, Language, Probe};
use probe_report::Profile;
use probe_report::text::{count, counted, exact_percent, percent, time};

/// A function with one part in so many of the run is kept even if its callers cannot be.
const PARTS_FOR_ITS_OWN_SAKE: u64 = 100;
/// A function whose probes add over a quarter to it shows little but them, and stays only if that costs next to nothing.
const MOST_DISTORTION: Allowance = Allowance { millionths: 250_000 };
const PARTS_OF_NEXT_TO_NOTHING: u64 = 100;

/// All that one line of the list would remove, such as the instantiations of a generic function.
#[derive(Default)]
struct Function {
    calls: u64,
    cost_ns: u64,
    /// As it would be without the probes.
    total_ns: u64,
    throttled: bool,
    callers: BTreeSet<usize>,
}

pub struct Fit {
    /// Each with its comment.
    built_out: BTreeMap<Entry, String>,
    kept: usize,
    allowance: Allowance,
    /// What the probes that stay cost, and the CPU time without any.
    cost_ns: u64,
    bare_ns: u64,
}

impl Fit {
    /// `profile` is unsplit. What an earlier fit has built out of its program stays out.
    pub fn new(profile: &Profile, allowance: Allowance) -> Result<Self> {
        let subprofile = profile.subprofiles.first().context("the run has no figures")?;
        ensure!(!subprofile.regions.is_empty(), "the run has no calls of regions, so there is nothing to fit");
        let call_ns = profile.longest_process().map_or(0, |process| process.call_cost_ns);
        let (overhead_ns, bare_ns) = profile.overhead();
        let bare_ns = bare_ns.unwrap_or_else(|| cost::without_overhead(subprofile.busy_ns, overhead_ns)).max(1);
        let deflate = |nanos: u64| (nanos as f64 * bare_ns as f64 / bare_ns.saturating_add(overhead_ns) as f64) as u64;

        let entries =
            Vec::from_iter(BTreeSet::from_iter(subprofile.regions.iter().filter_map(|row| entry(&row.probe))));
        let index = |probe: &Probe| entries.binary_search(&entry(probe)?).ok();
        let mut functions = Vec::from_iter(entries.iter().map(|_| Function::default()));
        let mut fixed_ns = 0u64;
        for row in &subprofile.regions {
            let cost_ns = call_ns.saturating_mul(row.entries());
            let Some(function) = index(&row.probe).map(|index| &mut functions[index]) else {
                fixed_ns = fixed_ns.saturating_add(cost_ns);
                continue;
            };
            function.calls = function.calls.saturating_add(row.calls);
            function.cost_ns = function.cost_ns.saturating_add(cost_ns);
            function.total_ns = function.total_ns.saturating_add(deflate(row.total_ns));
            function.throttled |= row.throttled;
        }
        // For each node, its own function or else the nearest above it.
        let mut nearest: Vec<Option<usize>> = Vec::with_capacity(subprofile.tree.len());
        for node in &subprofile.tree {
            let (own, caller) = (node.probe.as_deref().and_then(index), node.parent.and_then(|parent| nearest[parent]));
            own.into_iter().for_each(|own| functions[own].callers.extend(caller));
            nearest.push(own.or(caller));
        }

        let kept = choose(&functions, allowance.of(bare_ns), bare_ns);
        let cost_ns = kept.iter().map(|&index| functions[index].cost_ns).fold(fixed_ns, u64::saturating_add);
        let earlier = profile.processes.iter().flat_map(|process| &process.facts.built_out);
        let earlier = earlier.filter_map(|line| Entry::parse(line).filter(is_one_line));
        let mut built_out = BTreeMap::from_iter(earlier.map(|entry| (entry, "from an earlier fit".to_owned())));
        for (index, (entry, function)) in entries.into_iter().zip(&functions).enumerate() {
            built_out.extend((!kept.contains(&index)).then(|| (entry, comment(function))));
        }
        Ok(Self { built_out, kept: kept.len(), allowance, cost_ns, bare_ns })
    }

    /// The file for `PROBE_BUILD_SKIP`.
    pub fn list(&self) -> String {
        let head = format!(
            "# The functions to build out, so that the probes of the rest add about {} to the CPU time.\n\
             # Build with PROBE_BUILD_SKIP set to this file's path. Remove a line to get its function back.\n\n",
            exact_percent(self.allowance.millionths)
        );
        self.built_out.iter().fold(head, |list, (entry, comment)| format!("{list}{entry}  # {comment}\n"))
    }

    pub fn summary(&self) -> String {
        if self.built_out.is_empty() && self.kept == 0 {
            return "the fit is empty, since only Rust's functions can be built out; leave out others with --filter, or in \
                    C and C++ with PROBE_BUILD_LEVEL".to_owned();
        }
        format!(
            "the fit builds out {} and keeps {} that ran; their probes should add about {} to the CPU time",
            counted(self.built_out.len(), "function", "functions"),
            count(self.kept as u64),
            percent(self.cost_ns, self.bare_ns),
        )
    }
}

fn comment(function: &Function) -> String {
    let (calls, mean) = (counted(function.calls, "call", "calls"), time(function.total_ns / function.calls.max(1)));
    if function.throttled { format!("throttled after {calls}") } else { format!("{calls} of about {mean}") }
}

/// `None` for a region that no build can remove: one of another language, or whose name is given at run time.
fn entry(probe: &Probe) -> Option<Entry> {
    let is_in_source = Language::of_file(&probe.file) == Some(Language::Rust) && probe.path != probe.name;
    // A dependency's path has its version and this machine's folders in it.
    let file = match probe.file.rfind("/src/").or(probe.file.rfind('/')) {
        Some(at) if Path::new(&probe.file).is_absolute() => &probe.file[at + 1..],
        _ => &probe.file,
    };
    Some(Entry { path: probe.path.clone(), file: file.to_owned() }).filter(|entry| is_in_source && is_one_line(entry))
}

/// Whether it reads back as it was written.
fn is_one_line(entry: &Entry) -> bool {
    let line = entry.to_string();
    !line.contains(drives_terminal) && !line.contains(" #") && Entry::parse(&line).as_ref() == Some(entry)
}

/// Spends `allowed_ns` on the functions of the most worth, each together with its callers.
fn choose(functions: &[Function], allowed_ns: u64, bare_ns: u64) -> BTreeSet<usize> {
    let mut order = Vec::from_iter((0..functions.len()).filter(|&index| {
        let Function { cost_ns, total_ns, throttled, .. } = functions[index];
        !throttled && (MOST_DISTORTION.affords(cost_ns, total_ns) || cost_ns <= allowed_ns / PARTS_OF_NEXT_TO_NOTHING)
    }));
    order.sort_by_key(|&index| Reverse(worth(functions[index].cost_ns, functions[index].total_ns, bare_ns)));
    let (mut kept, mut left_ns) = (BTreeSet::new(), allowed_ns);
    for index in order {
        let (mut with_callers, mut unseen) = (BTreeSet::new(), vec![index]);
        while let Some(next) = unseen.pop() {
            if !kept.contains(&next) && with_callers.insert(next) {
                unseen.extend(&functions[next].callers);
            }
        }
        // What the throttle stopped has a cost that nobody knows.
        let cost_of = |index: &usize| if functions[*index].throttled { u64::MAX } else { functions[*index].cost_ns };
        let is_large = functions[index].total_ns >= bare_ns / PARTS_FOR_ITS_OWN_SAKE && !kept.contains(&index);
        for bundle in [with_callers].into_iter().chain(is_large.then(|| BTreeSet::from([index]))) {
            if let Some(less) = left_ns.checked_sub(bundle.iter().map(cost_of).fold(0, u64::saturating_add)) {
                left_ns = less;
                kept.extend(bundle);
                break;
            }
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::{Function, choose};

    #[test]
    fn what_explains_the_most_is_kept_with_its_callers() {
        let function = |cost_ns, total_ns, callers: &[usize]| Function {
            cost_ns,
            total_ns,
            callers: callers.iter().copied().collect(),
            ..Function::default()
        };
        let functions = [
            function(1, 1_000_000, &[]),
            // A busy lookup, its rare large miss, and its rare small helper.
            function(900_000, 500_000, &[0]),
            function(10, 300_000, &[1]),
            function(10, 20, &[1]),
            // A caller of less worth than its callee, and a rival that is worth more than that caller.
            function(30_000, 400_000, &[0]),
            function(100, 390_000, &[4]),
            function(25_000, 900_000, &[0]),
        ];
        assert_eq!(Vec::from_iter(choose(&functions, 50_000, 1_000_000)), [0, 2, 4, 5]);
        assert_eq!(Vec::from_iter(choose(&functions, 60_000, 1_000_000)), [0, 2, 4, 5, 6]);
    }
}
