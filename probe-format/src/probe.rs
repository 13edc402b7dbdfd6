//! What a probe is, apart from anything measured.

use crate::layout::probe as at;
use crate::schema::Schema;
use crate::words::{Block, cut};
use crate::{Filter, cpp};

/// Twice what the recorder keeps of a name.
const MAX_TEXT_BYTES: usize = 32 << 10;

/// The sorts of probes. The numbers are those of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(u8)]
pub enum Kind {
    /// A region that is a function.
    Function = 1,
    /// A region that is an async function, or a future: it is open only while it is polled.
    Future = 2,
    /// A region that lasts as long as a guard: a `scope!`, or a name given at run time.
    Scope = 3,
    /// A typed event.
    Event = 4,
    /// An enum of phases.
    Phases = 5,
    /// One of its variants.
    Phase = 6,
    /// A counter that adds up.
    Sum = 7,
    /// A counter that goes up and down.
    Gauge = 8,
    /// A counter of time.
    Timer = 9,
    /// A counter of values by size.
    Histogram = 10,
}

impl Kind {
    /// The sort with this number in the file.
    pub fn from_number(number: u32) -> Option<Self> {
        use Kind::*;
        let kinds = [Function, Future, Scope, Event, Phases, Phase, Sum, Gauge, Timer, Histogram];
        kinds.into_iter().find(|&kind| kind as u32 == number)
    }

    /// Whether this is one of the sorts of regions.
    pub const fn is_region(self) -> bool {
        matches!(self, Self::Function | Self::Future | Self::Scope)
    }

    /// Whether this is one of the sorts of counters.
    pub const fn is_counter(self) -> bool {
        matches!(self, Self::Sum | Self::Gauge | Self::Timer | Self::Histogram)
    }

    /// The word for it in reports.
    pub const fn word(self) -> &'static str {
        match self {
            Self::Function | Self::Future | Self::Scope => "region",
            Self::Event => "event",
            Self::Phases | Self::Phase => "phase",
            Self::Sum => "sum",
            Self::Gauge => "gauge",
            Self::Timer => "timer",
            Self::Histogram => "histogram",
        }
    }
}

/// What a probe was written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Language {
    Rust,
    C,
    Cpp,
    Fortran,
}

impl Language {
    /// By the ending of a source file's name. A `.h` may be either C or C++.
    pub fn of_file(file: &str) -> Option<Self> {
        let ending = file.rsplit_once('.')?.1;
        match &*ending.to_ascii_lowercase() {
            "rs" => Some(Self::Rust),
            "c" if ending == "c" => Some(Self::C),
            "c" | "cc" | "cpp" | "cxx" | "c++" | "cu" | "hip" | "hh" | "hpp" | "hxx" | "cuh" | "tpp" => Some(Self::Cpp),
            "f" | "for" | "ftn" | "fpp" | "fypp" | "f77" | "f90" | "f95" | "f03" | "f08" | "f18" => Some(Self::Fortran),
            _ => None,
        }
    }

    /// How a program calls one of probe's functions, such as `step` or `mpi::init`, in backquotes.
    pub fn call(self, function: &str) -> String {
        match self {
            Self::Rust => format!("`probe::{function}()`"),
            _ => format!("`probe_{}()`", function.replace("::", "_")),
        }
    }

    /// What a program that misuses a region has got wrong.
    pub const fn open_call(self) -> &'static str {
        if matches!(self, Self::Rust) { "guard" } else { "call" }
    }

    /// Its usual name.
    pub const fn word(self) -> &'static str {
        match self {
            Self::Rust => "Rust",
            Self::C => "C",
            Self::Cpp => "C++",
            Self::Fortran => "Fortran",
        }
    }
}

/// A region, event, phase or counter, as one process defined it.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Probe {
    /// Its sort.
    pub kind: Kind,
    /// A function's whole signature, or the name that it was given.
    pub name: String,
    /// What filters match.
    pub path: String,
    /// Its level.
    pub level: u8,
    /// Its category.
    pub category: String,
    /// Its source file.
    pub file: String,
    /// Its line there.
    pub line: u32,
    /// A counter's doc comment.
    pub description: String,
    /// The id of the generic function that this is an instantiation of, or of the enum that this is a phase of.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub origin: Option<u32>,
    /// For a phase, the path of its enum. Otherwise empty.
    pub group: String,
    /// Whether the program came to it, even if it was off.
    pub reached: bool,
    /// Whether the throttle switched it off. In a merged profile, ask the rows.
    pub throttled: bool,
    /// Whether it is a span of another library, which counts as a future only if it was entered again.
    pub is_span: bool,
    /// An event's fields and outcomes.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub schema: Schema,
}

impl Probe {
    /// What is equal for one probe in different processes. Two enums may give their phases the same name.
    pub fn identity(&self) -> (Kind, &str, &str, &str) {
        (self.kind, &self.name, &self.path, &self.group)
    }

    /// Whether it is a C++ function, whose name is its signature. Other scopes' paths end in their names.
    pub fn is_cpp_function(&self) -> bool {
        self.kind == Kind::Scope && !self.path.ends_with(&self.name)
    }

    /// Whether a filter lets it in. That may know a C++ function by its signature too.
    pub fn passes(&self, filter: Filter) -> bool {
        filter.admits_any(&[
            &self.path,
            if self.is_cpp_function() { cpp::without_ordinal(&self.name) } else { &self.path },
        ])
    }

    /// A region that no program defined, for a reader that needs one to show.
    pub fn made_up(name: &str) -> Self {
        Self {
            kind: Kind::Scope,
            name: name.into(),
            path: name.into(),
            level: 0,
            category: "unknown".into(),
            file: String::new(),
            line: 0,
            description: String::new(),
            origin: None,
            group: String::new(),
            reached: true,
            throttled: false,
            is_span: false,
            schema: Schema::default(),
        }
    }

    /// Whether a probe's block is of a sort from a later release.
    pub fn is_of_later_kind(block: Block) -> bool {
        Kind::from_number(block.halves(at::CLASS).0).is_none()
    }

    /// The probe and its id.
    pub fn parse(block: Block) -> Option<(u32, Self)> {
        let (id, origin) = block.halves(at::IDS);
        let (kind, level) = block.halves(at::CLASS);
        let mut texts = block.from(at::TEXTS);
        let mut text = || Some(cut(texts.text()?, MAX_TEXT_BYTES));
        let probe = Self {
            kind: Kind::from_number(kind)?,
            name: text()?,
            path: text()?,
            level: level as u8,
            category: text()?,
            file: text()?,
            line: block.word(at::LINE) as u32,
            description: text()?,
            origin: (origin != 0).then_some(origin),
            group: String::new(),
            reached: block.word(at::REACHED) != 0,
            throttled: block.word(at::REACHED) & at::THROTTLED != 0,
            is_span: block.word(at::REACHED) & at::SPAN != 0,
            schema: Schema::default(),
        };
        Some((id, probe))
    }
}
