//! Programs that change their working directory or their stderr while the recorder relies on them.

use std::ffi::{CStr, c_int};
use std::os::unix::process::{CommandExt, parent_id};
use std::process::Command;
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, fs};

use probe::Region;
use probe_tests::child::wait_until;

use crate::processes::{close, fork, in_child};
use crate::{argument, step};

pub fn scenario(name: &str) -> Option<fn()> {
    Some(match name {
        "child-elsewhere" => child_elsewhere,
        "replace-stderr" => replace_stderr,
        "non-blocking-stderr" => non_blocking_stderr,
        "stack-to-write" => stack_to_write,
        _ => return None,
    })
}

/// Records, moves to the directory `sub`, and there starts another process that records.
fn child_elsewhere() {
    step();
    fs::create_dir("sub").unwrap();
    env::set_current_dir("sub").unwrap();
    let own = env::current_exe().unwrap();
    let mut child = Command::new(&own);
    child.args(["calls", "1"]);
    let run = |command: &mut Command| assert!(command.status().unwrap().success());
    let shell = |script| run(Command::new("sh").args(["-c", script]).arg(&own));
    match &*argument::<String>(2) {
        "spawn" => run(&mut child),
        "shell" => shell(r#"cd . && ("$0" calls 1; true); true"#),
        "exec" => panic!("{}", child.exec()),
        "fork" => in_child(step),
        "daemon" => {
            let parent = std::process::id();
            if fork().is_none() {
                close(3..300);
                wait_until(|| parent_id() != parent);
                step();
                run(&mut child);
            }
        }
        "own-value" => run(child.env("PROBE_OUT", "other")),
        "look" => shell("echo $PROBE_OUT; ls /proc/self/fd"),
        way => panic!("no way is named {way}"),
    }
}

/// Opens a file as C does, so that it stays open on `exec`, and writes a line to it.
fn create(name: &CStr, flags: c_int) -> c_int {
    // SAFETY: the name ends in a zero byte, and the length is the text's.
    unsafe {
        let file = libc::open(name.as_ptr(), libc::O_WRONLY | libc::O_CREAT | flags, 0o644);
        assert_eq!(libc::write(file, c"ok\n".as_ptr().cast(), 3), 3);
        file
    }
}

/// Puts the file that the third argument names on descriptor 2, before or after the first probe.
fn replace_stderr() {
    unsafe extern "C" {
        static stderr: *mut libc::FILE;
    }
    let name: std::ffi::CString = argument(3);
    if argument::<String>(4) == "late" {
        step();
    }
    // SAFETY: nothing in this program owns these descriptors, and the texts end in a zero byte.
    unsafe {
        match &*argument::<String>(2) {
            "close" => (close(2..3), assert_eq!(create(&name, 0), 2)).1,
            "close-and-append" => (close(2..3), assert_eq!(create(&name, libc::O_APPEND), 2)).1,
            "close-all" => (close(0..1024), assert_eq!([c"a", c"b", &name].map(|name| create(name, 0)), [0, 1, 2])).1,
            "fclose" => {
                libc::fclose(stderr);
                // The line stays in the stream's buffer until after the report.
                libc::fputs(c"ok\n".as_ptr(), libc::fopen(name.as_ptr(), c"w".as_ptr()));
            }
            "only-close" => close(2..3),
            "close-and-dup" => {
                let file = create(&name, 0);
                close(2..3);
                assert_eq!(libc::dup(file), 2);
            }
            "close-and-update" | "close-both-and-update" => {
                libc::close(create(&name, 0));
                close(if argument::<String>(2) == "close-and-update" { 2..3 } else { 1..3 });
                assert!([(); 2].map(|()| libc::open(name.as_ptr(), libc::O_RDWR)).contains(&2));
            }
            "delete-and-close" => {
                fs::remove_file("original").unwrap();
                close(2..3);
                assert_eq!(create(&name, 0), 2);
            }
            "popen" => {
                close(0..1);
                close(2..3);
                let pipe = libc::popen(c"cat >data".as_ptr(), c"w".as_ptr());
                assert_eq!((libc::fileno(pipe), libc::write(2, c"ok\n".as_ptr().cast(), 3)), (2, 3));
            }
            "fifo" => {
                close(2..3);
                assert_eq!(create(c"fifo", 0), 2);
            }
            "terminal" | "own-terminal" => {
                let ([mut master, mut terminal], none) = ([0; 2], null_mut::<u8>());
                assert_eq!(libc::openpty(&mut master, &mut terminal, none.cast(), none.cast(), none.cast()), 0);
                if argument::<String>(2) == "own-terminal" {
                    assert!(libc::setsid() > 0 && libc::ioctl(terminal, libc::TIOCSCTTY as _, 0) == 0);
                    libc::signal(libc::SIGHUP, libc::SIG_IGN);
                }
                libc::dup2(terminal, 2);
            }
            "with-stdout" => {
                let file = create(&name, 0);
                assert_eq!([libc::dup2(file, 1), libc::dup2(file, 2), libc::close(file)], [1, 2, 0]);
            }
            "dup2" => _ = libc::dup2(create(&name, 0), 2),
            "dup2-and-close" => {
                let file = create(&name, 0);
                libc::dup2(file, 2);
                libc::close(file);
            }
            "freopen" => {
                libc::fputs(c"ok\n".as_ptr(), libc::freopen(name.as_ptr(), c"w".as_ptr(), stderr));
                libc::fflush(stderr);
            }
            way => panic!("no way is named {way}"),
        }
    }
    step();
}

/// Prints how many bytes of stack a message takes, with as many descriptors closed from stderr on as the argument says.
fn stack_to_write() {
    const UNTOUCHED: u8 = 0xa5;
    static TOP: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn handle(signal: c_int) {
        TOP.store((&raw const signal).addr(), Relaxed);
        probe::host::write_stderr(b"a message\n");
    }
    close(2..2 + argument::<c_int>(2));
    let room = vec![UNTOUCHED; 64 << 10].leak();
    // SAFETY: the room is never freed, zeros are a valid `sigaction`, and the handler is safe in a signal.
    unsafe {
        let stack = libc::stack_t { ss_sp: room.as_mut_ptr().cast(), ss_flags: 0, ss_size: room.len() };
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handle as *const () as usize, libc::SA_ONSTACK);
        assert_eq!(libc::sigaltstack(&stack, null_mut()), 0);
        assert_eq!([libc::sigaction(libc::SIGUSR1, &action, null_mut()), libc::raise(libc::SIGUSR1)], [0, 0]);
    }
    let deepest = room.iter().find(|&&byte| byte != UNTOUCHED).unwrap();
    println!("{}", TOP.load(Relaxed) - (&raw const *deepest).addr());
}

/// Has a table with so many long rows. It runs as a user without privileges, whose pipes hold 1 MiB at most.
fn non_blocking_stderr() {
    const NOBODY: libc::uid_t = 65534;
    // SAFETY: the calls touch no memory.
    unsafe {
        assert_eq!(libc::fcntl(2, libc::F_SETFL, libc::O_NONBLOCK), 0);
        assert!(libc::geteuid() != 0 || libc::seteuid(NOBODY) == 0);
    }
    (0..argument(2)).for_each(|row: u32| drop(Region::named(format!("row{row:0200}")).register().enter()));
}
