//! What Perfetto shows as a slice's arguments: its fields, typed, and what else is known of it.

use probe_format::schema::Value;
use probe_format::trace::Track;

use super::proto::{DebugAnnotation, Scalar};
use crate::export::{Item, Source};

/// `None` for a plain call.
#[inline]
pub fn of(source: &Source, item: &Item) -> Option<Vec<DebugAnnotation>> {
    (item.payload.is_some() || item.unfinished || item.clipped).then(|| list(source, item))
}

fn list(source: &Source, item: &Item) -> Vec<DebugAnnotation> {
    let mut list = Vec::new();
    let text = |text: &str| Value::String(text.into());
    if let Some(payload) = item.payload {
        // An interval that never ended has no outcome, and none of an outcome's fields.
        let outcome = payload.outcome(source.process).filter(|_| !item.unfinished);
        payload.values(source.process).for_each(|(name, value)| add(&mut list, name, value));
        for (name, value) in [("outcome", outcome), ("details", payload.text.as_deref())] {
            value.into_iter().for_each(|value| add(&mut list, name, text(value)));
        }
    }
    if let Track::Detached(_) = item.track {
        add(&mut list, "begin_thread", text(&source.threads[item.entry.thread].name));
        if !item.unfinished {
            add(&mut list, "end_thread", text(&source.threads[item.end_thread].name));
        }
    }
    if item.unfinished {
        add(&mut list, "unfinished", Value::Bool(true));
    }
    if item.clipped {
        add(&mut list, "clipped", Value::Bool(true));
    }
    list
}

/// Perfetto keeps one argument of each name, so a name that is taken gains an underscore.
fn add(list: &mut Vec<DebugAnnotation>, name: &str, value: Value) {
    let mut name = name.to_owned();
    while list.iter().any(|earlier| earlier.name.as_ref() == Some(&name)) {
        name.push('_');
    }
    list.push(DebugAnnotation { name: Some(name), ..typed(value) });
}

/// What the trace processor's SQL cannot hold goes as text: integers beyond `i64`, NaN, `None` and empty arrays.
fn typed(value: Value) -> DebugAnnotation {
    let scalar = match value {
        Value::Array(values) if !values.is_empty() => {
            return DebugAnnotation { array_values: values.into_iter().map(typed).collect(), ..Default::default() };
        }
        Value::Unsigned(number) if i64::try_from(number).is_ok() => Scalar::Uint(number as u64),
        Value::Signed(number) if i64::try_from(number).is_ok() => Scalar::Int(number as i64),
        // By way of its digits, or 0.1 would show as 0.10000000149.
        Value::F32(number) if !number.is_nan() => Scalar::Double(number.to_string().parse().unwrap_or(number.into())),
        Value::F64(number) if !number.is_nan() => Scalar::Double(number),
        Value::Bool(flag) => Scalar::Bool(flag),
        Value::String(text) => Scalar::String(text),
        other => Scalar::String(other.to_string()),
    };
    DebugAnnotation { value: Some(scalar), ..Default::default() }
}
