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
}

impl Walk {
    /// Half of the regions do nothing else until long after they have been taken for leaves.
    fn perhaps_more(&mut self, region: usize) {
        if self.random.u32(..if region.is_multiple_of(2) { 3 } else { 3000 }) != 0 {
            return;
        }
        match self.random.u8(..12) {
            0 => Mark.emit(),
            1 => STEPS.add(1),
            2 => self.depths += probe::stack().len(),
            3 => {
                let _fetch = Fetch.begin();
                self.call();
            }
            4 => _ = pin!(later(self)).poll(&mut Context::from_waker(Waker::noop())),
            5 if region % 2 == 1 => {
                probe::pause();
                self.call();
                probe::resume();
            }
            _ => self.call(),
        }
    }

    fn call(&mut self) {
        let region = self.random.usize(..16);
        let steps = [step::<0>, step::<1>, step::<2>, step::<3>, step::<4>, step::<5>, step::<6>, step::<7>];
        if let Some(step) = steps.get(region) {
            step(self);
        } else {
            let _guard = Region::named(region.to_string()).register().enter();
            self.perhaps_more(region);
        }
    }
}

#[region]
fn step<const REGION: usize>(walk: &mut Walk) {
    walk.perhaps_more(REGION);
}

#[region]
async fn later(walk: &mut Walk) {
    walk.call();
}

#[region]
fn load() {
    spin(2000);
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

/// Prints the time of the rare work, and of all the rest.
#[region]
fn misses(rarely: fn()) {
    let mut rare = 0;
    let ((), all) = timed(|| {
        for _ in 0..50 {
            (0..10_000).for_each(|_| serve(None));
            rare += timed(|| serve(Some(rarely))).1;
        }
    });
    println!(r#"{{"rare": {rare}, "rest": {}}}"#, all - rare);
}

#[region]
fn write(call: u64) {
    spin(if call % 64 == 63 { 20 } else { 0 });
}

/// Runs `inside` in a call that has every reason to be untimed, after its caller has spent a long time by itself.
#[region]
fn late(call: fn(Option<fn()>), inside: fn()) {
    (0..300_000).for_each(|_| call(None));
    linger(300);
    call(Some(inside));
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
fn leak(region: Region) {
    (0..100_000).for_each(|_| drop(region.enter()));
    std::mem::forget(region.enter());
}

fn main() {
    match std::env::args().nth(1).expect("a scenario").as_str() {
        "walk" => {
            let mut walk = Walk { random: fastrand::Rng::with_seed(7), depths: 0 };
            (0..200_000).for_each(|_| walk.call());
            println!("{}", walk.depths);
        }
        "miss" => misses(load),
        "miss-interval" => misses(|| {
            let _fetch = Fetch.begin();
            spin(2000);
        }),
        "bursts" => println!("{}", timed(|| (0..1_000_000).for_each(write)).1),
        "exit" => late(serve, || std::process::exit(0)),
        "reset" => late(lookup, probe::reset),
        "signals" => signals(),
        "leak" => {
            let region = Region::named("leaked").register();
            timed(|| {
                probe::scope!("outer");
                (0..100_000).for_each(|_| lookup(None));
                leak(region);
                lookup(None);
            });
        }
        other => panic!("no scenario {other}"),
    }
}
