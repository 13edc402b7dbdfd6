#[derive(probe::Outcome)]
struct Done;

#[derive(probe::Event)]
#[event(decode = by_value)]
struct ByValue;

fn by_value(_: ByValue) -> String {
    String::new()
}

#[derive(probe::Event)]
#[event(decode = Self::borrowed)]
struct WrongResult;

impl WrongResult {
    fn borrowed(&self) -> &'static str {
        ""
    }
}

#[derive(probe::Event)]
#[event(decode = with_outcome)]
struct WithoutOutcome;

fn with_outcome(_: &WithoutOutcome, _: Option<&Done>) -> String {
    String::new()
}

#[derive(probe::Event)]
#[event(outcome = Done, decode = without_option)]
struct WithoutOption;

fn without_option(_: &WithoutOption, _: &Done) -> String {
    String::new()
}

#[derive(probe::Event)]
#[event(decode = missing)]
struct Missing;

fn main() {
    ByValue.emit();
    WrongResult.emit();
    WithoutOutcome.emit();
    WithoutOption.begin().end(Done);
    Missing.emit();
}
