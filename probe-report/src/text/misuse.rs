//! The notes on misused calls: whose they were, which rows are in doubt, and what to do in the program's language.

use std::sync::Arc;

use probe_format::{Kind, Language, Probe};

use super::heading::some_of;
use super::labels::Labels;
use super::short_labels;
use super::units::counted;
use crate::profile::{Cause, Misuse, Profile};

const MOST_NOTES: usize = 5;

/// Gives advice on the misuses of one profile.
pub struct Remedies {
    /// For a probe whose file does not tell.
    usual: Language,
    has_cpp: bool,
}

impl Remedies {
    /// Finds out what the program is written in.
    pub fn new(profile: &Profile) -> Self {
        Self { usual: profile.language(), has_cpp: profile.is_partly_in(Some(Language::Cpp)) }
    }

    /// That of the misused region.
    pub fn language(&self, misuse: &Misuse) -> Language {
        match misuse.probe.as_ref().or(misuse.noticed_in.first()) {
            None => self.usual,
            Some(probe) if probe.file.ends_with(".h") => {
                if self.has_cpp {
                    Language::Cpp
                } else {
                    Language::C
                }
            }
            Some(probe) => Language::of_file(&probe.file).unwrap_or(self.usual),
        }
    }

    /// What to change in the program.
    pub fn advice(&self, misuse: &Misuse) -> &'static str {
        let is_interval = misuse.probe.as_ref().is_some_and(|probe| probe.kind == Kind::Event);
        let has_guard = misuse.probe.as_ref().is_none_or(|probe| matches!(probe.kind, Kind::Scope | Kind::Event));
        let in_poll = misuse.noticed_in.iter().any(|probe| probe.kind == Kind::Future);
        match (self.language(misuse), misuse.cause) {
            (Language::Rust, _) if !has_guard => {
                "A marked function must return: no `longjmp` or switch of fibers may leave it."
            }
            (Language::Rust, _) if is_interval => {
                "End nested intervals in the reverse order of their beginnings, and before any `.await`; or begin this \
                 one with `begin_detached`."
            }
            (Language::Rust, Cause::EndedElsewhere) => "Drop a guard before its fiber can move to another thread.",
            (Language::Rust, Cause::EndedInCallee) => {
                "Drop a guard in the function that made it, and do not pass it on."
            }
            (Language::Rust, _) if in_poll => "Hold no guard across an `.await`: use `probe::future!` there.",
            (Language::Rust, _) => {
                "Drop guards in the reverse order of their making, and leak none. Across an `.await`, use `probe::future!`."
            }
            (Language::Fortran, Cause::EndedElsewhere) => {
                "Call `probe_exit` on the thread that called `probe_enter`; under OpenMP, make the token `private`."
            }
            (_, Cause::EndedElsewhere) => "End a call on the thread that began it, and share no token between threads.",
            (Language::Fortran, Cause::EndedInCallee) => {
                "Call `probe_exit` in the procedure that called `probe_enter`."
            }
            (_, Cause::EndedInCallee) => "End a call in the function that began it.",
            (Language::Fortran, _) => {
                "Call `probe_exit`, innermost region first, before each `return`, `exit` or `cycle` that leaves it."
            }
            (Language::C, _) => {
                "Call `PROBE_END` or `probe_exit`, innermost region first, on every way out. A `longjmp` also skips the end \
                 of `PROBE_FUNCTION` and `PROBE_SCOPE`: use `PROBE_BEGIN` there, and `PROBE_END` before the jump."
            }
            (Language::Cpp, _) => {
                "Use `PROBE_SCOPE` or `probe::Scope`, which also end at a `return` or an exception, and end it before any \
                 `longjmp` or `co_await`."
            }
        }
    }
}

pub fn notes(profile: &Profile) -> Vec<String> {
    let all = profile.processes.iter().map(|process| process.shortfalls.misuses).fold(0, u64::saturating_add);
    let named = profile.misuses.iter().filter(|misuse| misuse.cause != Cause::OpenRepeatedly);
    let unnamed = named.map(|misuse| misuse.calls).fold(all, u64::saturating_sub);
    if unnamed == 0 && profile.misuses.is_empty() {
        return Vec::new();
    }
    let (labels, remedies) = (short_labels(profile), Remedies::new(profile));
    let (shown, rest) = profile.misuses.split_at(profile.misuses.len().min(MOST_NOTES));
    let note = |misuse| format!("{} {}{}", finding(misuse, &labels), doubts(misuse, &labels), remedies.advice(misuse));
    let mut notes: Vec<_> = shown.iter().map(note).collect();
    if !rest.is_empty() {
        let probes: Vec<_> = rest.iter().filter_map(|misuse| misuse.probe.clone()).collect();
        let more = counted(rest.len(), "more misuse", "more misuses");
        let whose = quoted(&probes, &labels).map_or_else(String::new, |names| format!(", of {names}"));
        notes.push(format!("`probe report --json` has {more}{whose}."));
    }
    if unnamed > 0 {
        let what = remedies.usual.open_call();
        let guards = counted(unnamed, &format!("{what} was"), &format!("{what}s were"));
        notes.push(format!("{guards} misused: left open, or ended out of order. The run file does not say whose."));
    }
    notes
}

fn quoted(probes: &[Arc<Probe>], labels: &Labels) -> Option<String> {
    let names: Vec<_> = probes.iter().map(|probe| format!("`{}`", labels.of(probe))).collect();
    (!names.is_empty()).then(|| some_of(names.iter().map(String::as_str).collect()))
}

fn finding(misuse: &Misuse, labels: &Labels) -> String {
    let region = misuse.probe.as_ref().map_or("a region".to_owned(), |probe| match (&*probe.file, probe.line) {
        ("", _) => format!("`{}`", labels.of(probe)),
        (file, 0) => format!("`{}` ({file})", labels.of(probe)),
        (file, line) => format!("`{}` ({file}:{line})", labels.of(probe)),
    });
    let other = quoted(&misuse.noticed_in, labels);
    let what = match misuse.cause {
        Cause::OutlivedCaller => format!("still open when {} ended", other.as_deref().unwrap_or("the caller")),
        Cause::OutlivedThread => "still open when the thread ended".to_owned(),
        Cause::EndedInCallee => {
            format!("ended inside {}, and timed to the end of that", other.as_deref().unwrap_or("a callee"))
        }
        Cause::EndedElsewhere => {
            format!("ended on another thread{}", other.map_or_else(String::new, |other| format!(", inside {other}")))
        }
        Cause::OpenRepeatedly => {
            let calls = counted(misuse.calls, "call", "calls");
            return format!("{region} has {calls} open, one inside another. Unless it is recursive, it was misused.");
        }
    };
    format!("{region} was misused: {} {what}.", counted(misuse.calls, "call was", "calls were"))
}

fn doubts(misuse: &Misuse, labels: &Labels) -> String {
    let Some(own) = quoted(misuse.probe.as_slice(), labels) else {
        return "In doubt: the times of what stayed open on the thread that began it. ".to_owned();
    };
    let callers = quoted(&misuse.callers, labels).map(|callers| format!("; the self time of {callers}"));
    let callees = quoted(&misuse.callees, labels).map(|callees| format!("; whether it really called {callees}"));
    format!("In doubt: the times of {own}{}{}. ", callers.unwrap_or_default(), callees.unwrap_or_default())
}
