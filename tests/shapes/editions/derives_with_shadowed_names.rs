//! The derives and `counters!` rely on no name in the user's scope, and take none from it.
// counted: Event 1
// counted: Phase::Some 1
// counted: SITE 2

#[no_implicit_prelude]
#[allow(dead_code, unused_macros, non_upper_case_globals)]
mod bare {
    mod core {}
    mod std {}
    mod probe {}
    struct Some;
    struct None;
    struct Option;
    struct FnOnce;
    struct Sum;
    struct str;
    struct bool;
    struct u32;
    struct usize;
    macro_rules! concat { () => {}; }
    macro_rules! module_path { () => {}; }
    macro_rules! file { () => {}; }
    macro_rules! line { () => {}; }
    const body: u8 = 1;
    const reader: u8 = 1;
    const variant: u8 = 1;
    const count: u8 = 1;
    const SCHEMA: u8 = 1;

    #[derive(::probe::Event)]
    #[event(level = SCHEMA, outcome = Outcome, decode = decode)]
    struct Event { #[event(sum)] count: u8, body: u8 }

    #[derive(::probe::Outcome)]
    enum Outcome { Some(#[event(sum)] u8), None, Borrowing }

    fn decode(_: &Event) -> ::std::string::String { ::std::string::String::new() }

    #[derive(::probe::Phase)]
    enum Phase { Some, None }

    ::probe::counters! { static SITE: Sum; }

    pub fn work() {
        Event { count: 1, body: 2 }.begin().end(Outcome::Some(3));
        Phase::Some.switch();
        Phase::stop();
        SITE.add(2);
    }
}

fn main() {
    bare::work();
}
