//! Threads that are very many, very small, or in each other's way.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::mpsc;
use std::thread;

use probe_tests::child::wait_until;

use crate::{argument, step};

pub fn scenario(name: &str) -> Option<fn()> {
    Some(match name {
        "small-stack" => small_stack,
        "warning-into-full-pipe" => warning_into_full_pipe,
        "interval-outlasts-threads" => interval_outlasts_threads,
        _ => return None,
    })
}

/// The smallest stack that Linux gives, of which the program has used a part when it meets the thread's first probe.
fn small_stack() {
    let work = || {
        let used = [0u8; 3 << 10];
        std::hint::black_box(&used);
        step();
    };
    (0..2).for_each(|_| thread::Builder::new().stack_size(16 << 10).spawn(work).unwrap().join().unwrap());
}

/// Stderr is the named pipe `pipe`. Its only reader meets a probe while another thread's first probe waits to warn.
/// Prints what was in the pipe.
fn warning_into_full_pipe() {
    // A thread that waits for the lock takes no signal, so an alarm would not end a deadlock.
    thread::spawn(|| {
        thread::sleep(std::time::Duration::from_secs(60));
        crate::die();
    });
    let mut pipe = File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open("pipe").unwrap();
    while pipe.write(&[b' '; 4096]).is_ok() {}
    let (started, task) = mpsc::channel();
    let first = thread::spawn(move || {
        started.send(fs::canonicalize("/proc/thread-self").unwrap()).unwrap();
        step();
    });
    let (task, write_to_stderr) = (task.recv().unwrap(), format!("{} 0x2 ", libc::SYS_write));
    wait_until(|| fs::read_to_string(task.join("syscall")).unwrap().starts_with(&write_to_stderr));
    probe::scope!("reader");
    let mut text = Vec::new();
    wait_until(|| (first.is_finished(), pipe.read_to_end(&mut text)).0);
    println!("{}", String::from_utf8_lossy(&text).trim());
}

#[derive(probe::Event)]
struct Request;

/// The first thread's interval stays open while so many later threads each have one.
fn interval_outlasts_threads() {
    let begin = || thread::spawn(|| Request.begin_detached()).join().unwrap();
    let _first = begin();
    (0..argument::<u32>(2)).for_each(|_| drop(begin()));
}
