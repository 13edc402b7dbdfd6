//! Regions whose CPU time goes to unmarked functions in known amounts. The argument names the scenario.

use std::ffi::c_int;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{env, mem, ptr, thread};

use probe::region;
use probe_tests::scenario::cpu_time;

/// A macro, so that the loop is in the function that uses it. It calls nothing but the clock, even in a debug build.
macro_rules! burn {
    ($milliseconds:expr) => {{
        let end = cpu_time() + Duration::from_millis($milliseconds);
        while cpu_time() < end {
            let mut left = 100_000u32;
            while left > 0 {
                left -= 1;
            }
        }
    }};
}

#[inline(never)]
fn heavy(milliseconds: u64) {
    burn!(milliseconds);
}

#[inline(always)]
fn inlined(milliseconds: u64) {
    burn!(milliseconds);
}

#[inline(never)]
fn light(milliseconds: u64) {
    burn!(milliseconds);
}

#[region]
fn solve() {
    heavy(300);
    inlined(100);
    refine();
    thread::sleep(Duration::from_millis(50));
}

#[region]
fn refine() {
    light(100);
    burn!(100);
}

#[region]
fn glance() {
    light(20);
}

#[region]
fn in_kernel() {
    let (mut zeros, mut buffer) = (std::fs::File::open("/dev/zero").unwrap(), vec![0; 1 << 20]);
    let end = cpu_time() + Duration::from_millis(300);
    while cpu_time() < end {
        zeros.read_exact(&mut buffer).unwrap();
    }
    light(100);
}

/// The blocks are too large for its caches, so that the C library has the time even in a debug build.
#[region]
fn churns() {
    let end = cpu_time() + Duration::from_millis(300);
    while cpu_time() < end {
        // SAFETY: each block is freed once, and is never touched.
        unsafe {
            let mut blocks = [ptr::null_mut(); 256];
            let mut place = 0;
            while place < 4096 {
                libc::free(blocks[place * 7 % 256]);
                blocks[place * 7 % 256] = libc::malloc(2000 + place * 37 % 3000);
                place += 1;
            }
            blocks.into_iter().for_each(|block| libc::free(block));
        }
    }
}

static CAUGHT: AtomicU64 = AtomicU64::new(0);

extern "C" fn catch(_: c_int) {
    CAUGHT.fetch_add(1, Relaxed);
}

fn handle(signal: c_int) {
    // SAFETY: the handler only adds to an atomic.
    unsafe { libc::signal(signal, catch as *const () as usize) };
}

/// Calls that no `SA_RESTART` restarts, between bursts of work.
#[region]
fn sleeps() {
    let end = cpu_time() + Duration::from_millis(400);
    let interrupted = || {
        let short = libc::timespec { tv_sec: 0, tv_nsec: 1000 };
        // SAFETY: the calls read only the time.
        unsafe {
            libc::nanosleep(&short, ptr::null_mut()) < 0 || libc::ppoll(ptr::null_mut(), 0, &short, ptr::null()) < 0
        }
    };
    while cpu_time() < end {
        assert!(!interrupted(), "{}", std::io::Error::last_os_error());
        (0..500).for_each(drop);
    }
}

fn with_own_profiler() {
    handle(libc::SIGPROF);
    let every = libc::timeval { tv_sec: 0, tv_usec: 10_000 };
    let plan = libc::itimerval { it_interval: every, it_value: every };
    // SAFETY: the call only reads the plan.
    unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_PROF, &plan, 0usize) };
    solve();
    println!("{}", CAUGHT.load(Relaxed));
}

#[region]
fn forks() {
    heavy(100);
    // SAFETY: the heartbeat is the only other thread, and the child uses nothing of its.
    unsafe {
        if libc::fork() == 0 {
            refine();
            let script = "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; echo survived";
            panic!("{}", std::process::Command::new("sh").args(["-c", script]).exec());
        }
        let mut status = 1;
        libc::wait(&mut status);
        assert_eq!(status, 0);
    }
}

fn block_signals() {
    // SAFETY: zeros are a valid set.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, ptr::null_mut());
    }
}

#[region]
fn goes_deaf() {
    light(100);
    block_signals();
    heavy(300);
}

#[region]
fn pool() {
    let parent = probe::parent();
    let work = || {
        let _inside = parent.adopt();
        refine();
    };
    thread::scope(|scope| [(); 3].map(|()| scope.spawn(work)).map(|worker| worker.join().unwrap()));
    // Each ended thread must have given its timer back.
    println!("{}", std::fs::read_to_string("/proc/self/timers").unwrap_or_default().matches("ClockID:").count());
}

#[region]
fn window() {
    heavy(100);
    probe::reset();
    light(100);
    probe::pause();
    inlined(100);
    probe::resume();
}

#[region]
fn stages() {
    heavy(100);
    probe::step();
    light(100);
    probe::step();
}

#[region]
fn tiny() {}

#[region]
fn too_fine() {
    (0..1_000_000).for_each(|_| tiny());
}

#[region]
fn endless() {
    heavy(200);
    println!("ready");
    heavy(u32::MAX.into());
}

fn main() {
    match &*env::args().nth(1).unwrap() {
        "shares" => (solve(), glance()).0,
        "container" => (probe_tests::sandbox::forbid_perf_events(), solve()).0,
        "kernel" => in_kernel(),
        "churns" => churns(),
        "sleeps" => sleeps(),
        "own-profiler" => with_own_profiler(),
        "own-signal" => (handle(libc::SIGURG), refine(), println!("{}", CAUGHT.load(Relaxed))).0,
        "blocked" => (block_signals(), refine()).0,
        "blocked-later" => goes_deaf(),
        "forks" => forks(),
        "pool" => pool(),
        "window" => window(),
        "stages" => stages(),
        "too-fine" => too_fine(),
        "endless" => endless(),
        other => panic!("there is no scenario `{other}`"),
    }
}
