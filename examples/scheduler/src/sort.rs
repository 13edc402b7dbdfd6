//! A merge sort. Its last merges are serial, which shows as sleep on the other workers.

use probe::{Event, Region, region};

use crate::pool::{Worker, task_name};

/// A run this short is not split further.
const SHORT_RUN: usize = 8192;

#[derive(Event)]
#[event(name = "merge", level = 1)]
struct Merge {
    #[event(sum)]
    bytes: usize,
}

#[region(level = 1)]
pub fn random_numbers(count: u32) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(|_| random.u32(..)).collect()
}

pub fn sort(worker: &Worker, numbers: Vec<u32>) -> Vec<u32> {
    let name = task_name(format!("sort {}", numbers.len()));
    worker.join(worker.fork(name, move |worker| split(worker, name, numbers)))
}

fn split(worker: &Worker, name: Region, mut numbers: Vec<u32>) -> Vec<u32> {
    if numbers.len() <= SHORT_RUN {
        probe::scope!("short run", level = 1);
        numbers.sort_unstable();
        return numbers;
    }
    let upper = numbers.split_off(numbers.len() / 2);
    let upper = worker.fork(name, move |worker| split(worker, name, upper));
    let lower = split(worker, name, numbers);
    merge(&lower, &worker.join(upper))
}

fn merge<'a>(mut left: &'a [u32], mut right: &'a [u32]) -> Vec<u32> {
    let _merge = Merge { bytes: size_of_val(left) + size_of_val(right) }.begin();
    let mut merged = Vec::with_capacity(left.len() + right.len());
    while let (Some(first), Some(second)) = (left.first(), right.first()) {
        let smaller = if first <= second { &mut left } else { &mut right };
        merged.extend(smaller.split_off_first());
    }
    merged.extend(left.iter().chain(right));
    merged
}
