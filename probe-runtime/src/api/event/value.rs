//! The types that an event's fields may have, and how each is written and read back.

use probe_format::layout::pair;
use probe_format::schema::code;

use crate::catalog::{Reader, Shape};
use crate::recorder::{Addend, Body};

/// Lets a type of your own be an event's field, by converting it to and from a type that can.
///
/// Those are integers, floats, `bool`, `char`, `&str`, `String`, arrays and `Option`s of these, and other `Field`s.
/// Reports show the raw value. `#[event(sum)]` works if that is a number.
///
/// ```
/// use std::time::Duration;
///
/// struct Timeout(Duration);
///
/// impl probe::Field for Timeout {
///     type Raw = f64;
///
///     fn to_raw(&self) -> f64 {
///         self.0.as_secs_f64()
///     }
///
///     fn from_raw(seconds: f64) -> Self {
///         Self(Duration::from_secs_f64(seconds))
///     }
/// }
///
/// #[derive(probe::Event)]
/// struct Retry { #[event(sum)] after: Timeout }
///
/// Retry { after: Timeout(Duration::from_millis(20)) }.emit();
/// ```
pub trait Field: Sized {
    /// What is stored.
    type Raw;

    /// Runs while the event is recorded, perhaps more than once, so keep it cheap and free of probes.
    fn to_raw(&self) -> Self::Raw;

    /// Runs only to rebuild the event for its decoder.
    fn from_raw(raw: Self::Raw) -> Self;
}

/// A field's type, whose strings can be read back if they live for `'r`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of an event",
    label = "not a field type",
    note = "use an integer, a float, `bool`, `char`, `&str`, `String`, an array or `Option` of these, \
            or implement `probe::Field`"
)]
pub trait Value<'r>: Sized {
    const SHAPE: Shape;

    fn write(&self, body: &mut Body);

    /// `keep` makes a string last.
    fn read<'b>(reader: &mut Reader<'b>, keep: fn(&'b str) -> &'r str) -> Option<Self>;
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`#[event(sum)]` needs a number, and `{Self}` is not one",
    label = "not a number",
    note = "remove `sum`, or sum a field that is an integer or a float"
)]
pub trait Summable {
    fn addend(&self) -> Addend;
}

#[diagnostic::do_not_recommend]
impl<'r, T: Field<Raw: Value<'r>>> Value<'r> for T {
    const SHAPE: Shape = T::Raw::SHAPE;

    #[inline]
    fn write(&self, body: &mut Body) {
        self.to_raw().write(body);
    }

    fn read<'b>(reader: &mut Reader<'b>, keep: fn(&'b str) -> &'r str) -> Option<Self> {
        T::Raw::read(reader, keep).map(T::from_raw)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Field<Raw: Summable>> Summable for T {
    #[inline]
    fn addend(&self) -> Addend {
        self.to_raw().addend()
    }
}

/// A type that is stored as one number of whole units.
macro_rules! scalar {
    ($code:ident: $($type:ty),* => |$value:ident| $to_bits:expr, |$bits:ident| $from_bits:expr) => {$(
        #[diagnostic::do_not_recommend]
        #[allow(clippy::unnecessary_cast, reason = "one of the types is the one cast to")]
        impl<'r> Value<'r> for $type {
            const SHAPE: Shape = Shape::plain(code::$code, size_of::<Self>().div_ceil(2));

            #[inline(always)]
            fn write(&self, body: &mut Body) {
                let $value = *self;
                body.number(size_of::<Self>().div_ceil(2), $to_bits);
            }

            fn read<'b>(reader: &mut Reader<'b>, _: fn(&'b str) -> &'r str) -> Option<Self> {
                let $bits = reader.number(size_of::<Self>().div_ceil(2))?;
                $from_bits
            }
        }
    )*};
}

scalar!(UNSIGNED: u8, u16, u32, u64, u128, usize => |value| value as u128, |bits| Some(bits as Self));
scalar!(SIGNED: i8, i16, i32, i64, i128, isize => |value| value as u128, |bits| Some(bits as Self));
scalar!(FLOAT: f32, f64 => |value| value.to_bits().into(), |bits| Some(Self::from_bits(bits as _)));
scalar!(BOOL: bool => |value| value.into(), |bits| Some(bits != 0));
scalar!(CHAR: char => |value| value.into(), |bits| Self::from_u32(bits as u32));

macro_rules! summable {
    ($($type:ty),* => |$value:ident| $addend:expr) => {$(
        #[diagnostic::do_not_recommend]
        #[allow(clippy::useless_conversion, reason = "one of the types is the one converted to")]
        impl Summable for $type {
            #[inline(always)]
            fn addend(&self) -> Addend {
                let $value = *self;
                $addend
            }
        }
    )*};
}

summable!(u8, u16, u32, u64, i8, i16, i32, i64, i128 => |value| Addend::Integer(value.into()));
summable!(usize, isize, u128 => |value| Addend::Integer(value.try_into().unwrap_or(i128::MAX)));
summable!(f32, f64 => |value| Addend::Float(value.into()));

#[diagnostic::do_not_recommend]
impl<'r: 'a, 'a> Value<'r> for &'a str {
    const SHAPE: Shape = Shape::plain(code::STRING, 0);

    #[inline]
    fn write(&self, body: &mut Body) {
        body.string(self);
    }

    fn read<'b>(reader: &mut Reader<'b>, keep: fn(&'b str) -> &'r str) -> Option<Self> {
        reader.string().map(keep)
    }
}

#[diagnostic::do_not_recommend]
impl<'r> Value<'r> for String {
    const SHAPE: Shape = Shape::plain(code::STRING, 0);

    #[inline]
    fn write(&self, body: &mut Body) {
        body.string(self);
    }

    fn read<'b>(reader: &mut Reader<'b>, _: fn(&'b str) -> &'r str) -> Option<Self> {
        reader.string().map(str::to_owned)
    }
}

#[diagnostic::do_not_recommend]
impl<'r, T: Value<'r>> Value<'r> for Option<T> {
    const SHAPE: Shape = Shape { word: pair(code::OPTION, 0), inner: Some(&T::SHAPE) };

    #[inline]
    fn write(&self, body: &mut Body) {
        body.u16(self.is_some().into());
        self.iter().for_each(|value| value.write(body));
    }

    fn read<'b>(reader: &mut Reader<'b>, keep: fn(&'b str) -> &'r str) -> Option<Self> {
        if reader.number(1)? == 0 { Some(None) } else { T::read(reader, keep).map(Some) }
    }
}

#[diagnostic::do_not_recommend]
impl<'r, T: Value<'r>, const N: usize> Value<'r> for [T; N] {
    const SHAPE: Shape = Shape { word: pair(code::ARRAY, N as u32), inner: Some(&T::SHAPE) };

    #[inline]
    fn write(&self, body: &mut Body) {
        self.iter().for_each(|value| value.write(body));
    }

    fn read<'b>(reader: &mut Reader<'b>, keep: fn(&'b str) -> &'r str) -> Option<Self> {
        (0..N).map(|_| T::read(reader, keep)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}
