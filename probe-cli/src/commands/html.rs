//! `probe html`: a run as one page.

use std::path::PathBuf;

use anyhow::Result;

use crate::export::{Output, interrupt};
use crate::history::{Stretch, StretchArgs};
use crate::html;
use crate::runs::RunArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    stretch: StretchArgs,
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn execute(args: &Args) -> Result<()> {
    let result = write(args);
    interrupt::resume()?;
    result
}

fn write(args: &Args) -> Result<()> {
    let files = args.run.files()?;
    let stretch = Stretch::new(&args.stretch, &files)?;
    let mut output = Output::create(&args.output, &files)?;
    output.write(html::page(&args.run, &files, &stretch, !output.is_stream())?.as_bytes())?;
    output.finish().map(drop)
}
