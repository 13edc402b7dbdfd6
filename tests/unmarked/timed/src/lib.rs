use probe::region;

#[region(level = 3, category = "task")]
pub fn by_hand() {
    probe::scope!("inside");
    plain();
    Skipped::left_out();
}

fn plain() {}

struct Skipped;

#[region(skip)]
impl Skipped {
    fn left_out() {}
}
