use probe::region;

#[region(levle = 2)]
fn unknown() {}

#[region(level = 1, level = 2)]
fn repeated() {}

#[region(2)]
fn level_without_key() {}

#[region("solve")]
fn name_without_key() {}

#[region(level)]
fn without_value() {}

#[region(level = 1 category = "task")]
fn without_comma() {}

#[region(level = 1,, category = "task")]
fn two_commas() {}

#[region(skip, level = 1)]
fn skipped_with_level() {}

#[region(skip = true)]
fn skip_with_value() {}

// The functions are still there.
fn main() {
    let _ = [unknown, repeated, level_without_key, name_without_key, without_value];
    let _ = [without_comma, two_commas, skipped_with_level, skip_with_value];
}
