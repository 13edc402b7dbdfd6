//! Subtotals of the regions' self times. Their totals would count a region again in each of its callers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Profile, Region};

/// The sums of the regions of one category.
#[derive(Clone, Debug, Default)]
pub struct Category {
    /// As the probes give it.
    pub name: String,
    /// How many of them were reached.
    pub regions: u64,
    /// Their calls that have ended.
    pub calls: u64,
    /// As [`Region::self_ns`].
    pub self_ns: u64,
    /// As [`Region::self_cpu_ns`].
    pub self_cpu_ns: u64,
    /// What that leaves out, for being in MPI.
    pub spinning_ns: u64,
    /// Whether any part of those is an estimate.
    pub self_estimated: bool,
}

impl Category {
    fn add(&mut self, row: &Region) {
        self.regions += 1;
        self.calls = self.calls.saturating_add(row.calls);
        self.self_ns = self.self_ns.saturating_add(row.self_ns);
        self.self_cpu_ns = self.self_cpu_ns.saturating_add(row.self_cpu_ns);
        self.spinning_ns = self.spinning_ns.saturating_add(row.spinning.self_ns());
        self.self_estimated |= row.self_estimated;
    }
}

impl Profile {
    /// Fills in each subprofile's categories, from the regions that it has now.
    pub fn sum_categories(&mut self) {
        for subprofile in &mut self.subprofiles {
            let mut sums = BTreeMap::<&str, Category>::new();
            subprofile.regions.iter().for_each(|row| sums.entry(&row.probe.category).or_default().add(row));
            let named = sums.into_iter().map(|(name, sums)| Category { name: name.to_owned(), ..sums });
            subprofile.categories = named.collect();
            subprofile.categories.sort_by_key(|category| Reverse(category.self_ns));
        }
    }
}
