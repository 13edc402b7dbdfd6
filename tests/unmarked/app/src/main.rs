#[path = "../../shared.rs"]
mod shared;

macro_rules! functions {
    ($($name:ident)*) => { $(fn $name() {})* };
}
functions!(generated);
derive::nothing!();

fn unused() {
    let idle = 1;
}

fn fail() { panic!("as planned") }

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("fail") => fail(),
        Some("busy") => (0..20).for_each(|_| drop(std::hint::black_box(solver::Strip.at(500_000)))),
        _ => {}
    }
    generated();
    old::r#async();
    timed::by_hand();
    far_away::fetch();
    println!("{:?} {} {}", shared::place(), include_str!("../data/greeting.txt").trim(), include_str!("main.rs").len());
}
