//! Runs of the program `hard_cases`, which may end badly, and what is left of them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use probe_format::Image;
use probe_format::layout::header::flag;
use probe_report::Process;
use probe_report::process::{Liveness, State};
use probe_report::trace::{Step, Timeline};
use serde_json::Value;
use tempfile::TempDir;

/// A program that is still there after this has hung.
const DEADLINE: Duration = Duration::from_secs(600);

/// A scenario that has been started in a directory of its own.
pub struct Started {
    /// Its process.
    pub child: Child,
    directory: TempDir,
    streams: [File; 2],
}

/// A scenario that has ended.
pub struct Ended {
    /// Its working directory.
    pub directory: TempDir,
    /// How it ended.
    pub status: ExitStatus,
    /// What it printed.
    pub stdout: String,
    /// Its warnings and its table.
    pub stderr: String,
}

/// Waits for something that is sure to happen.
#[track_caller]
pub fn wait_until(mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(start.elapsed() < DEADLINE, "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The run files in a directory, which may be missing.
pub fn run_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "probe")).collect()
}

impl Started {
    /// Both the arguments and the variables, which read `NAME=value`, are parted by blanks.
    pub fn new(mut program: Command, arguments: &str, variables: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        // Pipes, because a limit on the size of files would cut the output short.
        let [(stdout, to_stdout), (stderr, to_stderr)] = [(); 2].map(|()| io::pipe().unwrap());
        let pairs = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        program.args(arguments.split_whitespace()).envs(pairs).current_dir(&directory);
        let child = program.stdout(to_stdout).stderr(to_stderr).spawn().unwrap();
        Self { child, directory, streams: [stdout, stderr].map(|pipe| File::from(std::os::fd::OwnedFd::from(pipe))) }
    }

    /// A path in its working directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Sends SIGKILL, and waits.
    pub fn kill(mut self) -> Ended {
        self.child.kill().unwrap();
        self.wait()
    }

    /// Waits for it, and for any forks that share its output.
    pub fn wait(self) -> Ended {
        let Self { mut child, directory, streams } = self;
        let readers = streams.map(|stream| std::thread::spawn(|| io::read_to_string(stream).unwrap()));
        let start = Instant::now();
        wait_until(|| readers.iter().all(|reader| reader.is_finished()) || start.elapsed() > DEADLINE / 2);
        if start.elapsed() > DEADLINE / 2 {
            child.kill().unwrap();
            panic!("the program hangs");
        }
        let [stdout, stderr] = readers.map(|reader| reader.join().unwrap());
        Ended { directory, status: child.wait().unwrap(), stdout, stderr }
    }
}

impl Ended {
    /// Checks that it ended with status 0, and that the recorder did not warn.
    #[track_caller]
    pub fn went_well(self) -> Self {
        assert!(self.status.success() && self.warnings().is_empty(), "{}:\n{}", self.status, self.stderr);
        self
    }

    /// The recorder's warnings.
    pub fn warnings(&self) -> Vec<&str> {
        self.stderr.lines().filter(|line| line.starts_with("probe: ")).collect()
    }

    /// The number that the program printed.
    #[track_caller]
    pub fn number(&self) -> u64 {
        self.stdout.trim().parse().unwrap_or_else(|_| panic!("no number: {:?}\n{}", self.stdout, self.stderr))
    }

    /// The calls of a region in each table on stderr.
    pub fn printed_calls(&self, region: &str) -> Vec<u64> {
        let rows = self.stderr.lines().filter(|line| line.ends_with(&format!(" {region}")) && line.contains('%'));
        // The share, and three times with their units, come first.
        rows.map(|row| row.split_whitespace().nth(7).unwrap().replace(',', "").parse().expect(row)).collect()
    }

    /// Its run files.
    pub fn files(&self) -> Vec<PathBuf> {
        run_files(&self.directory.path().join("probe-runs"))
    }

    /// Its only run file.
    #[track_caller]
    pub fn file(&self) -> PathBuf {
        let [file] = <[_; 1]>::try_from(self.files()).expect("there is one run file");
        file
    }

