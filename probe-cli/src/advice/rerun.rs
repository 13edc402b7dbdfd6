//! The command that records a run again, with one setting changed.

use probe_format::layout::header::flag;
use probe_format::metrics;
use probe_report::process::Facts;
use probe_report::text::exact_percent;

use super::Subject;
use crate::shell;

pub struct Rerun<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) facts: &'a Facts,
    pub level: u8,
    pub filter: String,
    pub budget: Option<String>,
    pub throttle: Option<String>,
    /// Whether `probe cargo` is to make a new fit.
    pub fit: bool,
    pub trace: bool,
    pub sample: bool,
}

impl<'a> Rerun<'a> {
    /// The settings of the process that ran longest. The program may have raised its level since it started.
    pub fn of(subject: &'a Subject) -> Option<Self> {
        let facts = &subject.profile.longest_process()?.facts;
        let recorded = subject.subprofile.regions.iter().map(|row| row.probe.level);
        let level = recorded.fold(facts.level.unwrap_or(u8::MAX), u8::max);
        let budget = subject.profile.budget_percent().map(|percent| format!("{percent}%"));
        let throttle = facts.throttle.map(exact_percent);
        let (filter, sample) = (facts.filter.clone(), subject.profile.has(flag::SAMPLES));
        Some(Self { subject, facts, level, filter, budget, throttle, fit: false, trace: false, sample })
    }

    pub fn is_of_cargo(&self) -> bool {
        !self.facts.cargo.is_empty()
    }

    pub fn categories(&self) -> &str {
        &self.facts.categories
    }

    pub fn command(&self) -> String {
        let level = (self.level < u8::MAX).then(|| self.level.to_string());
        let filter = Some(self.filter.clone()).filter(|filter| !filter.is_empty());
        let out = self.subject.run.directory().and(self.subject.run.path_word());
        let profile = self.subject.profile;
        let was_off = profile.usage().is_some() && !profile.has(flag::CPU_TIME | flag::CPU_CLOCK_REFUSED);
        let events = metrics::counted(profile.flags()).map(|(_, event)| event.figure.key);
        let metrics = Vec::from_iter(was_off.then_some("none").into_iter().chain(events)).join(",");
        let options = [
            ("--level", level),
            ("--filter", filter),
            ("--budget", self.budget.clone()),
            ("--throttle", self.throttle.clone()),
            ("--metrics", Some(metrics).filter(|list| !list.is_empty())),
            ("--out", out),
        ];
        let mut words = vec!["probe".to_owned(), if self.is_of_cargo() { "cargo" } else { "run" }.to_owned()];
        words.extend(self.fit.then(|| "--fit".to_owned()));
        words.extend(profile.has(flag::MPI).then(|| "--mpi".to_owned()));
        words.extend(profile.has(flag::FIAT).then(|| "--drhook".to_owned()));
        words.extend(self.trace.then(|| "--trace".to_owned()));
        words.extend((self.sample && !self.fit).then(|| "--sample".to_owned()));
        words.extend(options.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])).flatten());
        words.extend((!self.is_of_cargo()).then(|| "--".to_owned()));
        match self.subject.typed {
            _ if self.is_of_cargo() => words.extend(shlex::split(&self.facts.cargo).unwrap_or_default()),
            Some(typed) => words.extend_from_slice(typed),
            None => words.extend(self.launcher().into_iter().flatten().chain(self.facts.command.iter().cloned())),
        }
        let drhook = if profile.has(flag::DRHOOK) && !profile.has(flag::FIAT) { "DR_HOOK=1 " } else { "" };
        match self.categories() {
            "" => format!("{drhook}{}", shell::line(words)),
            categories => format!("{drhook}PROBE_CATEGORIES={} {}", shell::quote(categories), shell::line(words)),
        }
    }

    /// A file tells the launcher's kind and the number of ranks, but none of its other options.
    fn launcher(&self) -> Option<[String; 3]> {
        let ranks = &self.subject.profile.ranks;
        let count = Some(ranks.size.map_or(ranks.present.count(), u64::from)).filter(|&count| count > 1)?;
        let program = if self.facts.launch.starts_with("slurm") { "srun" } else { "mpirun" };
        Some([program.to_owned(), "-n".to_owned(), count.to_string()])
    }
}
