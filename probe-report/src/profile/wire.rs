//! The messages of a reduction. Both ends run the same release, so this is no contract.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use probe_format::{Kind, Probe};

use super::distribution::Distribution;
use super::lane::Figure;
use super::spread::Extremes;
use super::{Cause, Number, RankSet};
use crate::process::Shortfalls;

pub(super) trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

/// Sends the listed fields in order. Those after the semicolon are not sent, and arrive as their default.
macro_rules! wire_struct {
    ($name:ident: $($field:tt),* $(; $($unsent:ident),*)?) => {
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::take(bytes)?,)* $($($unsent: Default::default()),*)? })
            }
        }
    };
}
pub(super) use wire_struct;

wire_struct!(Probe: kind, name, path, level, category, file, line, description, group, reached; origin, schema);
wire_struct!(Shortfalls: lost_events, misuses, missed, too_deep, slept_ns);
wire_struct!(Extremes: ranks, sum, min, max, slowest);
wire_struct!(Distribution: 0);
wire_struct!(RankSet: 0);

macro_rules! wire_integers {
    ($($integer:ty),*) => {$(
        impl Wire for $integer {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self::from_le_bytes(bytes.split_off(..size_of::<Self>())?.try_into().ok()?))
            }
        }
    )*};
}
wire_integers!(u8, u16, u32, u64, usize, u128, i128);

/// Sends a type as another.
macro_rules! wire_as {
    ($name:ty, $sent:ty, $to:expr, $from:expr) => {
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                let to: fn(&Self) -> $sent = $to;
                to(self).put(out);
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let from: fn($sent) -> Option<Self> = $from;
                from(Wire::take(bytes)?)
            }
        }
    };
}
wire_as!(bool, u8, |&truth| truth.into(), |byte| Some(byte != 0));
wire_as!(Kind, u32, |&kind| kind as u32, Kind::from_number);
wire_as!(String, Vec<u8>, |text| text.as_bytes().to_vec(), |bytes| String::from_utf8(bytes).ok());
wire_as!(Arc<Probe>, Probe, |probe| Probe::clone(probe), |probe| Some(Arc::new(probe)));
wire_as!(RangeInclusive<u32>, (u32, u32), |range| (*range.start(), *range.end()), |(first, last)| {
    (first <= last).then_some(first..=last)
});
wire_as!(Cause, u8, |&cause| cause as u8, |number| Cause::ALL.into_iter().find(|&cause| cause as u8 == number));
wire_as!(
    Number,
    (bool, i128),
    |number| match *number {
        Number::Integer(integer) => (false, integer),
        Number::Float(float) => (true, float.to_bits().into()),
    },
    |(is_float, bits)| Some(if is_float { Number::Float(f64::from_bits(bits as u64)) } else { Number::Integer(bits) })
);
wire_as!(
    Figure,
    (u8, (usize, Option<String>)),
    |figure| match figure {
        Figure::Row(index) => (0, (*index, None)),
        Figure::Node(place) => (1, (*place, None)),
        Figure::EventTime(key) => (2, key.clone()),
        Figure::EventCount(key) => (3, key.clone()),
    },
    |(tag, key)| match tag {
        0 => Some(Figure::Row(key.0)),
        1 => Some(Figure::Node(key.0)),
        2 => Some(Figure::EventTime(key)),
        3 => Some(Figure::EventCount(key)),
        _ => None,
    }
);

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::take(bytes)?, B::take(bytes)?))
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        if bool::take(bytes)? { T::take(bytes).map(Some) } else { Some(None) }
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        (0..usize::take(bytes)?).map(|_| T::take(bytes)).collect()
    }
}

impl<T: Wire + Ord + Clone> Wire for BTreeSet<T> {
    fn put(&self, out: &mut Vec<u8>) {
        Vec::from_iter(self.iter().cloned()).put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Vec::take(bytes).map(Self::from_iter)
    }
}

impl<K: Wire + Ord, V: Wire> Wire for BTreeMap<K, V> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        for (key, value) in self {
            key.put(out);
            value.put(out);
        }
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        (0..usize::take(bytes)?).map(|_| Wire::take(bytes)).collect()
    }
}
