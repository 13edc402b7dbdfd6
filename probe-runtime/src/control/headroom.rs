//! Whether there is memory for a report, which uses the program's allocator.

/// What a report allocates whatever its size, with the steps in which allocators grow.
const BASE_BYTES: usize = 2 << 20;
/// What it may allocate for each published byte: printing a large tree takes about 5, and many long names more.
const BYTES_PER_BYTE: usize = 32;

pub(super) fn can_afford_report(published_bytes: usize) -> bool {
    can_afford(published_bytes.saturating_mul(BYTES_PER_BYTE))
}

/// Whether the program's allocator has this much and a little more. Its failure later on would abort the program.
pub(super) fn can_afford(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    let granted = trial.try_reserve_exact(bytes.saturating_add(BASE_BYTES));
    std::hint::black_box(trial);
    granted.is_ok()
}
