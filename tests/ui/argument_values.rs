use probe::region;

#[region(level = 256)]
fn too_high() {}

#[region(level = -1)]
fn negative() {}

#[region(level = "2")]
fn quoted() {}

#[region(level = 1.5)]
fn fraction() {}

#[region(category = 1)]
fn numbered() {}

#[region(category = "user,task")]
fn two_categories() {}

#[region(name = "")]
fn nameless() {}

#[region(crate = "probe")]
fn quoted_path() {}

struct Grid;

impl Grid {
    const FINE: u8 = 2;

    #[region(level = Self::FINE)]
    fn step() {}
}

#[region(level = 300)]
impl Grid {
    fn first() {}
    fn second() {}
}

fn main() {
    let _ = [too_high, negative, quoted, fraction, numbered, two_categories, nameless, quoted_path];
    let _ = [Grid::step, Grid::first, Grid::second];
}
