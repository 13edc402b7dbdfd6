//! `probe run` between a command and whoever signals it: a program, a terminal or a shell.

use std::fs::File;
use std::io::{Lines, Read, Write, pipe};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ChildStdout, ExitStatus};
use std::time::{Duration, Instant};

use nix::libc::{self, c_int};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use probe_tests::descriptors::PseudoTerminal;

use super::*;

const LISTENER: &str = env!("CARGO_BIN_EXE_signals");

/// A command in a process group of its own, whose first line of output is a process id. It does not outlive its test.
struct Job {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    /// The process that printed its id.
    program: Pid,
    _directory: TempDir,
}

impl Job {
    fn start(command: &mut Command) -> Self {
        Self::lead(command.process_group(0))
    }

    /// As the leader of a session with a terminal, which is returned too.
    fn on_terminal(command: &mut Command) -> (Self, File) {
        let pty = PseudoTerminal::open(24, 80);
        // SAFETY: the calls are async-signal-safe, and the request takes no pointer.
        unsafe {
            command
                .stdin(pty.slave)
                .pre_exec(|| Ok(nix::unistd::setsid().map(|_| _ = libc::ioctl(0, libc::TIOCSCTTY, 0))?))
        };
        (Self::lead(command), pty.master)
    }

    fn lead(command: &mut Command) -> Self {
        let directory = tempdir().unwrap();
        // SAFETY: `signal` is async-signal-safe. A test run in the background, or under `nohup`, ignores some signals.
        unsafe {
            command.pre_exec(|| {
                (1..32).for_each(|number| _ = libc::signal(number, libc::SIG_DFL));
                Ok(())
            })
        };
        let mut child = command.current_dir(&directory).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let program = Pid::from_raw(lines.next().unwrap().unwrap().parse().unwrap());
        Self { child, lines, program, _directory: directory }
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    fn send(&self, number: c_int) {
        // SAFETY: the call takes no pointer.
        assert_eq!(unsafe { libc::kill(self.pid().as_raw(), number) }, 0);
    }

    #[track_caller]
    fn hears(&mut self, number: c_int, value: usize) {
        assert_eq!(self.lines.next().unwrap().unwrap(), format!("{number} {value}"));
    }

    /// Lower numbers are delivered first, so anything that was passed on would come before this one.
    #[track_caller]
    fn hears_nothing_more(&mut self) {
        self.send(libc::SIGRTMAX());
        self.hears(libc::SIGRTMAX(), 0);
    }

    fn status(&mut self) -> ExitStatus {
        until("the command has ended", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    fn stderr(&mut self) -> String {
        std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            killpg(self.pid(), Signal::SIGKILL).unwrap();
            self.child.wait().unwrap();
        }
    }
}

fn run(arguments: &[&str]) -> Command {
    let mut command = probe();
    command.arg("run").args(arguments).stderr(Stdio::piped());
    command
}

/// The limit only turns a hang into a failure.
#[track_caller]
fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn is_stopped(pid: Pid) -> bool {
    fs::read_to_string(format!("/proc/{pid}/status")).unwrap().contains("State:\tT")
}

#[test]
fn every_signal_is_passed_on_once_and_with_its_value() {
    let mut job = Job::start(&mut run(&[LISTENER]));
    let numbers = (1..32).chain(libc::SIGRTMIN()..=libc::SIGRTMAX());
    for number in numbers.filter(|number| ![libc::SIGKILL, libc::SIGSTOP, libc::SIGTERM].contains(number)) {
        job.send(number);
        job.hears(number, 0);
    }
    // SAFETY: the pointer is only a number.
    unsafe { libc::sigqueue(job.pid().as_raw(), libc::SIGRTMIN(), libc::sigval { sival_ptr: 77 as _ }) };
    job.hears(libc::SIGRTMIN(), 77);
    job.send(libc::SIGTERM);
    assert_eq!(job.status().code(), Some(0));
    assert!(job.stderr().contains("listening"));
}

#[test]
fn a_fatal_signal_is_reported_and_only_those_of_the_keyboard_end_probe_run_too() {
    use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
    for number in [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, libc::SIGRTMIN()] {
        let script = r#"ulimit -c 0; echo $$; exec "$0" wait"#;
        let mut job = Job::start(run(&["sh", "-c", script, WORKLOAD]).stdin(Stdio::piped()));
        assert_eq!(job.lines.next().unwrap().unwrap(), "waiting");
        job.send(number);
        let expected = if [SIGINT, SIGQUIT].contains(&number) { number } else { (128 + number) << 8 };
        assert_eq!(job.status(), ExitStatus::from_raw(expected));
        let stderr = job.stderr();
        assert!(stderr.contains("workload (killed)") && stderr.contains("open calls"), "{stderr}");
    }
}

#[test]
fn a_signal_that_the_program_survives_does_not_end_the_repeats() {
    let mut job = Job::start(&mut run(&["--repeat=2", LISTENER]));
    for number in [libc::SIGUSR1, libc::SIGXCPU, libc::SIGWINCH, libc::SIGRTMIN()] {
        job.send(number);
        job.hears(number, 0);
    }
    kill(job.program, Signal::SIGTERM).unwrap();
    assert!(job.lines.next().is_some(), "the second repeat starts");
    job.send(libc::SIGTERM);
    assert_eq!(job.status().code(), Some(0));
    assert!(job.stderr().contains("the sum of 2 repeats"));
}

#[test]
fn the_terminals_signals_arrive_once() {
    let (mut job, mut keyboard) = Job::on_terminal(&mut run(&[LISTENER]));
    for (key, number) in [(b"\x03", libc::SIGINT), (b"\x1c", libc::SIGQUIT)] {
        // Two of a kind that wait together count as one, so the program gets the first before there can be a second.
        job.send(libc::SIGSTOP);
        until("`probe run` has stopped", || is_stopped(job.pid()));
        keyboard.write_all(key).unwrap();
        job.hears(number, 0);
        job.send(libc::SIGCONT);
        job.hears(libc::SIGCONT, 0);
        job.hears_nothing_more();
    }
    drop(keyboard);
    job.hears(libc::SIGHUP, 0);
}

#[test]
fn it_stops_and_goes_on_with_the_command() {
    for send in [kill::<Signal>, killpg::<Signal>] {
        let mut job = Job::start(&mut run(&[LISTENER, "stoppable"]));
        send(job.pid(), Signal::SIGTSTP).unwrap();
        let stopped = WaitStatus::Stopped(job.pid(), Signal::SIGTSTP);
        let change = || waitpid(job.pid(), Some(WaitPidFlag::WUNTRACED | WaitPidFlag::WNOHANG));
        until("`probe run` has stopped", || change() == Ok(stopped));
        assert!(is_stopped(job.program));
        send(job.pid(), Signal::SIGCONT).unwrap();
        job.hears(libc::SIGCONT, 0);
        job.hears_nothing_more();

        // As a debugger or a job's monitor might, with no word to `probe run`.
        kill(job.program, Signal::SIGSTOP).unwrap();
        until("the program has stopped", || is_stopped(job.program));
        kill(job.program, Signal::SIGCONT).unwrap();
        job.hears(libc::SIGCONT, 0);
        job.hears_nothing_more();
    }
}

#[test]
fn ctrl_c_ends_a_shells_loop() {
    let script = r#"for _ in 1 2; do "$0" run sh -c 'echo $$; exec sleep 600'; exit 7; done"#;
    let mut shell = program("bash");
    shell.args(["-c", script]).arg(probe().get_program()).stderr(Stdio::null());
    let (mut job, mut keyboard) = Job::on_terminal(&mut shell);
    keyboard.write_all(b"\x03").unwrap();
    assert_eq!(job.status().signal(), Some(libc::SIGINT));
}

#[test]
fn a_report_that_nobody_reads_can_be_interrupted_but_not_by_a_late_warning() {
    for number in [libc::SIGINT, libc::SIGTERM] {
        let (mut reader, writer) = pipe().unwrap();
        let script = r#"echo $$; exec "$0" $(seq 4000)"#;
        let mut command = run(&["sh", "-c", script, env!("CARGO_BIN_EXE_rank")]);
        let (mut job, mut keyboard) = Job::on_terminal(command.stderr(writer));
        // The report has begun, and it is longer than a pipe holds.
        reader.read_exact(&mut [0]).unwrap();
        job.send(libc::SIGUSR1);
        if number == libc::SIGINT {
            keyboard.write_all(b"\x03").unwrap()
        } else {
            job.send(number)
        }
        assert_eq!(job.status().signal(), Some(number));
    }
}

#[test]
fn the_command_ignores_and_blocks_what_it_would_without_probe_run() {
    for setup in ["", "trap '' HUP INT PIPE CHLD USR1 TSTP RTMIN;"] {
        let directory = tempdir().unwrap();
        let script = format!(r#"{setup} exec "$@" grep -E '^Sig(Ign|Blk)' /proc/self/status"#);
        let shell = || {
            let mut shell = program("bash");
            shell.current_dir(&directory).args(["-c", &script, "bash"]);
            shell
        };
        let (alone, under_run) = (finish(&mut shell()), finish(shell().arg(probe().get_program()).arg("run")));
        assert_eq!((under_run.status, under_run.stdout.lines().count()), (Some(0), 2), "{}", under_run.stderr);
        assert_eq!(under_run.stdout, alone.stdout);
    }
}
