//! The derives and `counters!` pass under forbidden lints, whatever is unused, private or deprecated.
// counted: Public 2
// counted: Old 1
// counted: Stage::Used 1
// counted: USED 3
#![deny(warnings, missing_docs, rust_2018_idioms)]
#![forbid(unsafe_code, unreachable_code, unreachable_patterns, unused_qualifications, unused_mut, dead_code)]
#![forbid(private_interfaces, private_bounds, non_local_definitions, unused_lifetimes)]
#![forbid(unused_results, trivial_casts, unused_variables, unused_parens, unused_braces, non_snake_case)]

/// A public event with a private outcome and a private field type.
#[derive(probe::Event)]
#[event(outcome = Private<'_, '_>, decode = Self::describe)]
pub struct Public<'a, 'b: 'a> { first: &'a str, second: &'b str, id: Id }

impl Public<'_, '_> {
    fn describe(&self, outcome: Option<&Private<'_, '_>>) -> String { format!("{} {}", self.first, outcome.is_some()) }
}

#[derive(probe::Outcome)]
enum Private<'a, 'b> where 'b: 'a { Used, Unused(&'a str, &'b str), Unread { code: u8 } }

struct Id(u8);

impl probe::Field for Id {
    type Raw = u8;
    fn to_raw(&self) -> u8 { self.0 }
    fn from_raw(raw: u8) -> Self { Id(raw) }
}

const FINE: u8 = 3;

#[derive(probe::Event)]
#[event(level = FINE, outcome = UnusedOutcome, decode = unused_decoder)]
struct Unused { unread: u8 }

#[derive(probe::Outcome)]
struct UnusedOutcome(u8);

fn unused_decoder(_: &Unused) -> String { String::new() }

#[derive(probe::Outcome)]
enum Never {}

#[derive(probe::Event)]
#[event(outcome = Never, decode = endless)]
struct Endless;

fn endless(_: &Endless, _: Option<&Never>) -> String { String::new() }

#[deprecated]
#[derive(probe::Event)]
struct Old { #[deprecated] field: u8 }

#[derive(probe::Outcome)]
enum Mixed { #[deprecated] Old(u8) }

/// Public phases.
#[derive(probe::Phase)]
pub enum Stage {
    /// In use.
    Used,
    /// No longer.
    #[deprecated]
    Old,
}

#[derive(probe::Phase)]
#[phase(level = FINE)]
enum UnusedStage { Unused }

#[derive(probe::Phase)]
enum NoStage {}

probe::counters! {
    /// Its comment documents it.
    pub static USED: Sum;
    #[counter(level = FINE)]
    static UNUSED: Gauge;
    #[deprecated]
    static OLD: Timer;
}

/// Compiles only for a type that is not `Send`, since with both implementations `Marker` would be ambiguous.
trait NotSend<Marker> { fn check(&self) {} }
impl<T> NotSend<()> for T {}
impl<T: Send> NotSend<u8> for T {}

fn main() {
    #[derive(probe::Event)]
    #[event(outcome = Mixed)]
    struct Local;

    let (nested, detached) = {
        let text = String::from("gone before the guards end");
        let event = Public { first: &text, second: &text, id: Id(1) };
        (event.begin(), event.begin_detached())
    };
    nested.check();
    nested.end(Private::Used);
    std::thread::spawn(move || detached.end(Private::Used)).join().unwrap();

    #[allow(deprecated)]
    Old { field: 1 }.emit();
    Stage::Used.switch();
    Stage::stop();
    USED.add(3);
}
