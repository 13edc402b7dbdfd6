//! `probe report`: a run's profile as text or JSON.

use std::io;

use probe_format::profile::Split;
use probe_format::text::{self, Options};

use crate::runs::{self, RunArgs};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
}

pub fn execute(args: &Args) -> anyhow::Result<()> {
    let profile = runs::profile(&args.run.files()?, Split::Whole)?;
    terminal::print(&text::render(&profile, &Options { style: terminal::style(io::stdout()), ..Options::default() }))
}
