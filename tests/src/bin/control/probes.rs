//! The probes that the scenarios share, and ways to have each kind open at once.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};
use std::thread::{self, JoinHandle};

use probe::{Detached, Event, Guard, Interval, Outcome, Phase, Region, Timing, region};

#[derive(Event)]
pub struct Tick {
    #[event(sum)]
    pub amount: u32,
}

#[derive(Event)]
#[event(outcome = Ended)]
pub struct Nested;

#[derive(Event)]
#[event(outcome = Ended)]
pub struct Apart;

#[derive(Outcome)]
pub enum Ended {
    Well,
}

#[derive(Phase)]
pub enum Stage {
    Busy,
}

probe::counters! {
    pub static SUM: Sum;
    pub static DEPTH: Gauge;
    pub static TIMER: Timer;
    pub static SIZES: Histogram;
}

/// Ready at its second poll.
#[region]
pub async fn task() {
    let mut polled = false;
    poll_fn(|_| if std::mem::replace(&mut polled, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}

pub fn poll(future: Pin<&mut (impl Future<Output = ()> + ?Sized)>) -> Poll<()> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// One of everything that lasts. Each adds one to its count when it ends, and the gauge keeps one.
pub struct Everything {
    call: Guard,
    nested: Interval<Nested>,
    apart: Detached<Apart>,
    timing: Timing,
    future: Pin<Box<dyn Future<Output = ()>>>,
}

impl Everything {
    pub fn begin() -> Self {
        let mut future = Box::pin(task());
        assert!(poll(future.as_mut()).is_pending());
        Stage::Busy.switch();
        DEPTH.add(3);
        let call = Region::named("call").register().enter();
        Self { call, nested: Nested.begin(), apart: Apart.begin_detached(), timing: TIMER.start(), future }
    }

    pub fn end(mut self) {
        Tick { amount: 10 }.emit();
        SUM.add(1);
        SIZES.record(100);
        DEPTH.sub(2);
        self.nested.end(Ended::Well);
        self.apart.end(Ended::Well);
        drop((self.call, self.timing));
        Stage::stop();
        assert!(poll(self.future.as_mut()).is_ready());
    }
}

pub fn once() {
    Everything::begin().end();
}

/// A thread that has everything open, and meets no probe until it is told to end.
pub struct Idler(mpsc::Sender<()>, JoinHandle<()>);

impl Idler {
    pub fn start(before: fn()) -> Self {
        let ((begun, has_begun), (wake, woken)) = (mpsc::channel(), mpsc::channel());
        let thread = thread::spawn(move || {
            before();
            let everything = Everything::begin();
            begun.send(()).unwrap();
            woken.recv().unwrap();
            everything.end();
        });
        has_begun.recv().unwrap();
        Self(wake, thread)
    }

    pub fn end(self) {
        self.0.send(()).unwrap();
        self.1.join().unwrap();
    }
}
