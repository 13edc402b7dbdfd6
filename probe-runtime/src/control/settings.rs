//! The environment variables. A bad value gets one line on stderr, and then counts as unset. A doubtful one gets
//! a line too, and counts as it stands.

use std::ffi::CStr;

use probe_format::Filter;
use probe_format::characters::trim;
use probe_format::values::View;
use probe_format::values::{self, Doubt};

use super::launcher::{self, Placement};
use super::supplied::with_supplied;
use crate::catalog::{Level, Selection};
use crate::memory::Arena;
use crate::recorder;
use crate::recorder::forward::{self, SpamRule, Wanted};
use crate::store::{Checkpointing, Mode};
use crate::sys::ticks::Source;
use crate::sys::{self, Bounded, Lossy, Quoted, warn};

/// How a run is recorded. These hold for the process and its forks, but for what `probe::mpi` and `probe set` change.
#[derive(Clone, Copy)]
pub struct Settings {
    /// Nothing is recorded, whatever the program asks for.
    pub forbidden: bool,
    pub mode: Mode,
    /// The directory for the run file, if there is to be one.
    pub out: Option<&'static [u8]>,
    pub report: Option<View>,
    /// What is printed in spite of `report`, if the statistics could not be saved.
    pub rescue: Option<View>,
    /// `None` leaves the choice to the recorder.
    pub clock: Option<Source>,
    pub run: Option<&'static str>,
    pub placement: Option<Placement>,
    /// For readers: what the variables selected, and the latest filter. The [`Selection`] is what decides.
    pub level: Option<Level>,
    pub filter: Option<&'static str>,
    pub categories: Option<&'static str>,
    pub trace_limit: u64,
    pub checkpointing: Checkpointing,
    /// Whether threads tell running from waiting.
    pub cpu_time: bool,
    /// The share of the CPU time in millionths, beyond which regions are switched off.
    pub throttle: Option<u64>,
    /// The arguments of the `probe cargo` that started it, for advice to repeat.
    pub cargo: Option<&'static str>,
    pub recording: recorder::Options,
}

impl Settings {
    /// What is to be printed at the end of the run.
    pub fn view(&self, unsaved: bool) -> Option<View> {
        self.report.or(self.rescue.filter(|_| unsaved))
    }
}

const LEVELS: &str = "a number, `all` or `off`";

pub fn read(arena: &Arena) -> (Settings, Selection) {
    let variables = Variables(arena);
    let level =
        variables.get(c"PROBE_LEVEL", LEVELS, parse_level).or_else(|| variables.get(c"SCOREPLVL", LEVELS, parse_level));
    let modes = [("stats", Mode::Stats), ("trace", Mode::Trace), ("ring", Mode::Ring)];
    let mode = variables.get(c"PROBE_MODE", "`stats`, `trace` or `ring`", |value| keyword(value, &modes));
    let reports = [("table", Some(View::Table)), ("tree", Some(View::Tree)), ("off", None)];
    let view = |name| variables.get(name, "`table`, `tree` or `off`", |value| keyword(value, &reports));
    let (report, rescue) = (view(c"PROBE_REPORT"), view(c"PROBE_RESCUE"));
    let clocks = [("auto", None), ("monotonic", Some(Source::Monotonic))];
    let clock = variables.get(c"PROBE_CLOCK", "`auto` or `monotonic`", |value| keyword(value, &clocks));
    let out = variables.bytes(c"PROBE_OUT");
    let filter = variables.get(c"PROBE_FILTER", "globs on paths, as in `heat::*,-*::len`", parse_globs);
    let categories = variables.get(c"PROBE_CATEGORIES", "categories, as in `user,task` or `-internal`", parse_globs);
    let counters = variables.get(c"PROBE_COUNTERS", "globs on counters' names or paths, `all` or `none`", |value| {
        keyword(value, &[("all", "*"), ("none", "-*")]).or_else(|| parse_globs(value))
    });
    let trace_limit = variables.get(c"PROBE_TRACE_LIMIT", "a size, as in `64M` or `10G`", values::size);
    let checkpoint = "a duration above zero, as in `500ms`, `10s` or `5m`, or `off`";
    let checkpointing = variables.get(c"PROBE_CHECKPOINT", checkpoint, |value| {
        let every = || values::duration(value).ok().filter(|&ns| ns > 0).map(Checkpointing::EveryNs);
        keyword(value, &[("off", Checkpointing::Off)]).or_else(every)
    });

    let budget_millionths =
        variables.get(c"PROBE_BUDGET", "a percentage above 0 and up to 100, as in `2%`", values::budget);

    let metrics = variables.get(c"PROBE_METRICS", values::METRICS, parse_metrics);
    let perf_events = metrics.map_or(0, |metrics| metrics.perf_events);
    let sample_interval_ns =
        variables.get(c"PROBE_SAMPLE", values::SAMPLE_INTERVALS, values::sample_interval).flatten();
    let throttle = variables.get(c"PROBE_THROTTLE", values::THROTTLES, values::throttle).flatten();
    let (forward, spam) = read_forwarding(&variables);
    let placement = launcher::placement(arena);
    // All ranks of a job have the same variables.
    if placement.is_none_or(|placement| placement.rank == 0) {
        variables.doubt(c"PROBE_OUT", Doubt::of_directory);
        variables.doubt(c"PROBE_BUDGET", |value| Doubt::of_budget(str::from_utf8(value).ok()?));
        variables.doubt(c"PROBE_THROTTLE", |value| Doubt::of_budget(str::from_utf8(value).ok()?));
        variables.doubt(c"PROBE_TRACE_LIMIT", |value| Doubt::of_trace_limit(str::from_utf8(value).ok()?));
    }

    let asked = budget_millionths.is_some()
        || throttle.is_some()
        || forward.is_any()
        || mode.is_some()
        || metrics.is_some_and(|metrics| metrics.cpu_time)
        || perf_events != 0
        || sample_interval_ns.is_some()
        || out.is_some()
        || filter.is_some()
        || categories.is_some()
        || report.flatten().is_some();
    let mode = mode.unwrap_or(Mode::Stats);
    let settings = Settings {
        forbidden: level == Some(Level::Off),
        mode,
        out: out.or((mode != Mode::Stats || sample_interval_ns.is_some()).then_some(b"probe-runs")),
        report: report.unwrap_or(Some(View::Table)),
        rescue: rescue.flatten(),
        clock: clock.flatten(),
        run: variables.get(c"PROBE_RUN", "any text in UTF-8", Some),
        placement,
        level,
        filter,
        categories,
        trace_limit: trace_limit.unwrap_or(if mode == Mode::Ring { 64 << 20 } else { 4 << 30 }),
        checkpointing: checkpointing.unwrap_or(Checkpointing::Auto),
        cpu_time: metrics.is_none_or(|metrics| metrics.cpu_time),
        throttle,
        cargo: variables.get(c"PROBE_CARGO", "any text in UTF-8", Some),
        recording: recorder::Options { budget_millionths, forward, spam, sample_interval_ns, perf_events },
    };
    let selection = Selection {
        level: level.or(asked.then_some(Level::UpTo(u8::MAX))),
        filter: Filter::new(filter.unwrap_or_default()),
        categories: Filter::of_categories(categories.unwrap_or_default()),
        counters: counters.map(Filter::new),
        attached: false,
    };
    (settings, selection)
}

