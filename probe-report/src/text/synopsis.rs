//! The sentences around a report's tables, for a report in another medium.

use super::{Hang, has_figures, heading, inside, mpi, notes, overhead, ranks, short_labels, waiting};
use crate::profile::Profile;

/// What the text report says of an unsplit profile, apart from its rows. None of it is escaped.
pub struct Synopsis {
    /// The programs, their state, their size and the elapsed time.
    pub headline: String,
    /// The efficiencies of an MPI job.
    pub efficiency: Option<String>,
    /// Who waits for whom, if it hangs.
    pub hang: Vec<String>,
    /// That the probes have distorted the rows, if they have.
    pub warning: Option<String>,
    /// Where threads waited, if they did much.
    pub waiting: Option<String>,
    /// The functions with the most samples.
    pub hottest: Option<String>,
    /// What percentages are of, or why there are no figures.
    pub basis: Option<String>,
    /// What a reader must know before trusting the figures.
    pub notes: Vec<String>,
}

impl Synopsis {
    /// That of a profile.
    pub fn of(profile: &Profile) -> Self {
        let basis = match profile.subprofiles.first() {
            Some(subprofile) if has_figures(profile) => heading::basis(profile, subprofile),
            _ => Some(notes::why_empty(profile)),
        };
        let mut notes = Vec::new();
        ranks::note_missing(profile, &mut notes);
        ranks::note_troubles(profile, &mut notes);
        notes::add(profile, &mut notes);
        let (all, labels) = (profile.subprofiles.first(), short_labels(profile));
        let (waiting, hottest) =
            (all.and_then(|all| waiting::sentence(all, &labels)), all.and_then(|all| inside::sentence(all, &labels)));
        Self {
            headline: heading::headline(profile),
            efficiency: mpi::sentence(profile),
            hang: super::ending::headline(profile)
                .into_iter()
                .chain(Hang::if_stuck(profile, &labels).unwrap_or_default().findings)
                .collect(),
            warning: overhead::warning(profile),
            waiting,
            hottest,
            basis,
            notes,
        }
    }
}
