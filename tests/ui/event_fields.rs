use std::collections::HashMap;

#[derive(probe::Event)]
#[event(decode = describe)]
struct Unsupported<'a> {
    list: Vec<u8>,
    slice: &'a [u8],
    nested: Option<[HashMap<u8, u8>; 2]>,
}

fn describe(_: &Unsupported) -> String {
    String::new()
}

#[derive(probe::Event)]
struct SumOfText {
    #[event(sum)]
    name: String,
}

#[derive(probe::Outcome)]
enum Reply<'a> {
    Pair((u8, u8)),
    Text(#[event(sum)] &'a str),
}

#[derive(probe::Event)]
struct SumWithValue(#[event(sum = true)] u8);

#[derive(probe::Event)]
struct UnknownOnField(#[event(total)] u8);

fn main() {
    Unsupported { list: Vec::new(), slice: &[], nested: None }.emit();
    let _text = SumOfText { name: String::new() }.begin();
    SumWithValue(1).emit();
    assert!(UnknownOnField::enabled());
}
