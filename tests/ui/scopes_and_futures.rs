fn main() {
    probe::scope!();
    probe::scope!(level = 1);
    probe::scope!(7);
    probe::scope!("halo", name = "other");
    probe::scope!("halo" level = 1);
    probe::scope!(&format!("rank {}", 1));
    let _ = probe::future!("query");
    let _ = probe::future!("query", level = 1);
    let _ = probe::future!("query", async {}, level = 256);
}
