//! Types, lifetimes, lengths, arguments and whole declarations that arrive as `macro_rules!` fragments.
// counted: made 1
// counted: Step::First 1
// counted: HITS 4
// counted: SIZES 1

macro_rules! text { () => { &'static str }; }

macro_rules! event {
    ($vis:vis $name:ident<$life:lifetime>, $text:ty, $number:ty, $length:expr, $level:expr, $outcome:ty, $decode:path, $more:meta) => {
        #[derive(probe::Event)]
        #[event(level = $level * 2, outcome = $outcome, decode = $decode, $more)]
        $vis struct $name<$life> {
            text: $text,
            texts: [&$life str; $length * 2],
            maybe: Option<$text>,
            fixed: text!(),
            #[event(sum)]
            number: $number,
        }
    };
}

event!(pub(crate) Made<'a>, &'a str, u64, 1 + 1, 1 + 1, Reply<'_>, self::describe, name = "made");

#[derive(probe::Outcome)]
struct Reply<'a>(&'a str);

fn describe(made: &Made<'_>, reply: Option<&Reply<'_>>) -> String {
    format!("{:?} {:?}", made.texts, reply.map(|reply| reply.0))
}

macro_rules! phases {
    ($(#[$attribute:meta])* $name:ident: $($variant:ident = $value:expr),*) => {
        #[derive(probe::Phase)]
        $(#[$attribute])*
        enum $name { $($variant = $value * 2),* }
    };
}

phases!(#[phase(level = 1)] Step: First = 1 << 4, Second = 1 + 1);

macro_rules! metrics {
    ($($(#[$attribute:meta])* $vis:vis $name:ident: $kind:ty),*) => {
        probe::counters! { $($(#[$attribute])* $vis static $name: $kind;)* }
    };
}

metrics!(/** Lookups that hit. */ #[counter(level = 1)] pub HITS: Sum, SIZES: probe::Histogram);

fn main() {
    Made { text: "a", texts: ["b"; 4], maybe: None, fixed: "c", number: 2 }.begin().end(Reply("d"));
    Step::First.switch();
    Step::stop();
    HITS.add(4);
    SIZES.record(9);
    assert!(probe::catalog().iter().all(|entry| entry.name != "made" || entry.level == 4));
    assert!(probe::counters().get("HITS").is_none_or(|hits| hits.description() == "Lookups that hit."));
}
