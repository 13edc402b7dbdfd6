//! From `RUN` on the command line to its files, and from those to processes. Only one file is open at a time.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use probe_format::layout::EXTENSION;
use probe_format::{Error, Image};
use probe_report::process::{Facts, Identity, State};
use probe_report::profile::{Merger, Split};
use probe_report::{Process, Profile};

use crate::liveness;
use crate::terminal::warn;

/// Where run files go, and are looked for, unless the user says otherwise.
pub const DEFAULT_DIRECTORY: &str = "probe-runs";
const HOW_TO_RECORD: &str = "record a run with `probe run -- COMMAND`";
const MOST_NAMES_IN_AN_ERROR: usize = 10;

/// The arguments that choose a run.
#[derive(Clone, clap::Args)]
pub struct RunArgs {
    /// A run file, or a directory, which stands for the newest run in it
    #[arg(value_name = "RUN", default_value = DEFAULT_DIRECTORY)]
    path: PathBuf,
    /// Take the run of this name from the directory, not the newest
    #[arg(long = "run", value_name = "NAME")]
    name: Option<String>,
}

impl RunArgs {
    /// A run file, or the newest run of a directory unless one is named.
    pub fn new(path: PathBuf, name: Option<String>) -> Self {
        Self { path, name }
    }

    /// The same run by its name, since it need not stay the newest in its directory.
    pub fn naming(&self, profile: &Profile) -> Self {
        let own = self.directory().and(profile.processes.first()).map(|process| process.facts.run.clone());
        Self::new(self.path.clone(), own.or_else(|| self.name.clone()))
    }

    /// The run that was asked for, if not the newest.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref().map(str::trim)
    }

    /// The directory that was named, unless it was a file.
    pub fn directory(&self) -> Option<&Path> {
        self.path.is_dir().then_some(&self.path)
    }

    /// The arguments that choose this run again, for a command to copy.
    pub fn words(&self) -> Vec<String> {
        let name = self.name.iter().flat_map(|name| crate::shell::option("--run", name));
        self.path_word().into_iter().chain(name).collect()
    }

    /// The path as an argument, unless it is the default.
    pub fn path_word(&self) -> Option<String> {
        let shown = self.path.to_string_lossy();
        let word = if shown.starts_with('-') { format!("./{shown}") } else { shown.into_owned() };
        (word != DEFAULT_DIRECTORY).then_some(word)
    }

    /// The files of the chosen run, by rank and then by start. There is at least one.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let place = self.path.display();
        let paths = match fs::metadata(&self.path) {
            Ok(found) if found.is_dir() => files_in(&self.path)?,
            Ok(_) if self.name.is_none() => return Ok(vec![self.path.clone()]),
            Ok(_) => vec![self.path.clone()],
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("{place}: no such file or directory; {HOW_TO_RECORD}, or name a run file or its directory")
            }
            Err(error) => bail!("{place}: {error}"),
        };
        ensure!(!paths.is_empty(), "{place}: the directory has no run files (*.{EXTENSION}); {HOW_TO_RECORD}");
        let mut runs = group(&paths)?;
        let index = match self.name() {
            None => 0,
            Some(name) => runs
                .iter()
                .position(|run| run.name == name)
                .with_context(|| format!("{place}: no run is named `{name}`; it has {}", names(&runs)))?,
        };
        Ok(runs.swap_remove(index).files)
    }
}

fn names(runs: &[Run]) -> String {
    let newest: Vec<_> = runs.iter().take(MOST_NAMES_IN_AN_ERROR).map(|run| format!("`{}`", run.name)).collect();
    match runs.len() - newest.len() {
        0 => newest.join(", "),
        older => format!("{} and {older} older", newest.join(", ")),
    }
}

/// The run files directly in a directory, by name.
pub fn files_in(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.with_context(|| directory.display().to_string())?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
    paths.sort();
    Ok(paths)
}

/// The run files in a directory that are not `known` yet, and from now on are. What cannot be read is left for the
/// next call.
pub fn newcomers(directory: Option<&Path>, known: &mut HashSet<PathBuf>) -> Vec<(PathBuf, Facts)> {
    let paths = directory.and_then(|directory| files_in(directory).ok()).unwrap_or_default();
    let mut found = Vec::new();
    for path in paths {
        if !known.contains(&path)
            && let Ok(identity) = identify(&path)
        {
            known.insert(path.clone());
            found.push((path, identity.facts));
        }
    }
    found
}

