//! `probe man`: the manual page, from the command's definition.
//!
//! It is one page with a part for each command, where the generator would refer to a page for each.

use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::{Cli, terminal};

const EXIT_STATUS: &str = "0 on success; 1 if probe diff --fail-above finds a regression; 2 for bad usage or input. \
                           probe run passes on the status of its command.";

pub fn execute() -> anyhow::Result<()> {
    let mut probe = Cli::command().disable_help_subcommand(true);
    probe.build();
    let mut page = Vec::new();
    // An empty date is not quoted, and the version would take its place.
    let whole = Man::new(probe.clone()).title("PROBE").date(" ");
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_description_section(&mut page)?;
    whole.render_options_section(&mut page)?;

    Roff::new().control("SH", ["COMMANDS"]).to_writer(&mut page)?;
    for command in probe.get_subcommands() {
        let part = Man::new(command.clone());
        Roff::new().control("SS", command.get_bin_name()).to_writer(&mut page)?;
        for render in [Man::render_synopsis_section, Man::render_description_section, Man::render_options_section] {
            let mut section = Vec::new();
            render(&part, &mut section)?;
            // The first heading is the generator's, and would end the section of commands.
            for line in String::from_utf8(section)?.lines() {
                page.extend([if line.starts_with(".SH") { ".PP" } else { line }, "\n"].concat().bytes());
            }
        }
    }
    Roff::new().control("SH", ["EXIT STATUS"]).text([roman(EXIT_STATUS)]).to_writer(&mut page)?;
    terminal::print(&String::from_utf8(page)?)
}
