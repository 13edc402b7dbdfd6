//! The flags that `probe run` and `probe cargo` share, and the variables that they become.

use std::path::PathBuf;

use probe_format::values::{self, Doubt};

use crate::environment::{inherited, trimmed};
use crate::runs;
use crate::terminal::warn;

#[derive(clap::Args, Clone)]
pub struct RecordArgs {
    /// Record probes up to this level: a number, `all` or `off` [default: PROBE_LEVEL or SCOREPLVL, else all]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = level)]
    level: Option<String>,
    /// Record every call too, for a timeline
    #[arg(long)]
    pub(super) trace: bool,
    /// Record every MPI call too, with no rebuild: who waits for whom, and how much is sent
    #[arg(long)]
    pub(super) mpi: bool,
    /// Record the regions of a program that was built with the real DrHook, with no rebuild
    #[arg(long)]
    pub(super) drhook: bool,
    /// Record only the paths that these globs let in, as in 'heat::*,-*::len'
    #[arg(long, value_name = "GLOBS", allow_hyphen_values = true, value_parser = crate::selection::globs)]
    filter: Vec<String>,
    /// Time only a sample of the calls of regions too short for this overhead, as in 2%
    #[arg(long, value_name = "P", value_parser = budget)]
    budget: Option<String>,
    /// Switch off the regions too short to afford, until probes cost about this share, as in 5%; or `off`
    #[arg(long, value_name = "P", value_parser = throttle)]
    throttle: Option<String>,
    /// What to measure beside calls and times: `cpu`, `none`, or events to add, of page-faults, context-switches,
    /// instructions, cycles, cache-misses and branch-misses [default: PROBE_METRICS, else cpu]
    #[arg(long, value_name = "LIST", value_parser = metrics)]
    metrics: Option<String>,
    /// Sample where the CPU time goes inside regions; with an interval, as in --sample=500us; or --sample=off
    #[arg(long, value_name = "INTERVAL", num_args = 0..=1, require_equals = true, default_missing_value = "on", value_parser = sample)]
    pub(super) sample: Option<String>,
    /// Run the command this many times as one run, so that `probe diff` can tell a change from noise
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = repeats)]
    pub(super) repeat: Option<u32>,
    /// The directory for run files [default: PROBE_OUT, else probe-runs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl RecordArgs {
    /// With this throttle, unless the user has chosen one or a budget.
    pub fn with_default_throttle(&self, throttle: Option<String>) -> Self {
        let has_chosen = self.budget.is_some() || inherited("PROBE_BUDGET").or(inherited("PROBE_THROTTLE")).is_some();
        Self { throttle: self.throttle.clone().or(throttle.filter(|_| !has_chosen)), ..self.clone() }
    }

    /// With samples, unless the user has chosen otherwise.
    pub fn with_samples(self) -> Self {
        Self { sample: self.sample.or_else(|| inherited("PROBE_SAMPLE").is_none().then(|| "on".to_owned())), ..self }
    }

    pub fn asks_for_samples(&self) -> bool {
        self.sample.is_some()
    }

    /// For a run without files: what a program needs in order to write one.
    pub(super) fn who_writes(&self) -> &'static str {
        if self.mpi {
            "a rank records if it calls MPI_Init in a shared library, since a static MPI cannot be intercepted, and if \
             it is marked or probe-c is installed"
        } else if self.drhook {
            "a program writes one if it calls the DrHook of a shared fiat, and DR_HOOK is not off"
        } else {
            "a program writes one if it reaches a probe, and its level is not off. Rust needs `probe cargo` or \
             `#[probe::region]`; C, C++ and Fortran need probe-c, or --mpi; DrHook's regions need DR_HOOK=1, or --drhook"
        }
    }

    /// The variable for `--metrics`.
    pub fn metrics(&self) -> Option<(&'static str, &str)> {
        Some(("PROBE_METRICS", self.metrics.as_deref()?))
    }

    /// The variables that say which probes record.
    pub fn selection(&self) -> impl Iterator<Item = (&'static str, String)> {
        let all = inherited("PROBE_LEVEL").or_else(|| inherited("SCOREPLVL")).is_none().then(|| "all".to_owned());
        let level = self.level.clone().or(all).map(|level| ("PROBE_LEVEL", level));
        level.into_iter().chain((!self.filter.is_empty()).then(|| ("PROBE_FILTER", self.filter.join(","))))
    }

    /// The directory for run files.
    pub(super) fn directory(&self) -> PathBuf {
        let flag = self.out.as_ref().and_then(trimmed).map(|path| ("--out", path));
        let Some((source, path)) = flag.or_else(|| Some(("PROBE_OUT", inherited("PROBE_OUT")?))) else {
            return runs::DEFAULT_DIRECTORY.into();
        };
        if let Some(doubt) = Doubt::of_directory(path.as_encoded_bytes()) {
            warn(format_args!("{source}={path:?} {doubt}"));
        }
        path.into()
    }

    /// The budget, the throttle and the trace limit for the command. A doubtful one gets its warning here and is
    /// passed on with its unit, so that the command's processes do not each warn again.
    pub(super) fn amounts(&self) -> Vec<(&'static str, String)> {
        let text = |variable| Some((variable, inherited(variable)?.into_string().ok()?));
        let with_unit =
            |(source, text): (&str, String), doubt_of: fn(&str) -> Option<Doubt>, unit| match doubt_of(&text) {
                Some(doubt) => {
                    warn(format_args!("{source}={text:?} {doubt}"));
                    text + unit
                }
                None => text,
            };
        let shares = [("--budget", &self.budget, "PROBE_BUDGET"), ("--throttle", &self.throttle, "PROBE_THROTTLE")];
        let shares = shares.into_iter().filter_map(|(flag, value, variable)| {
            let given = value.clone().map(|value| (flag, value)).or_else(|| text(variable))?;
            Some((variable, with_unit(given, |text| Doubt::of_budget(text), "%")))
        });
        let limit =
            text("PROBE_TRACE_LIMIT").map(|given| (given.0, with_unit(given, |text| Doubt::of_trace_limit(text), "B")));
        shares.chain(limit).collect()
    }
}

pub fn level(text: &str) -> Result<String, &'static str> {
    let level = text.trim().to_ascii_lowercase();
    let accepted = level == "all" || level == "off" || level.parse::<i128>().is_ok();
    if accepted { Ok(level) } else { Err("expected a whole number, `all` or `off`") }
}

fn budget(text: &str) -> Result<String, &'static str> {
    values::budget(text).map(|_| text.trim().to_owned()).ok_or("expected a percentage above 0 and up to 100, as in 2%")
}

pub fn throttle(text: &str) -> Result<String, String> {
    values::throttle(text).map(|_| text.trim().to_owned()).ok_or_else(|| format!("expected {}", values::THROTTLES))
}

fn metrics(text: &str) -> Result<String, String> {
    values::metrics(text, &mut |_| {}).map(|_| text.to_owned()).ok_or_else(|| format!("expected {}", values::METRICS))
}

fn sample(text: &str) -> Result<String, String> {
    values::sample_interval(text)
        .map(|_| text.to_owned())
        .ok_or_else(|| format!("expected {}", values::SAMPLE_INTERVALS))
}

fn repeats(text: &str) -> Result<u32, &'static str> {
    text.trim().parse().ok().filter(|&repeats| repeats > 0).ok_or("expected a whole number above 0, as in 5")
}
