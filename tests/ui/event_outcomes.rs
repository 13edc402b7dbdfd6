mod results {
    pub enum Underived {
        Done,
    }
}

#[derive(probe::Event)]
#[event(outcome = results::Underived, decode = describe)]
struct Steal;

fn describe(_: &Steal, _: Option<&results::Underived>) -> String {
    String::new()
}

#[derive(probe::Outcome)]
enum Reserved {
    Abandoned,
}

#[derive(probe::Outcome)]
enum Repeated {
    TimedOut,
    #[event(name = "timed_out")]
    Late,
}

const LATE: &str = "late";

#[derive(probe::Outcome)]
enum Constant {
    #[event(name = LATE)]
    TimedOut,
}

#[derive(probe::Event)]
#[event(outcome = Reserved)]
struct Wait;

#[derive(probe::Event)]
struct Plain;

fn main() {
    Steal.begin().end(results::Underived::Done);
    Wait.begin().end(Reserved::Abandoned);
    Wait.begin().end(Repeated::Late);
    Plain.begin().end(Repeated::Late);
}
