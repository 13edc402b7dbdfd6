//! A program that knows the library only as `timing`.
struct Grid;

#[timing::region(crate = timing)]
impl Grid {
    fn step(&self) {
        timing::scope!("halo");
    }
}

fn main() {
    Grid.step();
    drop(timing::future!("query", async {}));
}
