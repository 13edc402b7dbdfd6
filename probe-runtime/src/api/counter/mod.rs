//! The four kinds of counters that [`counters!`](crate::counters!) declares.

mod attachment;
mod by_name;
mod reading;

use std::fmt;
use std::time::Duration;

pub use attachment::Attachment;
pub use by_name::{Counter, CounterKind, Counters, counters};

use crate::catalog::Site;
use crate::recorder;
use reading::read;

macro_rules! counter {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        pub struct $name(Site);

        impl $name {
            #[doc(hidden)]
            pub const fn __new(site: Site) -> Self {
                Self(site)
            }

            #[doc(hidden)]
            pub const fn __site(&self) -> &Site {
                &self.0
            }

            /// Makes it count until the guard is dropped, as [`Counter::attach_scoped`] does.
            pub fn attach_scoped(&'static self) -> Attachment {
                Attachment::new(&self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.debug_tuple(stringify!($name)).field(&self.0.name().unwrap_or_default()).finish()
            }
        }
    };
}

counter! {
    /// A counter that adds up, such as bytes sent. Threads add without contending.
    Sum
}

counter! {
    /// A counter that goes up and down, such as a queue's depth. It keeps its peak, and stays true through a pause.
    Gauge
}

counter! {
    /// A counter of time. It adds the clock's ticks, and converts them only when it is read.
    Timer
}

counter! {
    /// A counter of values by their size, such as message sizes. Each bucket spans at most a sixteenth of its values.
    Histogram
}

impl Sum {
    /// Adds to the sum, if the counter is attached.
    #[inline(always)]
    pub fn add(&'static self, amount: u64) {
        if !self.0.is_off() {
            recorder::add(&self.0, amount);
        }
    }

    /// The sum over all threads, ended ones too. Reading takes a lock.
    #[must_use]
    pub fn get(&'static self) -> u64 {
        read(&self.0).value as u64
    }
}

impl Gauge {
    /// Raises the value, if the counter is attached.
    #[inline(always)]
    pub fn add(&'static self, amount: i64) {
        if !self.0.is_off() {
            recorder::change_gauge(&self.0, move |value| value.wrapping_add(amount));
        }
    }

    /// Lowers the value, if the counter is attached.
    #[inline(always)]
    pub fn sub(&'static self, amount: i64) {
        self.add(amount.wrapping_neg());
    }

    /// Replaces the value, if the counter is attached.
    #[inline(always)]
    pub fn set(&'static self, value: i64) {
        if !self.0.is_off() {
            recorder::change_gauge(&self.0, move |_| value);
        }
    }

    /// The value now.
    #[must_use]
    pub fn get(&'static self) -> i64 {
        read(&self.0).value as i64
    }

    /// The highest value since the start, or since the latest [`reset`](crate::reset).
    #[must_use]
    pub fn peak(&'static self) -> i64 {
        read(&self.0).peak
    }
}

impl Timer {
    /// Starts to time, until the guard is dropped. Timings may overlap, and may end on another thread.
    #[inline(always)]
    pub fn start(&'static self) -> Timing {
        Timing { timer: self, started: if self.0.is_off() { 0 } else { recorder::start_timer(&self.0) } }
    }

    /// The sum of all ended timings.
    #[must_use]
    pub fn get(&'static self) -> Duration {
        Duration::from_nanos(read(&self.0).value as u64)
    }
}

/// A running [`Timer`]. Dropping it adds the time.
#[must_use = "the timing ends when its guard is dropped; bind it, as in `let _timing = ...`"]
#[derive(Debug)]
pub struct Timing {
    timer: &'static Timer,
    /// Zero if it is not recorded.
    started: u64,
}

impl Drop for Timing {
    #[inline(always)]
    fn drop(&mut self) {
        if self.started != 0 {
            recorder::stop_timer(&self.timer.0, self.started);
        }
    }
}

impl Histogram {
    /// Counts a value, if the counter is attached.
    #[inline(always)]
    pub fn record(&'static self, value: u64) {
        if !self.0.is_off() {
            recorder::record(&self.0, value);
        }
    }

    /// How many values were recorded. A [`snapshot`](crate::snapshot()) has the buckets.
    #[must_use]
    pub fn get(&'static self) -> u64 {
        read(&self.0).value as u64
    }
}
