//! Output that survives a closed pipe, and in which no user's text can drive the terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use anyhow::Context;
use probe_format::characters::escape;
use probe_report::text::Style;

/// The style for text on this stream.
pub fn style(stream: impl AsFd + IsTerminal) -> Style {
    // A terminal that does not know its size is a width of zero.
    let width = || terminal_size::terminal_size_of(&stream).map_or(0, |(width, _)| width.0.into());
    Style::choose(stream.is_terminal().then(width))
}

/// Writes to stdout.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).context("cannot write the output")
}

/// One line on stderr, after `probe: `.
pub fn warn(message: impl Display) {
    // There is nowhere left to report a failure of stderr.
    let _ = io::stderr().write_all(format!("probe: {}\n", escape(&message.to_string())).as_bytes());
}

/// As in `probe report | head -1`.
pub fn reader_has_left(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|io| io.kind() == io::ErrorKind::BrokenPipe)
}
