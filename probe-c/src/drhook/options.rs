//! The `DR_HOOK*` variables. A bad value gets one line on stderr, and then counts as unset.

use std::ffi::{CStr, c_int};

use probe::host;

use super::profile::{Pattern, Request};
use super::traps::Traps;
use super::{signals, supplied};
use crate::text::{Shown, with_variable};

/// Without their `DR_HOOK_`. The last two switch off a check that we never make.
const KNOWN: [&str; 20] = [
    "OPT",
    "PROFILE",
    "PROFILE_PROC",
    "SILENT",
    "STRICT_REGIONS",
    "NVTX",
    "NVTX_SPAM_CALL_COUNT",
    "NVTX_SPAM_WT",
    "ROCTX",
    "ROCTX_SPAM_CALL_COUNT",
    "ROCTX_SPAM_WT",
    "INIT_SIGNALS",
    "IGNORE_SIGNALS",
    "CATCH_SIGNALS",
    "TRAPFPE",
    "TRAPFPE_INVALID",
    "TRAPFPE_DIVBYZERO",
    "TRAPFPE_OVERFLOW",
    "ASSERT_MPI_INITIALIZED",
    "NOT_MPI",
];
/// The last that is given counts. DrHook itself has no counters unless it is built with PAPI, and then writes the same.
const PROFILE_WORDS: [&str; 5] = ["prof", "wallprof", "cycles", "counters", "cpuprof"];
/// These ask for what is always done.
const IDLE_WORDS: [&str; 9] = ["calls", "count", "wall", "walltime", "cpu", "cputime", "time", "times", "none"];

pub struct Options {
    /// A forked child must not write over its parent's profile.
    pub pid: u32,
    pub strict: bool,
    pub profile: Option<Request>,
    /// Those that get a handler.
    pub signals: Vec<c_int>,
    pub traps: Traps,
}

/// `None` if it is unset or blank. This does not allocate.
pub fn switch(name: &CStr) -> Option<bool> {
    with_variable(name, |value| {
        !["0", "false", "off", "no"].iter().any(|off| value.eq_ignore_ascii_case(off.as_bytes()))
    })
}

pub fn is_on(name: &CStr) -> bool {
    switch(name) == Some(true)
}

pub fn number<T: std::str::FromStr>(value: &[u8]) -> Option<T> {
    str::from_utf8(value).ok()?.parse().ok()
}

fn get<T>(name: &CStr, accepted: &str, parse: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    with_variable(name, |value| {
        let parsed = parse(value);
        if parsed.is_none() {
            host::warn(format_args!("ignoring {}=\"{}\": it takes {accepted}", Shown(name.to_bytes()), Shown(value)));
        }
        parsed
    })?
}

fn words(value: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    value.split(|byte| b", \t/".contains(byte)).filter(|word| !word.is_empty())
}

fn is_among(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
}

fn signal_list(name: &CStr) -> Vec<c_int> {
    let parse = |value: &[u8]| {
        let all = 1..=signals::LAST;
        let listed = words(value).map(|word| number(word).filter(|signal| *signal == -1 || all.contains(signal)));
        listed.collect::<Option<Vec<_>>>().map(|listed| if listed.contains(&-1) { all.collect() } else { listed })
    };
    get(name, "signal numbers, as in `8,15`, or -1 for all", parse).unwrap_or_default()
}

fn handled_signals() -> Vec<c_int> {
    let mut handled = [&signals::FATAL[..], &signal_list(c"DR_HOOK_CATCH_SIGNALS")].concat();
    let ignored = signal_list(c"DR_HOOK_IGNORE_SIGNALS");
    handled.retain(|signal| !ignored.contains(signal) && switch(c"DR_HOOK_INIT_SIGNALS") != Some(false));
    handled
}

fn profile_request() -> Option<Request> {
    let is_of_cpu = with_variable(c"DR_HOOK_OPT", |value| {
        words(value).rfind(|word| is_among(word, &PROFILE_WORDS)).map(|word| is_among(word, &["cpuprof"]))
    })??;
    Some(Request {
        is_of_cpu,
        pattern: get(c"DR_HOOK_PROFILE", "a file name with at most one `%d` or `%04d`", Pattern::parse)
            .unwrap_or_default(),
        only: get(c"DR_HOOK_PROFILE_PROC", "a rank plus one, or -1 for all", number::<i64>).filter(|&only| only != -1),
    })
}

/// What is asked for, and not there.
fn lacking() -> Vec<String> {
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.as_encoded_bytes();
        let is_unknown = !is_among(name.strip_prefix(b"DR_HOOK_")?, &KNOWN);
        (is_unknown && !value.as_encoded_bytes().trim_ascii().is_empty()).then(|| Shown(name).to_string())
    });
    let mut lacking: Vec<_> = variables.collect();
    lacking.sort();
    with_variable(c"DR_HOOK_OPT", |value| {
        let unknown = words(value).filter(|word| !is_among(word, &PROFILE_WORDS) && !is_among(word, &IDLE_WORDS));
        lacking.extend(unknown.map(|word| format!("DR_HOOK_OPT={}", Shown(word))));
        lacking.extend(words(value).any(|word| is_among(word, &["counters"])).then(|| "PAPI's counters".to_owned()));
    });
    lacking
}

impl Options {
    /// `None` if DrHook is off.
    pub fn read() -> Option<Self> {
        let notices = !is_on(c"DR_HOOK_SILENT");
        if !is_on(c"DR_HOOK") {
            if notices && switch(c"DR_HOOK").is_none() && host::is_recording() {
                host::warn(format_args!("DrHook's regions are left out; set DR_HOOK=1 to record them"));
            }
            return None;
        }
        let lacking = lacking();
        if notices && !lacking.is_empty() {
            host::warn(format_args!("ignoring what this DrHook does not have: {}", lacking.join(", ")));
        }
        for name in supplied::SPAM_CALLS {
            get(name, "a number of calls", number::<u64>);
        }
        for name in supplied::SPAM_TIME {
            get(name, "seconds, as in `0.0001`", supplied::nanoseconds);
        }
        let signals = handled_signals();
        let trapping = signals.contains(&libc::SIGFPE) && switch(c"DR_HOOK_TRAPFPE") != Some(false);
        let trap = |name| trapping && switch(name) != Some(false);
        Some(Self {
            pid: std::process::id(),
            strict: [c"DR_HOOK_STRICT_REGIONS", c"DR_HOOK_NVTX", c"DR_HOOK_ROCTX"].into_iter().any(is_on),
            profile: profile_request(),
            signals,
            traps: Traps {
                invalid: trap(c"DR_HOOK_TRAPFPE_INVALID"),
                division_by_zero: trap(c"DR_HOOK_TRAPFPE_DIVBYZERO"),
                overflow: trap(c"DR_HOOK_TRAPFPE_OVERFLOW"),
                notices,
            },
        })
    }
}
