//! Random events with every type of field. Each is also printed as a line of JSON, for the test to compare with.

use std::fmt::Debug;
use std::thread;

use fastrand::Rng;
use probe::{Detached, Event, Field, Outcome};
use serde_json::{Value, json};

trait Random {
    fn random(rng: &mut Rng) -> Self;
    /// Numbers are texts, and floats their bits, so that JSON loses nothing.
    fn json(&self) -> Value;
}

macro_rules! random {
    ($($type:ty),* => |$rng:ident| $make:expr, |$value:ident| $json:expr) => {$(
        impl Random for $type {
            fn random($rng: &mut Rng) -> Self {
                $make
            }

            fn json(&self) -> Value {
                let $value = self;
                json!($json)
            }
        }
    )*};
}

fn one_of<T, const N: usize>(choices: [T; N], rng: &mut Rng) -> T {
    rng.choice(choices).unwrap()
}

random!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize =>
    |rng| one_of([Self::MIN, Self::MAX, 0, !0, rng.u128(..) as Self, rng.u8(..) as Self], rng),
    |number| number.to_string());
random!(f32, f64 =>
    |rng| one_of([Self::NAN, Self::INFINITY, -Self::INFINITY, -0.0, Self::MAX, Self::from_bits(rng.u64(..) as _)], rng),
    |number| format!("{:#x}", number.to_bits()));
random!(bool => |rng| rng.bool(), |flag| flag);
random!(char => |rng| one_of(['\0', '\n', '"', 'a', 'ß', '語', '🦀', char::MAX, rng.char(..)], rng), |letter| letter);
random!(String => |rng| (0..rng.usize(..9)).map(|_| char::random(rng)).collect(), |text| text);
random!(Celsius => |rng| Celsius(Random::random(rng)), |celsius| celsius.to_raw().json());

impl<T: Random> Random for Option<T> {
    fn random(rng: &mut Rng) -> Self {
        (rng.u8(..4) != 0).then(|| T::random(rng))
    }

    fn json(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::json)
    }
}

impl<T: Random, const N: usize> Random for [T; N] {
    fn random(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| T::random(rng))
    }

    fn json(&self) -> Value {
        self.iter().map(T::json).collect()
    }
}

#[derive(Debug)]
struct Celsius(i16);

impl Field for Celsius {
    type Raw = i32;

    fn to_raw(&self) -> i32 {
        i32::from(self.0) + 273
    }

    fn from_raw(kelvin: i32) -> Self {
        Self((kelvin - 273) as i16)
    }
}

macro_rules! record {
    ($(#[$attribute:meta])* $name:ident { $($field:ident: $type:ty),* }) => {
        $(#[$attribute])*
        struct $name { $($field: $type),* }

        impl Random for $name {
            fn random(rng: &mut Rng) -> Self {
                Self { $($field: Random::random(rng)),* }
            }

            fn json(&self) -> Value {
                json!({ $(stringify!($field): self.$field.json()),* })
            }
        }
    };
}

record! {
    #[derive(Debug, Event)]
    #[event(decode = debug)]
    Scalars {
        a: u8, b: u16, c: u32, d: u64, e: u128, f: usize, g: i8, h: i16, i: i32, j: i64, k: i128, l: isize,
        single: f32, double: f64, flag: bool, letter: char
    }
}

record! {
    #[derive(Debug, Event)]
    #[event(outcome = Exit, decode = debug_both)]
    Nested {
        grid: [[i8; 3]; 2], holes: [Option<f32>; 3], words: Option<[String; 2]>, twice: Option<Option<u8>>,
        nothing: [u64; 0], heat: Celsius, heats: [Option<Celsius>; 2]
    }
}

record! {
    #[derive(Debug, Outcome)]
    Exit { code: i64, reason: Option<String>, ratios: [f64; 2] }
}

#[derive(Event)]
struct Text<'a> {
    borrowed: &'a str,
    owned: String,
}

fn debug(event: &Scalars) -> String {
    format!("{event:?}")
}

fn debug_both(event: &Nested, exit: Option<&Exit>) -> String {
    format!("{event:?} {exit:?}")
}

fn expect(track: &str, fields: Value, text: Option<String>) {
    println!("{}", json!({ "track": track, "fields": fields, "text": text }));
}

fn ending(track: &str, event: &Nested, exit: Exit) -> Exit {
    let mut fields = event.json();
    fields.as_object_mut().unwrap().append(exit.json().as_object_mut().unwrap());
    expect(track, fields, Some(debug_both(event, Some(&exit))));
    exit
}

/// Half of them end within a few bytes of the limit.
fn long_text(rng: &mut Rng) -> String {
    let bytes = if rng.bool() { rng.usize(8185..8196) } else { rng.usize(..20_000) };
    let mut text = String::new();
    while text.len() < bytes {
        text.push(char::random(rng));
    }
    text
}

/// An interval, with the event that began it.
type Pending = (Detached<Nested>, Nested);

fn step(rng: &mut Rng, pending: &mut Vec<Pending>, depth: u32) {
    // Beginning may take the event, so the same one is made twice.
    let twins = |rng: &mut Rng| (Nested::random(&mut rng.clone()), Nested::random(rng));
    match rng.u8(..100) {
        0..2 => {
            let text = Text { borrowed: &long_text(rng), owned: long_text(rng) };
            expect("stack", json!({ "borrowed": text.borrowed, "owned": text.owned }), None);
            text.emit();
        }
        2..25 if depth < 8 => {
            let (event, twin) = twins(rng);
            let interval = event.begin();
            (0..rng.u8(..4)).for_each(|_| step(rng, pending, depth + 1));
            interval.end(ending("stack", &twin, Exit::random(rng)));
        }
        25..50 => {
            let (event, twin) = twins(rng);
            pending.push((event.begin_detached(), twin));
        }
        50..60 if !pending.is_empty() => end(pending.swap_remove(rng.usize(..pending.len())), rng),
        _ => {
            let event = Scalars::random(rng);
            expect("stack", event.json(), Some(debug(&event)));
            event.emit();
        }
    }
}

fn end((interval, event): Pending, rng: &mut Rng) {
    interval.end(ending("detached", &event, Exit::random(rng)));
}

pub fn record(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut begin = |_| {
        let (mut rng, mut pending) = (rng.fork(), Vec::new());
        thread::spawn(move || {
            (0..700).for_each(|_| step(&mut rng, &mut pending, 0));
            pending
        })
    };
    let threads = [0; 3].map(&mut begin);
    let mut pending: Vec<_> = threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect();
    rng.shuffle(&mut pending);
    pending.into_iter().for_each(|pending| end(pending, &mut rng));
}
