//! `probe report`: a run's profile as text or JSON.

use std::cmp::Reverse;
use std::io;

use probe_report::profile::Split;
use probe_report::text::{self, Options, Sort, View};

use crate::runs::{self, RunArgs};
use crate::selection::FilterArgs;
use crate::{advice, json, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// Show who calls whom
    #[arg(long)]
    tree: bool,
    /// Split the figures
    #[arg(long, value_name = "OWNER", ignore_case = true)]
    by: Option<By>,
    /// The order of regions
    #[arg(long, value_name = "KEY", default_value = "self", ignore_case = true)]
    sort: Key,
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
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Key {
    #[value(name = "self")]
    SelfTime,
    Total,
    Calls,
    Max,
    Imbalance,
    Name,
}

pub fn execute(args: &Args) -> anyhow::Result<()> {
    let split = match args.by {
        None => Split::Whole,
        Some(By::Thread) => Split::Thread,
        Some(By::Rank) => Split::Rank,
    };
    let sort = match args.sort {
        Key::SelfTime => Sort::SelfTime,
        Key::Total => Sort::Total,
        Key::Calls => Sort::Calls,
        Key::Max => Sort::Max,
        Key::Imbalance => Sort::Imbalance,
        Key::Name => Sort::Name,
    };
    let files = args.run.files()?;
    let (mut profile, mut repeats) = runs::profile_and_repeats(&files, split)?;
    if !args.tree {
        // Advice on threads reads the files again.
        profile.thin_trees();
    }
    // Advice is about the whole run, so it would be beside the point under a part of it.
    let is_whole = split == Split::Whole && args.filter.is_empty();
    let advice = if is_whole { advice::advise(&profile, &files, &args.run, None) } else { Vec::new() };
    if sort == Sort::Imbalance && !profile.has_spreads() {
        terminal::warn("there is no imbalance to sort by: it takes several ranks, and no --by; rows are by name");
    }
    let matched = args.filter.narrow_rows(&mut profile);
    if args.json {
        for repeat in &mut repeats {
            args.filter.apply(&mut repeat.profile);
        }
        for subprofile in
            repeats.iter_mut().flat_map(|repeat| &mut repeat.profile.subprofiles).chain(&mut profile.subprofiles)
        {
            subprofile.regions.sort_by_cached_key(|row| (Reverse(sort.figure(row)), row.probe.name.clone()));
        }
        terminal::print(&json::report(&profile, &repeats, args.tree, &advice)?)?;
    } else if matched {
        let view = if args.tree { View::Tree } else { View::Table };
        let options = Options { view, sort, full: args.full, most_rows: None, style: terminal::style(io::stdout()) };
        terminal::print(&(text::render(&profile, &options) + &advice::render(&advice, options.style)))?;
    }
    Ok(())
}
