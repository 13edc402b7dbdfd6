//! What the samples say of a self time.

use std::cmp::Reverse;
use std::sync::Arc;

use probe_format::collections::{Map, sort_by_key};

use super::{Region, Subprofile};
use crate::process::{Hits, Place};

/// With fewer samples than this, a share of a half may be off by 20 points.
pub const ENOUGH_SAMPLES: u64 = 25;

/// Samples by place. Boxed, since most rows have none.
#[derive(Clone, Debug, Default)]
pub struct Inside(Option<Box<Places>>);

/// By the address of the place. Whoever names samples makes each place once.
type Places = Map<usize, (Arc<Place>, Hits)>;

/// One function's part of a self time.
#[derive(Clone, Debug)]
pub struct Part {
    /// The function, and its line with the most samples.
    pub place: Arc<Place>,
    /// Its samples.
    pub samples: u64,
    /// An estimate of its CPU time.
    pub cpu_ns: u64,
}

impl Inside {
    /// Takes more samples of a place.
    #[inline(never)]
    pub fn add(&mut self, place: &Arc<Place>, hits: Hits) {
        let places = self.0.get_or_insert_default();
        places.get_or_insert_with(Arc::as_ptr(place).addr(), || (place.clone(), Hits::default())).1.add(hits);
    }

    fn places(&self) -> impl Iterator<Item = &(Arc<Place>, Hits)> {
        self.0.iter().flat_map(|places| places.values())
    }

    /// All of them together.
    pub fn sum(&self) -> Hits {
        let mut sum = Hits::default();
        self.places().for_each(|&(_, hits)| sum.add(hits));
        sum
    }

    /// The largest first. Where the CPU time was `measured`, they share that out, since it is exact and their sum is not.
    pub fn parts(&self, measured_ns: Option<u64>) -> Vec<Part> {
        let mut functions = Map::<_, (&(Arc<Place>, Hits), Hits)>::default();
        for line in self.places() {
            let (hottest, sum) = functions.get_or_insert_with(line.0.identity(), || (line, Hits::default()));
            // Code that the compiler has merged from several lines has none.
            let rank = |(place, hits): &(Arc<Place>, Hits)| (place.line > 0, hits.nanos);
            *hottest = if rank(line) > rank(hottest) { line } else { hottest };
            sum.add(line.1);
        }
        let sampled_ns = self.sum().nanos;
        let scaled =
            |nanos| u128::from(nanos) * u128::from(measured_ns.unwrap_or(sampled_ns)) / u128::from(sampled_ns.max(1));
        let mut functions = Vec::from_iter(functions.values());
        sort_by_key(&mut functions, |((place, _), sum)| (Reverse(sum.nanos), &place.function));
        let part = |&((place, _), sum): &(&(Arc<Place>, Hits), Hits)| Part {
            place: place.clone(),
            samples: sum.samples,
            cpu_ns: scaled(sum.nanos) as u64,
        };
        functions.into_iter().map(part).collect()
    }
}

impl Subprofile {
    /// The functions that hold the self time of one of its regions.
    pub fn parts_of(&self, region: &Region) -> Vec<Part> {
        region.inside.parts(self.has_cpu_time.then_some(region.self_cpu_ns))
    }

    /// The parts of all its regions.
    pub fn inside(&self) -> Inside {
        let mut all = Inside::default();
        for Part { place, samples, cpu_ns } in self.regions.iter().flat_map(|row| self.parts_of(row)) {
            all.add(&place, Hits { samples, nanos: cpu_ns });
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_in_two_files_of_c_stay_apart() {
        let mut inside = Inside::default();
        for (function, file) in [("helper", "a.c"), ("helper", "b.c"), ("app::step", "a.rs"), ("app::step", "b.rs")] {
            let place = Arc::new(Place { function: function.to_owned(), file: file.to_owned(), line: 1 });
            inside.add(&place, Hits { samples: 1, nanos: 1 });
        }
        assert_eq!(Vec::from_iter(inside.parts(None).iter().map(|part| part.samples)), [2, 1, 1]);
    }

    #[test]
    fn lines_add_up_to_functions_which_share_out_the_measured_time() {
        let mut inside = Inside::default();
        for (function, line, samples) in [("b", 7, 3), ("a", 0, 4), ("a", 2, 1), ("a", 3, 2)] {
            let place = Arc::new(Place { function: function.to_owned(), file: String::new(), line });
            inside.add(&place, Hits { samples, nanos: samples * 10 });
        }
        let parts =
            |measured| Vec::from_iter(inside.parts(measured).iter().map(|it| (it.place.line, it.samples, it.cpu_ns)));
        assert_eq!(parts(Some(1000)), [(3, 7, 700), (7, 3, 300)]);
        assert_eq!(parts(None), [(3, 7, 70), (7, 3, 30)]);
    }
}
