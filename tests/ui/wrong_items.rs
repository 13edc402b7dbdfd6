use probe::region;

#[region]
pub const fn fixed() {}

#[region]
pub struct Grid;

#[region]
const SIZE: u8 = 1;

trait Solve {
    #[region]
    fn solve(&self);
}

#[region(name = "solve")]
impl Solve for Grid {
    fn solve(&self) {}
}

#[region]
#[region(level = 1)]
fn twice() {}

#[region]
mod outer {
    #[probe::region]
    pub const fn fixed() {}
}

fn main() {
    let _ = (fixed(), Grid.solve(), SIZE, twice(), outer::fixed());
}
