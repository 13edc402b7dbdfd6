//! Whether time and memory keep in step with a program's size: `scale PATH_OF_THE_PROBE_COMMAND`.
//!
//! Each case runs at a size and at ten times that, as a process of its own that prints the table at exit.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::FromRawFd;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Barrier;
use std::time::Duration;
use std::{env, mem, ptr, thread};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Case {
    name: &'static str,
    sizes: &'static [usize],
    variables: &'static [(&'static str, &'static str)],
    /// Returns the CPU seconds that the case is about, if those are not the whole process's.
    run: fn(usize) -> Option<f64>,
}

const RING: &[(&str, &str)] = &[("PROBE_MODE", "ring"), ("PROBE_TRACE_LIMIT", "4M")];
const CASES: [Case; 5] = [
    Case { name: "interpreters at once", sizes: &[1, 10], variables: &[], run: interpreters_at_once },
    Case { name: "threads that each meet 2,000 regions at once", sizes: &[26, 256], variables: &[], run: crowd },
    Case { name: "interpreters in turn", sizes: &[10, 100], variables: &[], run: interpreters_in_turn },
    Case { name: "a new thread, after so many regions", sizes: &[200, 2000, 20_000], variables: &[], run: requests },
    Case { name: "a flush of a ring, after so many events", sizes: &[200_000, 2_000_000], variables: RING, run: ring },
];
const RUNS: usize = 5;

fn main() -> Result<()> {
    let command = match &env::args().collect::<Vec<_>>()[1..] {
        [flag, case, size] if flag == "--child" => {
            (CASES[case.parse::<usize>()?].run)(size.parse()?).inspect(|seconds| print!("{seconds}"));
            return Ok(());
        }
        [command] => command.clone(),
        _ => return Err("usage: scale PATH_OF_THE_PROBE_COMMAND".into()),
    };
    println!("| case | size | CPU time, over the first size's | peak MB |\n|---|--:|--:|--:|");
    for (index, case) in CASES.iter().enumerate() {
        print_rows(case.name, case.sizes, |size, directory| measure(&mut child(index, size, directory)?))?;
    }
    let read = |reader: &dyn Fn(&Path) -> Result<[f64; 2]>, size, directory: &Path| {
        measure(&mut child(0, size, directory)?).and_then(|_| reader(directory))
    };
    let report = |directory: &Path| measure(Command::new(&command).arg("report").arg(directory));
    let top = |directory: &Path| measure_on_a_terminal(Command::new(&command).arg("top").arg(directory));
    print_rows("`probe report` on interpreters at once", &[1, 10], |size, directory| read(&report, size, directory))?;
    print_rows("`probe top` on them, for 3 s", &[1, 10], |size, directory| read(&top, size, directory))
}

fn child(case: usize, size: usize, directory: &Path) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["--child", &case.to_string(), &size.to_string()]).env_clear();
    command.env("PROBE_OUT", directory).env("PROBE_REPORT", "table").envs(CASES[case].variables.iter().copied());
    Ok(command)
}

fn print_rows(name: &str, sizes: &[usize], run: impl Fn(usize, &Path) -> Result<[f64; 2]>) -> Result<()> {
    let mut first = None;
    for &size in sizes {
        let mut runs = (0..RUNS).map(|_| run(size, tempfile::tempdir()?.path())).collect::<Result<Vec<_>>>()?;
        runs.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let [seconds, megabytes] = runs[RUNS / 2];
        let name = if first.is_none() { name } else { "" };
        println!("| {name} | {size} | {:.1} | {megabytes:.0} |", seconds / *first.get_or_insert(seconds));
    }
    Ok(())
}

/// The CPU seconds that the process prints, or else those that it takes, and its peak of resident megabytes.
fn measure(command: &mut Command) -> Result<[f64; 2]> {
    let (mut process, mut printed) = (command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?, String::new());
    process.stdout.take().ok_or("there is no pipe")?.read_to_string(&mut printed)?;
    let [seconds, megabytes] = usage_of(&process)?;
    Ok([printed.parse().unwrap_or(seconds), megabytes])
}

