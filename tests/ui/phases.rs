#[derive(probe::Phase)]
enum WithFields {
    Run(u32),
}

#[derive(probe::Phase)]
enum Generic<T> {
    Run(T),
}

#[derive(probe::Phase)]
struct NoEnum;

#[derive(probe::Phase)]
enum LevelOnVariant {
    #[phase(level = 1)]
    Run,
}

#[derive(probe::Phase)]
#[phase(level = 1, level = 2)]
enum RepeatedArgument {
    Run,
}

#[derive(probe::Phase)]
enum RepeatedName {
    #[phase(name = "run")]
    Run,
    #[phase(name = "run")]
    Walk,
}

fn main() {
    WithFields::Run(1).switch();
    Generic::Run(1).switch();
    NoEnum.switch();
    LevelOnVariant::stop();
    assert!(RepeatedArgument::enabled());
    RepeatedName::Walk.switch();
}
