pub struct Grid;
pub struct Strip;

impl Grid {
    pub fn at(&self, index: u64) -> u64 {
        core::hint::black_box(index)
    }
}

impl Strip {
    pub fn at(&self, count: u64) -> u64 {
        (0..count).map(|index| Grid.at(index)).sum()
    }
}
