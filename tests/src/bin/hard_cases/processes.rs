//! Forks, `exec`, daemons and shared libraries.

use std::ffi::{CString, c_void};
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Command, exit};
use std::sync::Barrier;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use probe::{Region, region};

use crate::{argument, die, step, steps};

pub fn scenario(name: &str) -> Option<fn()> {
    Some(match name {
        "fork" => fork_inside_a_region,
        "fork-first" => fork_first,
        "fork-idle" => || (step(), in_child(|| {})).1,
        "fork-storm" => fork_storm,
        "orphan" => orphan,
        "last-thread" => last_thread,
        "exec" => exec,
        "daemon" => daemon,
        "no-stderr" => || (close(2..3), steps(20_000)).1,
        "broken-stderr" => broken_stderr,
        "plugin" => plugin,
        "killed-in-plugin" => || around_plugin(load().1, killed_in_host),
        "idle-host" => || (0..3).for_each(|_| visit_plugin()),
        _ => return None,
    })
}

pub fn fork() -> Option<libc::pid_t> {
    // SAFETY: the C library keeps its allocator usable in the child.
    let child = unsafe { libc::fork() };
    assert!(child >= 0);
    (child != 0).then_some(child)
}

pub fn reap(child: libc::pid_t) {
    let mut status = -1;
    // SAFETY: the call writes the status only.
    unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!(status, 0, "the child's status");
}

pub fn in_child(work: impl FnOnce()) {
    let Some(child) = fork() else {
        work();
        exit(0)
    };
    reap(child);
}

#[region]
pub fn childs_work() {}

fn fork_inside_a_region() {
    let [early, late] = ["early", "late"].map(|name| Region::named(name).register().enter());
    steps(20_000);
    if let Some(child) = fork() {
        reap(child);
        steps(7);
    } else {
        // One inherited guard ends before the child has a recorder, and one in the middle of the child's own call.
        drop(late);
        probe::scope!("own");
        drop(early);
        (0..30_000).for_each(|_| childs_work());
        steps(5);
        return;
    }
    drop(late);
}

fn fork_first() {
    (0..2).for_each(|_| in_child(childs_work));
    step();
}

/// Forks while one thread records and another keeps taking the recorder's lock. Prints the calls of `step`.
fn fork_storm() {
    let stop = AtomicBool::new(false);
    let until_stopped = |work: fn()| std::iter::repeat_with(work).take_while(|()| !stop.load(Relaxed)).count() + 1;
    thread::scope(|scope| {
        let recording = scope.spawn(|| until_stopped(step));
        scope.spawn(|| until_stopped(|| _ = Region::named("again and again").register()));
        (0..argument(2)).for_each(|_: u32| in_child(childs_work));
        stop.store(true, Relaxed);
        println!("{}", recording.join().unwrap());
    });
}

/// The parent is killed, and its child lives until the file `leave` is there.
fn orphan() {
    step();
    if fork().is_some() {
        die();
    }
    fs::write("forked", "").unwrap();
    probe_tests::child::wait_until(|| fs::exists("leave").unwrap());
}

/// The child has no thread that calls `exit`: it is to end with its last one.
fn last_thread() {
    thread::spawn(|| fork().map_or_else(childs_work, reap)).join().unwrap();
}

#[region]
fn exec() {
    steps(3);
    panic!("{}", Command::new(std::env::current_exe().unwrap()).args(["calls", "4"]).exec());
}

pub fn close(descriptors: std::ops::Range<i32>) {
    // SAFETY: nothing in this program owns them.
    descriptors.for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
}

/// Gives every low descriptor to a file of its own, which must stay empty, and leaves its directory.
fn daemon() {
    steps(20_000);
    close(0..300);
    (0..300).for_each(|_| std::mem::forget(File::options().create(true).write(true).truncate(true).open("own")));
    std::env::set_current_dir("/").unwrap();
    steps(200_000);
}

fn broken_stderr() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    // SAFETY: the calls touch no memory. A C program does not ignore this signal, as a Rust one does.
    unsafe {
        // Stdout too, or the recorder would take the pipe for data and not write to it.
        for stream in [1, 2] {
            libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&writer), stream);
        }
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
    }
    steps(20_000);
}

type InPlugin = extern "C" fn(extern "C" fn());

fn load() -> (*mut c_void, InPlugin) {
    let path: CString = argument(2);
    // SAFETY: the library is ours, and its function has this type.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        (library, std::mem::transmute::<*mut c_void, InPlugin>(libc::dlsym(library, c"in_plugin".as_ptr())))
    }
}

/// Loads the library, calls it on two threads, and unloads it before the second of them ends.
fn visit_plugin() {
    extern "C" fn nothing() {}
    let (library, in_plugin) = load();
    let both = Barrier::new(2);
    in_plugin(nothing);
    thread::scope(|scope| {
        let visitor = scope.spawn(|| (in_plugin(nothing), both.wait(), both.wait()));
        both.wait();
        // SAFETY: no thread is in the library.
        assert_eq!(unsafe { libc::dlclose(library) }, 0);
        both.wait();
        visitor.join().unwrap();
    });
}

fn plugin() {
    step();
    (0..3).for_each(|_| visit_plugin());
    eprintln!("the host goes on");
    step();
}

#[region]
fn around_plugin(in_plugin: InPlugin, host: extern "C" fn()) {
    in_plugin(host);
}

#[region]
extern "C" fn killed_in_host() {
    die();
}
