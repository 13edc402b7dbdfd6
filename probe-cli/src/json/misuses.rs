//! The entries of `misuses`.

use std::sync::Arc;

use probe_format::Probe;
use probe_report::Profile;
use probe_report::text::Remedies;
use serde::Serialize;

use super::{Identity, Row};

#[derive(Serialize)]
pub struct Misuse<'a> {
    cause: &'static str,
    calls: u64,
    noticed_in: Vec<&'a str>,
    callers_in_doubt: Vec<&'a str>,
    callees_in_doubt: Vec<&'a str>,
    language: &'static str,
    advice: &'static str,
}

pub(super) fn list(profile: &Profile) -> Vec<Row<'_, Misuse<'_>>> {
    let remedies = Remedies::new(profile);
    let rows = profile.misuses.iter().map(|misuse| Row {
        identity: misuse.probe.as_deref().map(Identity::of).unwrap_or_default(),
        whose: None,
        figures: Misuse {
            cause: misuse.cause.word(),
            calls: misuse.calls,
            noticed_in: paths(&misuse.noticed_in),
            callers_in_doubt: paths(&misuse.callers),
            callees_in_doubt: paths(&misuse.callees),
            language: remedies.language(misuse).word(),
            advice: remedies.advice(misuse),
        },
    });
    rows.collect()
}

fn paths(probes: &[Arc<Probe>]) -> Vec<&str> {
    probes.iter().map(|probe| &*probe.path).collect()
}