/// One unknown name does not cost a job the other events of its list.
fn parse_metrics(value: &str) -> Option<values::Metrics> {
    values::metrics(value, &mut |_| {})?;
    values::metrics(value, &mut |name| {
        warn(format_args!("ignoring {} in PROBE_METRICS: it takes {}", Quoted(name.as_bytes()), values::METRICS));
    })
}

fn read_forwarding(variables: &Variables) -> (Wanted, SpamRule) {
    let wanted = variables.get(c"PROBE_FORWARD", Bounded::format(&mut [0; 256], forward::Accepted), |value| {
        keyword(value, &[("none", Wanted::NONE), ("off", Wanted::NONE)]).or_else(|| Wanted::parse(value))
    });
    let time = |name| {
        variables.get(name, "a duration, as in `100us`, or `off`", |value| {
            keyword(value, &[("off", 0)]).or_else(|| values::duration(value).ok())
        })
    };
    let calls = variables.get(c"PROBE_SPAM_CALLS", "a whole number of calls, from 0", |value| value.parse().ok());
    let spam = SpamRule {
        calls: calls.unwrap_or(SpamRule::DEFAULT.calls),
        total: time(c"PROBE_SPAM_TIME").unwrap_or(SpamRule::DEFAULT.total),
        mean: time(c"PROBE_SPAM_MEAN").unwrap_or(SpamRule::DEFAULT.mean),
    };
    (wanted.unwrap_or(Wanted::NONE), spam)
}

struct Variables<'a>(&'a Arena);

impl Variables<'_> {
    /// The trimmed value. For a variable that is unset or empty, `probe-c` may supply one.
    #[inline(never)]
    fn bytes(&self, name: &CStr) -> Option<&'static [u8]> {
        let keep = |value: &[u8]| {
            let trimmed = str::from_utf8(value).map_or(value.trim_ascii(), |text| trim(text).as_bytes());
            (!trimmed.is_empty()).then(|| self.0.bytes(trimmed))?
        };
        sys::with_variable(name, keep).flatten().or_else(|| with_supplied(name, keep))
    }

    fn get<T>(&self, name: &CStr, accepted: &str, parse: impl FnOnce(&'static str) -> Option<T>) -> Option<T> {
        let value = self.bytes(name)?;
        let parsed = str::from_utf8(value).ok().and_then(parse);
        if parsed.is_none() {
            refuse(name, value, accepted);
        }
        parsed
    }

    fn doubt(&self, name: &CStr, find: impl FnOnce(&'static [u8]) -> Option<Doubt<'static>>) {
        if let Some(value) = self.bytes(name)
            && let Some(doubt) = find(value)
        {
            warn(format_args!("{}={} {doubt}", Lossy(name.to_bytes()), Quoted(value)));
        }
    }
}

#[inline(never)]
fn refuse(name: &CStr, value: &[u8], accepted: &str) {
    warn(format_args!("ignoring {}={}: it takes {accepted}", Lossy(name.to_bytes()), Quoted(value)));
}

#[inline(never)]
fn keyword<T: Copy>(value: &str, words: &[(&str, T)]) -> Option<T> {
    words.iter().find(|(word, _)| word.eq_ignore_ascii_case(value)).map(|&(_, meaning)| meaning)
}

pub fn parse_level(value: &str) -> Option<Level> {
    keyword(value, &[("all", Level::UpTo(u8::MAX)), ("off", Level::Off)])
        .or_else(|| value.parse().ok().map(Level::from_number))
}

fn parse_globs(value: &str) -> Option<&str> {
    let mut globs = Filter::new(value).globs().peekable();
    (globs.peek().is_some() && globs.all(|(glob, _)| !glob.is_empty())).then_some(value)
}
