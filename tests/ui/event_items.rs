#[derive(probe::Event)]
#[event(outcome = Typed<u8>)]
struct Generic<'a, T: Copy>(&'a str, T);

#[derive(probe::Event)]
struct Sized<const N: usize>([u8; N]);

#[derive(probe::Event)]
enum Either {
    Left,
}

#[derive(probe::Event)]
union Bits {
    whole: u32,
}

#[derive(probe::Outcome)]
struct Typed<T>(T);

#[derive(probe::Outcome)]
union Raw {
    whole: u32,
}

fn main() {
    Generic("", 1).begin().end(Typed(1));
    Sized([1]).begin_detached().end(Raw { whole: 1 });
    let _task = probe::Region::named("task").register().enter_with(Either::Left);
    Bits { whole: 1 }.emit();
}
