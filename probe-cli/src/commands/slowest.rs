//! `probe slowest`: the slowest calls of a region, and why they were.

use std::io;

use probe_format::Filter;
use probe_report::text::Start;

use crate::runs::RunArgs;
use crate::{json, slowest, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// The region or interval, by a glob on its path, as in '*::handler' or 'GET /users'
    #[arg(long, value_name = "GLOB", allow_hyphen_values = true, value_parser = crate::selection::globs)]
    filter: Vec<String>,
    /// Show this many calls
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    count: u16,
    /// Show whole signatures, not the shortest labels
    #[arg(long)]
    full: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(args: &Args) -> anyhow::Result<()> {
    let found = slowest::find(&args.run.files()?, Filter::new(&args.filter.join(",")), args.count.into())?;
    let start = Start::of(args.full);
    terminal::print(&if args.json {
        json::text(&found)?
    } else {
        slowest::text::render(&found, start, terminal::style(io::stdout()))
    })
}
