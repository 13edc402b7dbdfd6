//! `probe list`: every probe of a run, reached or not.

use std::io;

use probe_report::profile::Split;
use probe_report::text::{self, Options};

use crate::runs::{self, RunArgs};
use crate::selection::FilterArgs;
use crate::{json, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    filter: FilterArgs,
    /// Show whole signatures, not paths
    #[arg(long)]
    full: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(args: &Args) -> anyhow::Result<()> {
    let mut profile = runs::profile(&args.run.files()?, Split::Whole)?;
    let matched = args.filter.narrow_catalog(&mut profile);
    if args.json {
        terminal::print(&json::catalog(&profile)?)?;
    } else if matched {
        let options = Options { full: args.full, style: terminal::style(io::stdout()), ..Options::default() };
        terminal::print(&text::render_catalog(&profile, &options))?;
    }
    Ok(())
}
