//! `probe completions`: a shell's completion script, from the command's definition.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write the script for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn execute(args: &Args) -> anyhow::Result<()> {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "probe", &mut script);
    terminal::print(&String::from_utf8(script)?)
}
