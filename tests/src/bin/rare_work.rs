//! Short regions that now and then do more, which a budget's sample is apt to miss. It prints its own measurements.

use std::hint::black_box;
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Waker};
use std::time::Instant;

use probe::{Event, Region, region};
use probe_tests::scenario::{linger, timed};

#[derive(Event)]
struct Fetch;

#[derive(Event)]
struct Mark;

probe::counters! {
    static STEPS: Sum;
}

fn work(rounds: u64) -> u64 {
    (0..rounds).fold(0, |sum, round| black_box(sum ^ round))
}

fn spin(micros: u128) {
    let start = Instant::now();
    while start.elapsed().as_micros() < micros {}
}

/// Takes the same way in every run, and sums up the stacks that it sees.
struct Walk {
    random: fastrand::Rng,
    depths: usize,
    /// A region that has done nothing else so far, and its number.
    quiet: (Region, u32),
}

impl Walk {
    fn call(&mut self) {
        match self.random.u8(..8) {
            0 => step::<0>(self),
            1 => step::<1>(self),
            2 => self.do_more(),
            _ => {
                let _guard = self.quiet.0.enter();
                // Mostly long after it has been taken for a leaf.
                if self.random.u32(..600) == 0 {
                    self.quiet = quiet_region(self.quiet.1 + 1);
                    self.do_more();
                }
            }
        }
    }

    fn do_more(&mut self) {
        match self.random.u8(..7) {
            0 => Mark.emit(),
            1 => STEPS.add(1),
            2 => self.depths += probe::stack().len(),
            3 => {
                let _fetch = Fetch.begin();
                self.call();
            }
            4 => _ = pin!(later(self)).poll(&mut Context::from_waker(Waker::noop())),
            5 if self.random.u8(..50) == 0 => {
                probe::pause();
                step::<0>(self);
                probe::resume();
            }
            _ => self.call(),
        }
    }
}

fn quiet_region(number: u32) -> (Region, u32) {
    (Region::named(number.to_string()).register(), number)
}

#[region]
fn step<const REGION: usize>(walk: &mut Walk) {
    walk.call();
}

#[region]
async fn later(walk: &mut Walk) {
    walk.call();
}

#[region]
fn load() {
    linger(10);
}

#[region]
fn lookup(rarely: Option<fn()>) {
    black_box(work(100));
    rarely.inspect(|more| more());
}

#[region]
fn serve(rarely: Option<fn()>) {
    lookup(rarely);
}

/// Prints the time of the rare work.
#[region]
fn misses(rarely: fn()) {
    let mut rare = 0;
    for _ in 0..50 {
        (0..2000).for_each(|_| serve(None));
        rare += timed(|| serve(Some(rarely))).1;
    }
    println!("{rare}");
}

#[region]
fn write(call: u64) {
    spin(if call % 128 == 127 { 300 } else { 0 });
}

/// Runs `inside` in a call that has every reason to be untimed, after its caller has spent a long time by itself.
#[region]
fn late(call: fn(Option<fn()>), inside: fn()) {
    (0..300_000).for_each(|_| call(None));
    linger(300);
    call(Some(inside));
}

/// A region with leaves to come at one node is entered there while it is open at another.
fn reenter() {
    let [outer, middle, leaf] = ["outer", "middle", "leaf"].map(|name| Region::named(name).register());
    let _outer = outer.enter();
    (0..100_000).for_each(|_| drop(leaf.enter()));
    let (_middle, _leaf, _again) = (middle.enter(), leaf.enter(), outer.enter());
    (0..1000).for_each(|_| drop(leaf.enter()));
}

#[region]
fn handler() {
    HANDLED.fetch_add(1, Relaxed);
}

static HANDLED: AtomicU64 = AtomicU64::new(0);

/// Each new region is a leaf until a signal finds it open, at whichever of its instructions that is.
#[region]
fn signals() {
    extern "C" fn on_signal(_: libc::c_int) {
        handler();
    }
    let set_timer = |micros| {
        let every = libc::timeval { tv_sec: 0, tv_usec: micros };
        let timer = libc::itimerval { it_interval: every, it_value: every };
        // SAFETY: the struct is whole, and the old one is not asked for.
        unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut()) };
    };
    // SAFETY: the handler does only what is safe in one.
    unsafe { libc::signal(libc::SIGALRM, on_signal as *const () as usize) };
    set_timer(100);
    for name in 0..500 {
        let region = Region::named(format!("leaf {name}")).register();
        (0..5000).for_each(|_| drop(region.enter()));
    }
    set_timer(0);
    println!("{}", HANDLED.load(Relaxed));
}

#[region]
fn leak(region: Region, leaks: bool) {
    let guard = region.enter();
    if leaks {
        std::mem::forget(guard);
    }
}

fn main() {
    match std::env::args().nth(1).expect("a scenario").as_str() {
        "walk" => {
            let mut walk = Walk { random: fastrand::Rng::with_seed(7), depths: 0, quiet: quiet_region(0) };
            (0..200_000).for_each(|_| walk.call());
            println!("{}", walk.depths);
        }
        "miss" => misses(load),
        "miss-recursive" => misses(|| lookup(Some(load))),
        "miss-interval" => misses(|| {
            let _fetch = Fetch.begin();
            linger(10);
        }),
        "bursts" => (0..300_000).for_each(write),
        "exit-after-loads" => late(serve, || {
            (0..50).for_each(|_| load());
            std::process::exit(0)
        }),
        "reset" => late(lookup, || {
            probe::reset();
            println!("{}", linger(20));
        }),
        "calling-back" => lookup(Some(|| {
            probe::scope!("between");
            (0..100_000).for_each(|_| lookup(None));
        })),
        "reentry" => reenter(),
        "elsewhere" => {
            (0..100_000).for_each(|_| serve(None));
            probe::scope!("once");
            lookup(Some(|| drop(Fetch.begin())));
        }
        "signals" => signals(),
        "leak" => {
            let region = Region::named("leaked").register();
            probe::scope!("outer");
            for call in 0..100_000 {
                leak(region, call == 90_000);
                lookup(None);
            }
        }
        other => panic!("no scenario {other}"),
    }
}
