//! Programs that change their working directory or their stderr while the recorder relies on them.

use std::ffi::{CStr, c_int};
use std::os::unix::process::{CommandExt, parent_id};
use std::process::Command;
use std::{env, fs};

use probe::Region;
use probe_tests::ordeal::wait_until;

use crate::processes::{close, fork, in_child};
use crate::{argument, step};

pub fn scenario(name: &str) -> Option<fn()> {
    Some(match name {
        "child-elsewhere" => child_elsewhere,
        "replace-stderr" => replace_stderr,
        "non-blocking-stderr" => non_blocking_stderr,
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
