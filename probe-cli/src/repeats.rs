//! The profile of a run or of a stretch of it, with that of each repeat.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use probe_report::Profile;
use probe_report::profile::{Merger, Split};

use crate::history::Stretch;
use crate::naming::Namer;
use crate::runs::identify;

/// One of a run's repeats.
pub struct Repeat {
    /// `None` for the processes that joined the run without `--repeat`.
    pub number: Option<u32>,
    pub profile: Profile,
}

/// The merged profile of these files, and that of each repeat if any was numbered. With a `namer`, they have samples.
pub fn profile_and_repeats(
    paths: &[PathBuf],
    split: Split,
    stretch: &Stretch,
    mut namer: Option<Namer>,
) -> Result<(Profile, Vec<Repeat>)> {
    let is_repeated = paths.iter().any(|path| identify(path).is_ok_and(|identity| identity.facts.repeat.is_some()));
    let (mut whole, mut repeats) = (Merger::new(split), BTreeMap::new());
    stretch.each(paths, |path, mut process| {
        namer.iter_mut().for_each(|namer| namer.name(&path, &mut process));
        if is_repeated {
            repeats.entry(process.facts.repeat).or_insert_with(|| Merger::new(split)).add(&process);
        }
        whole.consume(process);
        Ok(())
    })?;
    namer.into_iter().for_each(Namer::warn_of_addresses);
    let repeats = repeats.into_iter().map(|(number, merger)| Repeat { number, profile: merger.finish() });
    Ok((whole.finish(), repeats.collect()))
}
