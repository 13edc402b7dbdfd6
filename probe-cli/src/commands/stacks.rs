//! `probe stacks`: where every thread is or was.

use std::io;

use probe_report::profile::Split;
use probe_report::text::{self, Options};

use crate::runs::{self, RunArgs};
use crate::{json, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// Show whole signatures, and cut no list or stack short
    #[arg(long)]
    full: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(args: &Args) -> anyhow::Result<()> {
    let profile = runs::profile(&args.run.files()?, Split::Whole)?;
    if args.json {
        return terminal::print(&json::stacks(&profile)?);
    }
    let options = Options { full: args.full, style: terminal::style(io::stdout()), ..Options::default() };
    terminal::print(&text::render_stacks(&profile, &options))
}
