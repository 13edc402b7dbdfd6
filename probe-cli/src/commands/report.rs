//! `probe report`: a run's profile as text or JSON.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io;

use anyhow::ensure;
use probe_format::layout::header::flag;
use probe_format::values;
use probe_report::Profile;
use probe_report::profile::Split;
use probe_report::text::{self, Options, Sort, View};

use crate::history::{self, Stretch, StretchArgs};
use crate::naming::Namer;
use crate::repeats::profile_and_repeats;
use crate::runs::RunArgs;
use crate::selection::FilterArgs;
use crate::{advice, json, terminal};

/// A screen or two.
const ROWS_OF_A_TREE: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// Show who calls whom
    #[arg(long)]
    tree: bool,
    /// Show the functions that hold each region's self time, in a run with samples
    #[arg(long)]
    inside: bool,
    /// Split the figures
    #[arg(long, value_name = "OWNER", ignore_case = true)]
    by: Option<By>,
    #[command(flatten)]
    stretch: StretchArgs,
    /// The order of regions [default: cpu, and self in JSON]
    #[arg(long, value_name = "KEY", ignore_case = true)]
    sort: Option<Key>,
    /// Leave out rows with less than this share of the time, as in 1% [default: a tree's 60 largest rows]
    #[arg(long, value_name = "P", allow_hyphen_values = true, value_parser = share)]
    min_share: Option<u64>,
    /// Show the tree, down to this many levels
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = depth)]
    depth: Option<usize>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Show whole signatures, not the shortest labels
    #[arg(long)]
    full: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Thread,
    Rank,
    Step,
    Category,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Key {
    Cpu,
    Waiting,
    #[value(name = "self")]
    SelfTime,
    Total,
    Calls,
    Max,
    Imbalance,
    Lost,
    Name,
}

fn share(text: &str) -> Result<u64, &'static str> {
    values::share(text).ok_or("expected a percentage from 0 to 100, as in 1% or 0.5%")
}

fn depth(text: &str) -> Result<usize, &'static str> {
    text.trim().parse().ok().filter(|&levels| levels > 0).ok_or("expected a whole number above 0, as in 3")
}

impl Args {
    fn split(&self) -> Split {
        match self.by {
            None | Some(By::Category) => Split::Whole,
            Some(By::Thread) => Split::Thread,
            Some(By::Rank) => Split::Rank,
            Some(By::Step) => Split::Step,
        }
    }

    fn sort(&self) -> Sort {
        let Some(key) = self.sort else { return if self.json { Sort::SelfTime } else { Sort::Cost } };
        match key {
            Key::Cpu => Sort::Cpu,
            Key::Waiting => Sort::Waiting,
            Key::SelfTime => Sort::SelfTime,
            Key::Total => Sort::Total,
            Key::Calls => Sort::Calls,
            Key::Max => Sort::Max,
            Key::Imbalance => Sort::Imbalance,
            Key::Lost => Sort::Lost,
            Key::Name => Sort::Name,
        }
    }

    fn warn_of_sort(&self, profile: &Profile) {
        let lacks = "there is no CPU time to sort by: the run is of the first release, or did not measure it";
        match self.sort {
            Some(Key::Imbalance) if !profile.has_spreads() => {
                terminal::warn(
                    "there is no imbalance to sort by: it takes several ranks, and no --by; rows are by name",
                );
            }
            Some(Key::Lost) if !profile.has_spreads() => {
                terminal::warn("there is no lost time to sort by: it takes several ranks, and no --by");
            }
            Some(Key::Lost) if profile.mpi.is_none() => terminal::warn(
                "the lost times are guesses from the ranks' totals, in which a region that waits looks the same; \
                 record with `probe run --mpi`",
            ),
            Some(Key::Cpu) if !profile.has_cpu_time() => terminal::warn(format_args!("{lacks}; rows are by self time")),
            Some(Key::Waiting) if !profile.has_cpu_time() => terminal::warn(format_args!("{lacks}; rows are by name")),
            _ => {}
        }
    }

    fn is_trimmed(&self) -> bool {
        self.min_share.is_some() || self.depth.is_some()
    }

    fn trim(&self, profile: &mut Profile) {
        if self.is_trimmed() {
            profile.trim(self.min_share.unwrap_or(0), self.sort() == Sort::Total, self.depth.unwrap_or(usize::MAX));
        }
    }
}

pub fn execute(args: &Args) -> anyhow::Result<()> {
    let (split, sort, tree) = (args.split(), args.sort(), args.tree || args.depth.is_some());
    ensure!(
        split != Split::Step || !args.stretch.is_given(),
        "--by step splits the whole run, and takes no --from or --to"
    );
    let files = args.run.files()?;
    let namer = Some(Namer::default());
    let (mut profile, mut repeats) = match split {
        Split::Step => (history::profile_by_step(&files, namer)?, Vec::new()),
        _ => profile_and_repeats(&files, split, &Stretch::new(&args.stretch, &files)?, namer)?,
    };
    if args.inside && !profile.has(flag::SAMPLES) {
        terminal::warn("the run has no samples for --inside; record it with `probe run --sample`, or PROBE_SAMPLE=on");
    }
    if !tree {
        // Advice on threads reads the files again.
        profile.thin_trees();
    }
    // Advice is about the whole run, so it would be beside the point under a part of it.
    let is_whole = args.by.is_none() && args.filter.is_empty() && !args.stretch.is_given();
    let advice = if is_whole { advice::advise(&profile, &files, &args.run, None) } else { Vec::new() };
    args.warn_of_sort(&profile);
    let matched = args.filter.narrow_rows(&mut profile);
    if matches!(args.by, Some(By::Category)) {
        profile.sum_categories();
    }
    args.trim(&mut profile);
    if args.json {
        for repeat in &mut repeats {
            args.filter.apply(&mut repeat.profile);
            // The same regions as in the whole, or `diff` would take one that a repeat lacks for a time of zero.
            let kept = HashSet::<_>::from_iter(profile.regions().map(|row| row.probe.identity()));
            for subprofile in &mut repeat.profile.subprofiles {
                subprofile.regions.retain(|row| kept.contains(&row.probe.identity()));
            }
        }
        for subprofile in
            repeats.iter_mut().flat_map(|repeat| &mut repeat.profile.subprofiles).chain(&mut profile.subprofiles)
        {
            subprofile.regions.sort_by_cached_key(|row| (Reverse(sort.figure(row)), row.probe.name.clone()));
        }
        terminal::print(&json::report(
            &profile,
            &repeats,
            json::Extra { tree, inside: args.inside, peers: true },
            &advice,
        )?)?;
    } else if matched {
        let options = Options {
            view: if tree { View::Tree } else { View::Table },
            sort,
            full: args.full,
            inside: args.inside && profile.has(flag::SAMPLES),
            has_all_regions: args.filter.is_empty() && args.min_share.is_none(),
            most_rows: None,
            most_tree_rows: (!args.is_trimmed()).then_some(ROWS_OF_A_TREE),
            style: terminal::style(io::stdout()),
        };
        terminal::print(&(text::render(&profile, &options) + &advice::render(&advice, options.style)))?;
    }
    Ok(())
}
