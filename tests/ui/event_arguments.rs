#[derive(probe::Event)]
#[event(levle = 2)]
struct Unknown;

#[derive(probe::Event)]
#[event(level = 1)]
#[event(level = 2)]
struct Repeated;

#[derive(probe::Event)]
#[event]
struct Bare;

#[derive(probe::Event)]
#[event(decode = "describe")]
struct Quoted;

#[derive(probe::Event)]
#[event(decode = |_| String::new())]
struct Closure;

#[derive(probe::Event)]
#[event(crate = "probe")]
struct QuotedCrate;

const TEXT: &str = "fine";

#[derive(probe::Event)]
#[event(level = TEXT)]
struct Mistyped;

fn main() {
    Unknown.emit();
    Repeated.emit();
    Bare.emit();
    Quoted.emit();
    Closure.emit();
    QuotedCrate.emit();
    Mistyped.emit();
}
