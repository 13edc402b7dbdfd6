//! Regions that run and wait in known ways. Each scenario prints what the threads' own clocks say of them, as JSON.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::pin::pin;
use std::sync::{Barrier, Mutex};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};
use std::{env, mem, thread};

use probe::{Region, region};
use probe_tests::scenario::cpu_time;

/// The elapsed and the CPU time of each region.
static OWN: Mutex<BTreeMap<&str, [u64; 2]>> = Mutex::new(BTreeMap::new());

fn spin(micros: u64) {
    let end = cpu_time() + Duration::from_micros(micros);
    while cpu_time() < end {}
}

fn sleep(micros: u64) {
    thread::sleep(Duration::from_micros(micros));
}

fn measured(name: &'static str, work: impl FnOnce()) {
    let region = Region::named(name).register();
    let (start, cpu_before) = (Instant::now(), cpu_time());
    {
        let _call = region.enter();
        work();
    }
    let (cpu, elapsed) = (cpu_time() - cpu_before, start.elapsed());
    let mut own = OWN.lock().unwrap();
    let sums = own.entry(name).or_default();
    *sums = [sums[0] + elapsed.as_nanos() as u64, sums[1] + cpu.as_nanos() as u64];
}

fn on_threads(threads: usize, work: impl Fn() + Sync) {
    let ready = Barrier::new(threads);
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(|| (ready.wait(), work())))));
}

/// For this thread, and those that it starts.
fn keep_to_one_core() {
    // SAFETY: zeros are a valid set, and the length is its own.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
    }
}

fn kinds() {
    let lock = Mutex::new(());
    measured("caller", || {
        for _ in 0..100 {
            measured("spins", || spin(1000));
            measured("naps", || sleep(250));
            measured("both", || (spin(500), sleep(500)).1);
            (0..200).for_each(|_| drop(Region::named("tiny").register().enter()));
        }
    });
    on_threads(3, || {
        for _ in 0..30 {
            let mut held = None;
            measured("locks", || held = Some(lock.lock().unwrap()));
            measured("holds", || spin(1000));
        }
    });
    keep_to_one_core();
    on_threads(3, || (0..10).for_each(|_| measured("crowded", || spin(5000))));
}

fn short_waits() {
    for _ in 0..2000 {
        measured("dozes", || sleep(1));
        measured("works", || spin(25));
    }
}

fn share_then_sleep() {
    keep_to_one_core();
    on_threads(2, || measured("both", || (spin(40_000), sleep(200_000)).1));
}

/// The sleep counts at the outer `even`, and is in the total of `odd` all the same.
#[region]
fn even(depth: u32) {
    if depth == 0 { sleep(60_000) } else { odd(depth - 1) }
}

#[region]
fn odd(depth: u32) {
    even(depth - 1);
}

#[region]
async fn blocks_in_a_poll() {
    sleep(40_000);
}

#[derive(probe::Event)]
struct Fetch;

fn shapes() {
    even(4);
    assert!(pin!(blocks_in_a_poll()).poll(&mut Context::from_waker(Waker::noop())).is_ready());
    measured("around an interval", || {
        let _fetch = Fetch.begin();
        sleep(40_000);
    });
}

/// Only the spinning is in the window, and another thread sleeps all through it.
fn window() {
    let (asleep, done) = (Barrier::new(2), Barrier::new(2));
    thread::scope(|scope| {
        scope.spawn(|| {
            let _call = Region::named("bystander").register().enter();
            spin(60_000);
            asleep.wait();
            done.wait();
        });
        let _call = Region::named("steered").register().enter();
        asleep.wait();
        sleep(60_000);
        probe::reset();
        spin(20_000);
        probe::pause();
        spin(60_000);
        sleep(60_000);
        probe::resume();
        spin(20_000);
        done.wait();
    });
}

/// With a peak of memory that has passed, and two calls that never end.
fn hang() {
    drop(black_box(vec![1u8; 96 << 20]));
    thread::spawn(|| measured("asleep", || sleep(u64::MAX)));
    measured("spinning", || {
        spin(300_000);
        let snapshot = probe::snapshot();
        let row = snapshot.regions().iter().find(|row| row.name == "asleep").unwrap();
        assert!(row.cpu_ns.unwrap() < row.total_ns / 20 && row.self_cpu_ns == row.cpu_ns, "{row:?}");
        println!("ready");
        spin(u64::from(u32::MAX));
    });
}

fn names() {
    for name in ["tests::a_name_that_is_longer_than_the_systems", "short", &"é".repeat(200)] {
        let builder = thread::Builder::new().name(name.to_owned());
        builder.spawn(|| measured("named", || {})).unwrap().join().unwrap();
    }
}

fn pool(jobs: &[u64]) {
    let queue = Mutex::new(jobs.iter());
    on_threads(3, || {
        std::iter::from_fn(|| queue.lock().unwrap().next()).for_each(|&job| measured("job", || sleep(job)))
    });
}

/// Two threads, of which the quicker waits for the other in a region whose name says nothing.
fn pair() {
    let meeting = Barrier::new(2);
    let run = |micros| {
        measured("wait_for_disk", || sleep(micros));
        measured("combine", || _ = meeting.wait());
    };
    thread::scope(|scope| {
        for (name, micros) in [("quick", 40_000), ("slow", 400_000)] {
            thread::Builder::new().name(name.to_owned()).spawn_scoped(scope, move || run(micros)).unwrap();
        }
    });
}

fn main() {
    let lock = Mutex::new(());
    match &*env::args().nth(1).unwrap() {
        "kinds" => kinds(),
        "short" => short_waits(),
        "shares-then-sleeps" => share_then_sleep(),
        "shapes" => shapes(),
        "window" => window(),
        "hang" => hang(),
        "names" => names(),
        "idle main" => measured("joins", || on_threads(1, || measured("works", || spin(100_000)))),
        "reads" => measured("parses", || (spin(2000), measured("reads", || sleep(150_000))).1),
        "contended" => on_threads(4, || {
            for _ in 0..20 {
                measured("update", || (lock.lock().unwrap(), sleep(4000)).1);
                sleep(200);
            }
        }),
        "independent" => on_threads(4, || (0..20).for_each(|_| measured("fetch", || sleep(10_000)))),
        "crowded" => {
            keep_to_one_core();
            on_threads(4, || (0..10).for_each(|_| measured("compute", || spin(8000))));
        }
        "largest job" => pool(&[[400_000].as_slice(), &[5000; 12]].concat()),
        "pair" => pair(),
        other => panic!("there is no scenario `{other}`"),
    }
    println!("{}", serde_json::json!(*OWN.lock().unwrap()));
}
