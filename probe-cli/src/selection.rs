//! `--filter`, for the commands that show part of a profile.

use probe_format::Filter;
use probe_report::Profile;
use probe_report::text::has_figures;

use crate::terminal::warn;

#[derive(clap::Args)]
pub struct FilterArgs {
    /// Show only the paths that these globs let in, as in 'heat::*,-*::len'
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true, value_parser = globs)]
    filter: Vec<String>,
}

/// Refuses a lone `-`, which would otherwise let everything in.
pub fn globs(text: &str) -> Result<String, &'static str> {
    let whole = Filter::new(text).globs().all(|(glob, _)| !glob.is_empty());
    whole.then(|| text.to_owned()).ok_or("the filter has a `-` with no glob after it; write it as in '-*::len'")
}

impl FilterArgs {
    /// Whether no filter was given.
    pub fn is_empty(&self) -> bool {
        self.filter.is_empty()
    }

    /// Filters a profile, with no word on stderr.
    pub fn apply(&self, profile: &mut Profile) {
        if !self.is_empty() {
            profile.retain(Filter::new(&self.filter.join(",")));
        }
    }

    /// Filters the rows of a report. False, after saying so, if that took away all that there were.
    pub fn narrow_rows(&self, profile: &mut Profile) -> bool {
        self.narrow(profile, has_figures)
    }

    /// The same for the catalog.
    pub fn narrow_catalog(&self, profile: &mut Profile) -> bool {
        self.narrow(profile, |profile| !profile.catalog.is_empty())
    }

    fn narrow(&self, profile: &mut Profile, has_any: fn(&Profile) -> bool) -> bool {
        let globs = self.filter.join(",");
        if globs.is_empty() || !has_any(profile) {
            return true;
        }
        self.apply(profile);
        if !has_any(profile) {
            warn(format_args!(
                "nothing matches the filter `{globs}`; a glob matches a whole path, as `*::step` does, and `probe list` shows the paths"
            ));
        }
        has_any(profile)
    }
}
