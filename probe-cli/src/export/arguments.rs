//! What a format may attach to an item: its fields, typed, and what else is known of it.

use probe_format::schema::Value;
use probe_report::trace::Track;

use super::{Item, Source};

/// Values by name. No two have the same.
#[derive(Default)]
pub struct Arguments(pub Vec<(String, Value)>);

impl Arguments {
    /// `None` for a plain call.
    #[inline]
    pub fn of(source: &Source, item: &Item) -> Option<Self> {
        (item.payload.is_some() || !item.messages.is_empty() || item.marks().iter().any(|&(_, holds)| holds))
            .then(|| Self::all(source, item))
    }

    /// The event's and the outcome's fields alone, or an MPI call's figures.
    pub fn fields(source: &Source, item: &Item) -> Self {
        let mut list = Self::default();
        item.payload
            .iter()
            .flat_map(|payload| payload.values(source.process))
            .for_each(|(name, value)| list.add(name, value));
        item.mpi_figures().into_iter().for_each(|(name, value)| list.add(name, Value::Unsigned(value.into())));
        list
    }

    fn all(source: &Source, item: &Item) -> Self {
        let mut list = Self::fields(source, item);
        let text = |text: &str| Value::String(text.into());
        let decoded = item.payload.and_then(|payload| payload.text.as_deref());
        for (name, value) in [("outcome", item.outcome(source)), ("details", decoded)] {
            value.into_iter().for_each(|value| list.add(name, text(value)));
        }
        if let Track::Detached(_) = item.track {
            list.add("begin_thread", text(&source.threads[item.entry.thread].name));
            if !item.unfinished {
                list.add("end_thread", text(&source.threads[item.end_thread].name));
            }
        }
        for (name, _) in item.marks().into_iter().filter(|&(_, holds)| holds) {
            list.add(name, Value::Bool(true));
        }
        list
    }

    /// A name that is taken gains an underscore.
    fn add(&mut self, name: &str, value: Value) {
        let mut name = name.to_owned();
        while self.0.iter().any(|(earlier, _)| *earlier == name) {
            name.push('_');
        }
        self.0.push((name, value));
    }
}

/// By way of its digits, or 0.1 would show as 0.10000000149.
pub fn widen(number: f32) -> f64 {
    number.to_string().parse().unwrap_or(number.into())
}
