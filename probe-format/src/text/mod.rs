//! A profile as text for a terminal.

mod characters;
mod options;

pub use characters::escape;
pub use options::{Options, Sort, Style, View};

use crate::Profile;

/// The whole report, ending in a newline.
pub fn render(profile: &Profile, _options: &Options) -> String {
    let rows =
        profile.regions().map(|row| format!("{:>14} {:>10}  {}\n", row.self_ns, row.calls, escape(&row.probe.name)));
    format!("{:>14} {:>10}  region\n{}", "self ns", "calls", rows.collect::<String>())
}
