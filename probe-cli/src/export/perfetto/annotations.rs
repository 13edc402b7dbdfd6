//! What Perfetto shows as a slice's arguments.

use probe_format::schema::Value;

use super::proto::{DebugAnnotation, Scalar};
use crate::export::arguments::{Arguments, widen};
use crate::export::{Item, Source};

/// `None` for a plain call.
#[inline]
pub fn of(source: &Source, item: &Item) -> Option<Vec<DebugAnnotation>> {
    Arguments::of(source, item).map(|list| list.0.into_iter().map(|(name, value)| named(name, value)).collect())
}

pub fn named(name: impl Into<String>, value: Value) -> DebugAnnotation {
    DebugAnnotation { name: Some(name.into()), ..typed(value) }
}

/// What the trace processor's SQL cannot hold goes as text: integers beyond `i64`, NaN, `None` and empty arrays.
fn typed(value: Value) -> DebugAnnotation {
    let scalar = match value {
        Value::Array(values) if !values.is_empty() => {
            return DebugAnnotation { array_values: values.into_iter().map(typed).collect(), ..Default::default() };
        }
        Value::Unsigned(number) if i64::try_from(number).is_ok() => Scalar::Uint(number as u64),
        Value::Signed(number) if i64::try_from(number).is_ok() => Scalar::Int(number as i64),
        Value::F32(number) if !number.is_nan() => Scalar::Double(widen(number)),
        Value::F64(number) if !number.is_nan() => Scalar::Double(number),
        Value::Bool(flag) => Scalar::Bool(flag),
        Value::String(text) => Scalar::String(text),
        other => Scalar::String(other.to_string()),
    };
    DebugAnnotation { value: Some(scalar), ..Default::default() }
}
