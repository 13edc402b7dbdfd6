//! Regions that cause known numbers of page faults. The arguments name the scenario, and the pages of `touch`.

use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::{env, fs, ptr, thread};

use probe::region;

const PAGE_BYTES: usize = 64 << 10;

/// One fault for each, on pages of any usual size.
fn fault(pages: usize) {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the stores are inside the fresh mapping.
    unsafe {
        let start = libc::mmap(ptr::null_mut(), pages * PAGE_BYTES, access, kind, -1, 0);
        libc::madvise(start, pages * PAGE_BYTES, libc::MADV_NOHUGEPAGE);
        (0..pages).for_each(|page| start.cast::<u8>().add(page * PAGE_BYTES).write_volatile(1));
        libc::munmap(start, pages * PAGE_BYTES);
    }
}

#[region]
fn touch() {
    fault(env::args().nth(2).map_or(1000, |pages| pages.parse().unwrap()));
}

#[region]
fn recurse(depth: u32) {
    fault(200);
    if depth > 0 { recurse(depth - 1) } else { touch() }
}

#[region]
fn naps() {
    (0..50).for_each(|_| thread::sleep(std::time::Duration::from_micros(200)));
}

#[region]
async fn task() {
    let mut has_waited = false;
    let once = |_: &mut Context| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending };
    fault(300);
    std::future::poll_fn(once).await;
    fault(300);
}

#[region]
fn outer() {
    touch();
    recurse(2);
    naps();
    let mut task = pin!(task());
    while task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
        fault(500);
    }
}

#[region]
fn window() {
    touch();
    probe::reset();
    fault(400);
    probe::pause();
    fault(700);
    touch();
    probe::resume();
    touch();
    fault(100);
    let snapshot = probe::snapshot();
    let row = snapshot.regions().iter().find(|row| row.path.ends_with("window")).unwrap();
    println!("{}", serde_json::json!([row.self_metrics, row.metrics]));
    std::process::exit(0);
}

fn many_threads() {
    let descriptors = || fs::read_dir("/proc/self/fd").unwrap().count();
    touch();
    let before = descriptors();
    for _ in 0..300 {
        let own = || (touch(), probe::thread_snapshot().regions()[0].metrics[0].1).1;
        assert!((100..150).contains(&thread::spawn(own).join().unwrap()));
    }
    assert_eq!(descriptors(), before);
}

/// As a daemon may, this puts a pipe where the recorder's descriptor was.
fn take_descriptor() {
    touch();
    let links = fs::read_dir("/proc/self/fd").unwrap().map(|entry| entry.unwrap().path());
    let is_event =
        |link: &std::path::PathBuf| fs::read_link(link).is_ok_and(|to| to.ends_with("anon_inode:[perf_event]"));
    let taken = links.filter(is_event).last().unwrap().file_name().unwrap().to_str().unwrap().parse().unwrap();
    let (reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: the descriptor is this program's from here on.
    let mut reader = unsafe { fs::File::from_raw_fd(libc::dup2(reader.as_raw_fd(), taken)) };
    writer.write_all(&[7; 100]).unwrap();
    drop(writer);
    touch();
    assert_eq!(reader.read(&mut [0; 200]).unwrap(), 100);
}

#[region]
fn tiny() {}

fn main() {
    match &*env::args().nth(1).unwrap() {
        "nested" => outer(),
        "window" => window(),
        "threads" => many_threads(),
        "daemon" => take_descriptor(),
        "container" => (probe_tests::sandbox::forbid_perf_events(), outer()).0,
        "calls" => (0..20_000).for_each(|_| tiny()),
        other => panic!("there is no scenario `{other}`"),
    }
}
