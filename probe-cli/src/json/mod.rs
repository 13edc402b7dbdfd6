//! The JSON forms of a profile. Their keys are a contract: later releases only add to them.

mod misuses;
mod mpi;
mod process;
mod ranks;
mod rows;
mod stacks;

use probe_format::characters::drives_terminal;
use probe_format::layout::header::flag;
use probe_format::{Probe, metrics};
use probe_report::Profile;
use probe_report::profile::{Listed, Owner, Subprofile};
use serde::Serialize;
pub use stacks::stacks;

use crate::advice::Advice;
use crate::repeats;

pub const SCHEMA: u32 = 1;

#[derive(Serialize)]
struct Report<'a> {
    schema: u32,
    overhead_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    overhead_percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stretch: Option<Stretch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    left_out: Option<LeftOut>,
    #[serde(skip_serializing_if = "Option::is_none")]
    budget_percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    budget_filter: Option<String>,
    /// The perf events that shared a counter.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    estimated_metrics: Vec<&'static str>,
    processes: Vec<process::Process<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ranks: Option<ranks::Ranks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mpi: Option<mpi::Mpi<'a>>,
    #[serde(flatten)]
    lists: Lists<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    repeats: Vec<Repeat<'a>>,
    misuses: Vec<Row<'a, misuses::Misuse<'a>>>,
    advice: &'a [Advice],
}

#[derive(Serialize)]
struct Stretch {
    from_ns: u64,
    to_ns: u64,
}

/// By `--min-share` and `--depth`.
#[derive(Serialize)]
struct LeftOut {
    regions: usize,
    tree: usize,
}

#[derive(Serialize)]
struct Repeat<'a> {
    repeat: Option<u32>,
    wall_ns: u64,
    #[serde(flatten)]
    lists: Lists<'a>,
}

#[derive(Default, Serialize)]
struct Lists<'a> {
    regions: Vec<Row<'a, rows::Region>>,
    events: Vec<Row<'a, rows::Event<'a>>>,
    phases: Vec<Row<'a, rows::Phase<'a>>>,
    counters: Vec<Row<'a, rows::Counter<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tree: Option<Vec<Row<'a, rows::Node>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    categories: Vec<Category<'a>>,
}

#[derive(Serialize)]
struct Category<'a> {
    category: &'a str,
    regions: u64,
    calls: u64,
    self_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    self_cpu_ns: Option<u64>,
    self_estimated: bool,
}

/// What a row is about, whose it is, and its figures, all in one object.
#[derive(Serialize)]
struct Row<'a, Figures> {
    #[serde(flatten)]
    identity: Identity<'a>,
    #[serde(flatten)]
    whose: Option<Whose<'a>>,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Default, Serialize)]
struct Identity<'a> {
    name: &'a str,
    path: &'a str,
    level: u8,
    category: &'a str,
    file: &'a str,
    line: u32,
}

impl<'a> Identity<'a> {
    fn of(probe: &'a Probe) -> Self {
        let Probe { name, path, category, file, .. } = probe;
        Self { name, path, level: probe.level, category, file, line: probe.line }
    }
}

/// Whose a row is, where the figures are split.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
enum Whose<'a> {
    Member {
        rank: Option<u32>,
        #[serde(flatten)]
        thread: Option<Thread<'a>>,
    },
    Steps {
        step: u64,
        last_step: u64,
        /// Whether they are of what followed the last step that ended.
        after_steps: bool,
    },
}

impl<'a> Whose<'a> {
    fn of(subprofile: &Subprofile, profile: &'a Profile) -> Option<Self> {
        let rank = match subprofile.owner {
            Owner::All => return None,
            Owner::Steps { first, last, .. } => {
                let after_steps = profile.is_after_steps(first);
                return Some(Self::Steps { step: first, last_step: last, after_steps });
            }
            Owner::Rank(rank) => rank,
            Owner::Process(process) | Owner::Thread { process, .. } => profile.processes[process].facts.rank,
        };
        Some(Self::Member { rank, thread: Thread::of(subprofile, profile) })
    }
}

/// Gauges belong to a process, and to none of its threads.
#[derive(Clone, Copy, Serialize)]
struct Thread<'a> {
    thread: Option<&'a str>,
    tid: Option<u32>,
    pid: u32,
}

impl<'a> Thread<'a> {
    fn of(subprofile: &Subprofile, profile: &'a Profile) -> Option<Self> {
        let (process, thread) = match subprofile.owner {
            Owner::All | Owner::Rank(_) | Owner::Steps { .. } => return None,
            Owner::Process(process) => (&profile.processes[process], None),
            Owner::Thread { process, thread } => (&profile.processes[process], Some(thread)),
        };
        let thread = thread.map(|thread| &process.threads[thread]);
        Some(Self {
            thread: thread.map(|thread| &*thread.name),
            tid: thread.map(|thread| thread.tid),
            pid: process.facts.pid,
        })
    }
}

/// What a report has only if it is asked for.
#[derive(Clone, Copy, Default)]
pub struct Extra {
    pub tree: bool,
    pub inside: bool,
    pub peers: bool,
}

