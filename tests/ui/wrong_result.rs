#[probe::region]
fn plain() -> u8 {
    "one"
}

#[probe::region]
async fn later() -> u8 {
    "one"
}

fn main() {}