/// The files whose processes share a `PROBE_RUN`.
pub struct Run {
    pub name: String,
    /// By rank, and then by start.
    pub files: Vec<PathBuf>,
    latest_start_ns: u64,
}

/// Sorts files into runs, the newest first. Unreadable ones are named on stderr, or are the error if all are.
pub fn group(paths: &[PathBuf]) -> Result<Vec<Run>> {
    let mut members: BTreeMap<String, Vec<_>> = BTreeMap::new();
    let (mut failures, mut recordings, mut copy) = (Vec::new(), HashMap::new(), None);
    for path in paths {
        match identify(path) {
            Ok(Identity { facts, clock, .. }) => {
                let recording = (facts.host, facts.pid, facts.rank, clock.first.unix_ns, clock.first.tick);
                copy = copy.or(recordings.insert(recording, path).map(|earlier| (earlier, path)));
                members.entry(facts.run).or_default().push((facts.rank, clock.first.unix_ns, path));
            }
            Err(error) => failures.push(error.context(path.display().to_string())),
        }
    }
    tell_of(failures, paths.len())?;
    if let Some((first, second)) = copy {
        warn(format_args!("{} and {} are copies of one recording, and each counts", first.display(), second.display()));
    }
    let runs = members.into_iter().map(|(name, mut members)| {
        members.sort();
        let latest_start_ns = members.iter().map(|&(_, start, _)| start).max().unwrap_or(0);
        Run { name, files: members.into_iter().map(|(.., path)| path.clone()).collect(), latest_start_ns }
    });
    let mut runs: Vec<_> = runs.collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.latest_start_ns));
    Ok(runs)
}

/// Whose a file is, with no word on stderr and no look at its figures.
pub fn identify(path: &Path) -> Result<Identity> {
    Ok(Identity::read(&mut open(path)?)?)
}

/// One process of a run, with its file still open.
pub struct Loaded {
    pub path: PathBuf,
    pub file: File,
    pub image: Image,
    pub process: Process,
}

impl Loaded {
    /// Frees the image, which is as large as the process.
    pub fn into_process(self) -> Process {
        self.process
    }
}

/// Reads each file in turn. A damaged one is named on stderr; it is an error only if none can be read.
pub fn each(paths: &[PathBuf], mut visit: impl FnMut(Loaded) -> Result<()>) -> Result<()> {
    let mut failures = Vec::new();
    for path in paths {
        match load(path) {
            Ok(loaded) => {
                if let Some(damage) = loaded.process.damage {
                    warn(format_args!("{}: {}; using what is whole", path.display(), Error::Damaged(damage)));
                }
                visit(loaded)?;
            }
            Err(error) => failures.push(error.context(path.display().to_string())),
        }
    }
    tell_of(failures, paths.len())
}

/// The merged profile of these files.
pub fn profile(paths: &[PathBuf], split: Split) -> Result<Profile> {
    let mut merger = Merger::new(split);
    each(paths, |loaded| {
        merger.consume(loaded.into_process());
        Ok(())
    })?;
    Ok(merger.finish())
}

/// Reads one file, with no word on stderr.
pub fn load(path: &Path) -> Result<Loaded> {
    let mut file = open(path)?;
    let mut read = || -> Result<_> {
        let mut image = Image::read(&mut file)?;
        Ok((liveness::parse(&mut image, &file)?, image))
    };
    let mut copy = read()?;
    // It may have exited in good order between the copy and the look at its lock.
    if matches!(copy.0.liveness.state, State::Killed | State::Unknown) {
        drop(copy);
        copy = read()?;
    }
    let (process, image) = copy;
    Ok(Loaded { path: path.to_owned(), file, image, process })
}

fn open(path: &Path) -> Result<File> {
    // Before opening, because that would wait for a FIFO's writer.
    ensure!(fs::metadata(path)?.is_file(), "not a regular file; a run cannot be read from a pipe or a device");
    Ok(File::open(path)?)
}

fn tell_of(mut failures: Vec<anyhow::Error>, tried: usize) -> Result<()> {
    let fatal = match tried {
        _ if failures.len() < tried => None,
        1 => failures.pop(),
        _ => Some(anyhow!("none of the {tried} run files can be read")),
    };
    for failure in failures {
        warn(format_args!("{failure:#}{}", if fatal.is_none() { " (left out)" } else { "" }));
    }
    fatal.map_or(Ok(()), Err)
}