    /// What the `probe` command prints about it on stdout and on stderr.
    #[track_caller]
    pub fn probe(&self, arguments: &str) -> (Vec<u8>, String) {
        let output = crate::probe().args(arguments.split(' ')).current_dir(&self.directory).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "probe {arguments}: {stderr}");
        (output.stdout, stderr)
    }

    /// What `probe` prints with these arguments, with no complaint.
    #[track_caller]
    pub fn text(&self, arguments: &str) -> String {
        let (stdout, stderr) = self.probe(arguments);
        assert_eq!(stderr, "", "probe {arguments}");
        String::from_utf8(stdout).unwrap()
    }

    /// The output of `probe report --json`.
    #[track_caller]
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.text("report --json")).unwrap()
    }
}

/// The ends of the paths of a JSON thread's open calls.
pub fn open_calls(thread: &Value) -> Vec<&str> {
    let open = thread["open"].as_array().unwrap();
    open.iter().map(|call| call["path"].as_str().unwrap().rsplit("::").next().unwrap()).collect()
}

/// A file's trace, checked for slices that nest and for time that never runs backwards on a thread.
pub struct Traced {
    /// The file's statistics.
    pub process: Process,
    /// The events in the file.
    pub events: u64,
    /// Chunks that are damaged, or missing between others.
    pub gaps: u64,
    /// How many calls have their end in the trace, by the thread's name and the end of the region's path.
    pub finished: BTreeMap<(String, String), u64>,
}

impl Traced {
    /// Reads and checks a run file.
    #[track_caller]
    pub fn read(path: &Path) -> Self {
        let mut file = File::open(path).unwrap();
        let image = Image::read(&mut file).unwrap();
        let process = Process::parse(&image, Liveness::certain(State::Killed)).unwrap();
        assert_eq!(process.damage, None);
        let timeline = Timeline::open(file, &image).unwrap();
        let events = timeline.events();
        let (gaps, by_id) = walk(timeline, &process);
        let mut finished = BTreeMap::new();
        for (thread, probe, count) in by_id {
            let path = process.probes.get(&probe).map(|probe| &*probe.path);
            assert!(path.is_some() || process.has(flag::INCOMPLETE), "the trace has a probe without a name");
            let region = path.and_then(|path| path.rsplit("::").next()).unwrap_or_default();
            *finished.entry((thread, region.to_owned())).or_default() += count;
        }
        Self { process, events, gaps, finished }
    }

    /// How many calls of a region have their end in the trace, on the threads whose names start so.
    pub fn calls(&self, threads: &str, region: &str) -> u64 {
        let wanted = self.finished.iter().filter(|((thread, name), _)| thread.starts_with(threads) && name == region);
        wanted.map(|(_, count)| count).sum()
    }
}

#[derive(Default)]
struct Walker {
    name: String,
    now: u64,
    open: Vec<u32>,
    finished: BTreeMap<u32, u64>,
}

fn walk(timeline: Timeline<impl Read + Seek>, process: &Process) -> (u64, Vec<(String, u32, u64)>) {
    let mut threads = BTreeMap::<u32, Walker>::new();
    let gaps = timeline.replay(process.end_tick, |step| {
        let (span, tick) = match step {
            Step::Thread(thread) => {
                threads.entry(thread.number).or_default().name = thread.name.clone();
                return Ok(());
            }
            Step::Begin(span) | Step::Instant(span) => (span, span.begin),
            Step::End(span) => (span, span.end),
            Step::Link(..) | Step::Exchange(..) | Step::Gap(..) | Step::Passed(_) => return Ok(()),
        };
        let thread = threads.get_mut(&span.thread).unwrap();
        assert!(tick >= thread.now.max(process.clock.first.tick), "time runs backwards at {span:?}");
        thread.now = tick;
        match step {
            Step::Begin(_) => thread.open.push(span.probe),
            Step::End(_) => {
                assert_eq!(thread.open.pop(), Some(span.probe));
                *thread.finished.entry(span.probe).or_default() += u64::from(!span.unfinished);
            }
            _ => {}
        }
        Ok::<_, io::Error>(())
    });
    assert!(threads.values().all(|thread| thread.open.is_empty()));
    let counts = threads.values().flat_map(|it| it.finished.iter().map(|(&probe, &n)| (it.name.clone(), probe, n)));
    (gaps.unwrap(), counts.collect())
}
