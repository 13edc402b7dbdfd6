//! `probe top` and Ctrl-C, on a real pseudo-terminal.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use nix::libc;
use nix::sys::signal::{self, SigHandler, Signal, kill};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::{Pid, setsid};
use probe_tests::descriptors::PseudoTerminal;
use probe_tests::{probe, program};
use tempfile::tempdir;

use super::{LIVE, Live, outcome, until};

const ROWS: u16 = 40;
const COLUMNS: u16 = 100;

/// A command with a terminal of its own.
struct Terminal {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<vt100::Parser>>,
}

/// A test that was started in the background ignores SIGINT, and so would its children.
fn interruptible(command: &mut Command) -> &mut Command {
    // SAFETY: `signal` is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(signal::signal(Signal::SIGINT, SigHandler::SigDfl).map(drop)?)) }
}

impl Terminal {
    fn start(command: &mut Command) -> Self {
        let pty = PseudoTerminal::open(ROWS, COLUMNS);
        let side = || pty.slave.try_clone().unwrap();
        interruptible(command).env("TERM", "xterm").stdin(side()).stdout(side()).stderr(side());
        // SAFETY: both calls are async-signal-safe, and the request takes no pointer.
        unsafe { command.pre_exec(|| Ok(setsid().map(|_| libc::ioctl(0, libc::TIOCSCTTY, 0)).map(drop)?)) };
        let [rows, columns] = [ROWS, COLUMNS].map(|size| size.try_into().unwrap());
        let (keyboard, screen) = (pty.master, Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0))));
        let (mut output, shared, mut bytes) = (keyboard.try_clone().unwrap(), screen.clone(), [0; 4096]);
        thread::spawn(move || {
            while let Ok(length @ 1..) = output.read(&mut bytes) {
                shared.lock().unwrap().process(&bytes[..length]);
            }
        });
        Self { child: command.spawn().unwrap(), keyboard, screen }
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        until(&format!("the screen shows `{text}`"), || self.screen.lock().unwrap().screen().contents().contains(text));
    }

    #[track_caller]
    fn ends_restored(&mut self, status: ExitStatus) {
        until("the command has ended", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap(), status);
        let cooked = LocalFlags::ICANON | LocalFlags::ECHO | LocalFlags::ISIG;
        assert!(tcgetattr(&self.keyboard).unwrap().local_flags.contains(cooked));
        let in_use = |screen: &vt100::Screen| screen.alternate_screen() || screen.hide_cursor();
        until("the screen is restored", || !in_use(self.screen.lock().unwrap().screen()));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

#[test]
fn top_follows_a_run_to_its_end_and_restores_the_terminal() {
    let directory = tempdir().unwrap();
    let top = || Terminal::start(probe().arg("top").arg(directory.path()));
    let mut first = Live::start("busy", directory.path(), &[]);
    let mut terminal = top();
    terminal.shows("calls/s");
    terminal.press("t");
    terminal.shows("├ ");
    let _stranger = Live::start("serve", directory.path(), &[("PROBE_RUN", "another")]);
    let mut second = Live::start("deadlock", directory.path(), &[]);
    terminal.shows("live (running): 2 processes");
    terminal.shows("└ barrier");
    first.finish();
    terminal.shows("live (1 running)");
    second.kill();
    terminal.shows("The program was killed.");
    terminal.press("q");
    terminal.ends_restored(ExitStatus::default());

    for key in [Some("\x03"), None] {
        let mut terminal = top();
        terminal.shows("q quit");
        match key {
            Some(key) => terminal.press(key),
            None => kill(Pid::from_raw(terminal.child.id().cast_signed()), Signal::SIGTERM).unwrap(),
        }
        terminal.ends_restored(ExitStatus::default());
    }

    let (status, _, advice) = outcome(probe().arg("top").arg(directory.path()));
    assert!(status == 2 && advice.contains("use `probe report`"), "{advice}");
}

#[test]
fn top_adds_processes_that_join_later_to_their_ranks() {
    let directory = tempdir().unwrap();
    let start_ranks = |regions: &[&str]| {
        for rank in ["0", "1"] {
            let variables = [("PMI_RANK", rank), ("PMI_SIZE", "2"), ("PROBE_RUN", "job"), ("PROBE_REPORT", "off")];
            let mut command = program(env!("CARGO_BIN_EXE_rank"));
            assert!(
                command.args(regions).envs(variables).env("PROBE_OUT", directory.path()).status().unwrap().success()
            );
        }
    };
    start_ranks(&["a"]);
    let terminal = Terminal::start(probe().arg("top").arg(directory.path()));
    terminal.shows("ITEMS");
    start_ranks(&["a", "a"]);
    until("each rank has three items", || {
        let screen = terminal.screen.lock().unwrap().screen().contents();
        let row = screen.lines().find(|line| line.contains("ITEMS")).unwrap_or_default();
        row.split_whitespace().collect::<Vec<_>>().join(" ").contains(" 3 3 3 ")
    });
}

#[test]
fn run_reports_after_ctrl_c_also_if_the_command_has_left_the_terminals_group() {
    for wrapper in [&[][..], &["setsid"]] {
        let directory = tempdir().unwrap();
        let mut terminal =
            Terminal::start(probe().current_dir(&directory).arg("run").args(wrapper).args([LIVE, "serve"]));
        terminal.shows("ready");
        terminal.press("\x03");
        terminal.shows("live (killed)");
        terminal.ends_restored(ExitStatus::from_raw(libc::SIGINT));
    }
}

#[test]
fn run_passes_on_an_interrupt_that_it_alone_got_also_through_a_shell() {
    for wrapper in [&[][..], &["bash", "-c", r#""$@"; echo survived"#, "bash"]] {
        let directory = tempdir().unwrap();
        let (log, mut command) = (directory.path().join("log"), probe());
        interruptible(&mut command).current_dir(&directory).arg("run").args(wrapper).args([LIVE, "serve"]);
        let mut run = Live::of(command.stderr(Stdio::from(File::create(&log).unwrap())));
        run.signal(Signal::SIGINT);
        until("`probe run` has ended", || run.child.try_wait().unwrap().is_some());
        assert_eq!(run.child.wait().unwrap().signal(), Some(libc::SIGINT));
        assert!(fs::read_to_string(log).unwrap().contains("live (killed)"));
    }
}
