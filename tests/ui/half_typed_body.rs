#[probe::region]
fn plain(text: &str) -> &str {
    text.
}

#[probe::region]
async fn later() {
    let n = ;
}

fn main() {
    let _ = (plain(""), later());
}