fn measure_on_a_terminal(command: &mut Command) -> Result<[f64; 2]> {
    let (mut ours, mut its, size) = (-1, -1, libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 });
    // SAFETY: the call opens both descriptors, and nothing else owns them.
    let [mut ours, its] = unsafe {
        if libc::openpty(&mut ours, &mut its, ptr::null_mut(), ptr::null(), &size) != 0 {
            return Err(io::Error::last_os_error().into());
        }
        [ours, its].map(|descriptor| File::from_raw_fd(descriptor))
    };
    let process = command.env("TERM", "xterm").stdin(its.try_clone()?).stdout(its).spawn()?;
    let mut screen = ours.try_clone()?;
    thread::spawn(move || io::copy(&mut screen, &mut io::sink()));
    thread::sleep(Duration::from_secs(3));
    ours.write_all(b"q\n")?;
    usage_of(&process)
}

fn usage_of(process: &Child) -> Result<[f64; 2]> {
    // SAFETY: zeros are valid for the struct, and the call fills it in.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (-1, mem::zeroed::<libc::rusage>());
        libc::wait4(process.id().try_into()?, &mut status, 0, &mut usage);
        (status, usage)
    };
    if status != 0 {
        return Err(format!("a process failed with status {status}").into());
    }
    Ok([seconds_of(usage), usage.ru_maxrss as f64 * 1024.0 / 1e6])
}

fn seconds_of(usage: libc::rusage) -> f64 {
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

fn cpu_seconds(work: impl FnOnce()) -> f64 {
    // SAFETY: zeros are valid for the struct, and the call fills it in.
    let so_far = || unsafe {
        let mut usage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        seconds_of(usage)
    };
    let before = so_far();
    work();
    so_far() - before
}

fn regions(count: usize) -> Vec<probe::Region> {
    (0..count).map(|number| probe::Region::named(&format!("f{number}")).register()).collect()
}

fn on_a_thread(work: impl FnOnce() + Send) {
    thread::scope(|scope| scope.spawn(work).join().expect("a case does not panic"));
}

fn crowd(threads: usize) -> Option<f64> {
    let (regions, gate) = (regions(2000), Barrier::new(threads));
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                gate.wait();
                regions.iter().for_each(|region| drop(region.enter()));
                gate.wait();
            });
        }
    });
    None
}

/// Sixteen functions that call each other at random, which fills a thread's tree.
fn interpret(kinds: &[probe::Region], seed: usize) {
    fn evaluate(kinds: &[probe::Region], random: &mut u64, depth: u32) {
        *random ^= *random << 13;
        *random ^= *random >> 7;
        *random ^= *random << 17;
        let _call = kinds[*random as usize % kinds.len()].enter();
        let operands = if depth == 0 { 0 } else { 1 + (*random >> 32) % 2 };
        (0..operands).for_each(|_| evaluate(kinds, random, depth - 1));
    }
    let mut random = seed as u64 * 0x9e37_79b9;
    (0..1500).for_each(|_| evaluate(kinds, &mut random, 10));
}

fn interpreters_in_turn(threads: usize) -> Option<f64> {
    let kinds = regions(16);
    (1..=threads).for_each(|seed| on_a_thread(|| interpret(&kinds, seed)));
    None
}

fn interpreters_at_once(threads: usize) -> Option<f64> {
    let (kinds, gate) = (&regions(16), &Barrier::new(threads));
    thread::scope(|scope| {
        (1..=threads).for_each(|seed| drop(scope.spawn(move || (interpret(kinds, seed), gate.wait()))))
    });
    None
}

/// A thread for each request, in a server that has run for long enough to have met all its regions.
fn requests(count: usize) -> Option<f64> {
    let regions = regions(count);
    let serve = |requests| regions.iter().cycle().take(requests).for_each(|one| on_a_thread(|| drop(one.enter())));
    serve(256);
    on_a_thread(|| regions.iter().cycle().take(10 * count).for_each(|region| drop(region.enter())));
    Some(cpu_seconds(|| serve(2000)))
}

#[derive(probe::Event)]
#[event(decode = describe)]
struct Request {
    id: u64,
}

fn describe(request: &Request) -> String {
    format!("request {}", request.id)
}

#[probe::region]
fn work() {}

/// The last twenty flushes of a program that flushes after every 2,000 events.
fn ring(events: usize) -> Option<f64> {
    let flush_after = |round: u64| {
        for id in round * 2000..(round + 1) * 2000 {
            Request { id }.emit();
            (0..10).for_each(|_| work());
        }
        cpu_seconds(probe::flush)
    };
    Some((0..events as u64 / 2000).map(flush_after).collect::<Vec<_>>().iter().rev().take(20).sum())
}