/// The output of `probe report --json`.
pub fn report(
    profile: &Profile,
    repeats: &[repeats::Repeat],
    extra: Extra,
    advice: &[Advice],
) -> anyhow::Result<String> {
    let repeats = repeats.iter().map(|repeats::Repeat { number, profile }| Repeat {
        repeat: *number,
        wall_ns: profile.wall_ns(),
        lists: lists(profile, Extra::default()),
    });
    let (overhead_ns, bare_ns) = profile.overhead();
    let [regions, tree] =
        [0, 1].map(|list| profile.subprofiles.iter().map(|subprofile| subprofile.left_out[list]).sum());
    let left_out = LeftOut { regions, tree: if extra.tree { tree } else { 0 } };
    let shared = metrics::counted(profile.flags()).filter(|&(event, _)| profile.has(flag::shared(event)));
    text(&Report {
        schema: SCHEMA,
        overhead_ns,
        overhead_percent: bare_ns.map(|bare_ns| 100.0 * overhead_ns as f64 / bare_ns as f64),
        stretch: profile.stretch().map(|[from_ns, to_ns]| Stretch { from_ns, to_ns }),
        left_out: Some(left_out).filter(|left_out| left_out.regions + left_out.tree > 0),
        budget_percent: profile.budget_percent(),
        budget_filter: probe_report::text::budget_filter(profile),
        estimated_metrics: shared.map(|(_, event)| event.figure.key).collect(),
        processes: profile.processes.iter().map(process::Process::of).collect(),
        ranks: ranks::Ranks::of(profile),
        mpi: profile.mpi.as_deref().map(|mpi| mpi::Mpi::of(mpi, extra.peers)),
        lists: lists(profile, extra),
        repeats: repeats.collect(),
        misuses: misuses::list(profile),
        advice,
    })
}

fn lists(profile: &Profile, extra: Extra) -> Lists<'_> {
    let flags = profile.flags();
    let mut lists = Lists { tree: extra.tree.then(Vec::new), ..Lists::default() };
    for subprofile in &profile.subprofiles {
        let (whose, measured) = (
            Whose::of(subprofile, profile),
            rows::Measured { flags, cpu_time: subprofile.has_cpu_time, inside: extra.inside },
        );
        lists.regions.extend(subprofile.regions.iter().map(|it| row(&it.probe, whose, rows::Region::of(it, measured))));
        lists.events.extend(subprofile.events.iter().map(|it| row(&it.probe, whose, rows::Event::of(it))));
        lists.phases.extend(subprofile.phases.iter().map(|it| row(&it.probe, whose, rows::Phase::of(it))));
        lists.counters.extend(subprofile.counters.iter().map(|it| row(&it.probe, whose, rows::Counter::of(it))));
        lists.categories.extend(subprofile.categories.iter().map(|sums| Category {
            category: &sums.name,
            regions: sums.regions,
            calls: sums.calls,
            self_ns: sums.self_ns,
            self_cpu_ns: subprofile.has_cpu_time.then_some(sums.self_cpu_ns.saturating_add(sums.spinning_ns)),
            self_estimated: sums.self_estimated,
        }));
        if let Some(tree) = &mut lists.tree {
            let first = tree.len();
            for node in &subprofile.tree {
                let parent = node.parent.map(|parent| (first + parent, &tree[first + parent].figures));
                let figures = rows::Node::of(node, parent, measured);
                tree.push(Row {
                    identity: node.probe.as_deref().map(Identity::of).unwrap_or_default(),
                    whose,
                    figures,
                });
            }
        }
    }
    lists
}

fn row<'a, Figures>(probe: &'a Probe, whose: Option<Whose<'a>>, figures: Figures) -> Row<'a, Figures> {
    Row { identity: Identity::of(probe), whose, figures }
}

#[derive(Serialize)]
struct Catalog<'a> {
    schema: u32,
    probes: Vec<Row<'a, Entry<'a>>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    kind: &'static str,
    description: &'a str,
    reached: bool,
    recorded: bool,
    throttled: bool,
    count: u64,
}

/// The output of `probe list --json`.
pub fn catalog(profile: &Profile) -> anyhow::Result<String> {
    let probes = profile.catalog.iter().map(|&Listed { ref probe, reached, recorded, throttled, count }| {
        row(
            probe,
            None,
            Entry { kind: probe.kind.word(), description: &probe.description, reached, recorded, throttled, count },
        )
    });
    text(&Catalog { schema: SCHEMA, probes: probes.collect() })
}

pub fn text(document: &impl Serialize) -> anyhow::Result<String> {
    Ok(harmless(&serde_json::to_string_pretty(document)?) + "\n")
}

/// JSON lets some characters stand that a terminal would obey. They occur only in strings, where escapes read the same.
pub fn harmless(json: &str) -> String {
    let mut text = String::new();
    for character in json.chars() {
        if character != '\n' && drives_terminal(character) {
            text += &format!("\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    text
}
