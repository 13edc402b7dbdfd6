//! The fields of events: their types, and how their values are read from a trace without the program.

use std::fmt;

use crate::Units;
use crate::collections::Map;
use crate::layout::{field, halves, outcome};
pub use crate::words::CUT_MARK;
use crate::words::{Block, cut};

/// How a field's type is written: one word for each level, outermost first, with a code in its low half.
pub mod code {
    /// An unsigned integer; the high half is its size in 16-bit units.
    pub const UNSIGNED: u32 = 1;
    /// A signed integer; the high half is its size in units.
    pub const SIGNED: u32 = 2;
    /// A float; the high half is its size in units.
    pub const FLOAT: u32 = 3;
    /// One unit, 0 or 1.
    pub const BOOL: u32 = 4;
    /// Two units.
    pub const CHAR: u32 = 5;
    /// A unit with the length in bytes, then UTF-8, padded to a whole unit.
    pub const STRING: u32 = 6;
    /// A unit of 0, or of 1 and then a value of the next word's type.
    pub const OPTION: u32 = 7;
    /// As many values of the next word's type as the high half says.
    pub const ARRAY: u32 = 8;
}

/// Empty arrays take no room in a file, so their number needs a bound of its own.
const MAX_EMPTY_VALUES: usize = 256;
const MAX_TYPE_DEPTH: usize = 32;
/// Of one event, or of one of its outcomes.
const MAX_FIELDS: usize = 1024;
/// Of a field or an outcome.
const MAX_NAME_BYTES: usize = 256;

/// A named, typed field.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name, or its position in a tuple: `0`, or in an outcome `outcome.0` if the event has a `0` too.
    pub name: String,
    /// Whether the statistics total it.
    pub summed: bool,
    levels: Vec<u64>,
}

impl Field {
    /// Whether its values are floats.
    pub fn is_float(&self) -> bool {
        self.levels.first().is_some_and(|&level| halves(level).0 == code::FLOAT)
    }
}

/// The fields and outcomes of an event.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    fields: Map<u32, Vec<Field>>,
    outcomes: Map<u32, String>,
}

impl Schema {
    /// Takes the block of a field or an outcome. `None` if it is not whole.
    pub fn add(&mut self, block: Block) -> Option<()> {
        let owner = block.halves(1).1;
        let mut words = block.from(2);
        if block.kind == outcome::KIND {
            self.outcomes.insert(owner, cut(words.text()?, MAX_NAME_BYTES));
        } else {
            let (summed, name) = (words.word()? != 0, cut(words.text()?, MAX_NAME_BYTES));
            let is_taken = owner != field::OF_EVENT && self.fields().iter().any(|own| own.name == name);
            // Equal names are the author's wish for one total. Equal positions are not.
            let name = if is_taken && name.parse::<u32>().is_ok() { format!("outcome.{name}") } else { name };
            let levels = (words.0.len() <= MAX_TYPE_DEPTH).then(|| words.0.to_vec())?;
            let fields = self.fields.get_or_default(owner);
            (fields.len() < MAX_FIELDS).then(|| fields.push(Field { name, summed, levels }))?;
        }
        Some(())
    }

    /// The event's own fields.
    pub fn fields(&self) -> &[Field] {
        self.exit_fields(field::OF_EVENT)
    }

    /// The fields that an outcome adds.
    pub fn exit_fields(&self, outcome: u32) -> &[Field] {
        self.fields.get(&outcome).map_or(&[], Vec::as_slice)
    }

    /// The name of an outcome, if it has one.
    pub fn outcome(&self, number: u32) -> Option<&str> {
        if number == outcome::ABANDONED { Some("abandoned") } else { self.outcomes.get(&number).map(String::as_str) }
    }

    /// The fields that a row of this outcome totals, in the row's order.
    pub fn summed(&self, outcome: u32) -> impl Iterator<Item = &Field> {
        self.fields().iter().chain(self.exit_fields(outcome)).filter(|field| field.summed)
    }
}

/// A field's value.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Any unsigned integer.
    Unsigned(u128),
    /// Any signed integer.
    Signed(i128),
    /// An `f32`, kept apart because widening it would change how it prints.
    F32(f32),
    /// An `f64`.
    F64(f64),
    /// A `bool`.
    Bool(bool),
    /// A `char`.
    Char(char),
    /// A string, ending in [`CUT_MARK`] if it was cut.
    String(String),
    /// An `Option` with no value. One with a value reads as that value.
    None,
    /// An array.
    Array(Vec<Value>),
}

/// The fields with their values in `units`, as far as those are whole.
pub fn values<'a>(fields: &'a [Field], units: &'a [u16]) -> impl Iterator<Item = (&'a str, Value)> {
    let (mut units, mut allowance) = (Units(units), MAX_EMPTY_VALUES + MAX_TYPE_DEPTH * units.len());
    fields.iter().map_while(move |field| Some((field.name.as_str(), read(&field.levels, &mut units, &mut allowance)?)))
}

fn read(levels: &[u64], units: &mut Units, allowance: &mut usize) -> Option<Value> {
    *allowance = allowance.checked_sub(1)?;
    let (&level, inner) = levels.split_first()?;
    let (code, size) = halves(level);
    Some(match (code, size as usize) {
        (code::UNSIGNED, size @ 1..=8) => Value::Unsigned(units.number(size)?),
        (code::SIGNED, size @ 1..=8) => {
            let spare = 128 - 16 * size;
            Value::Signed((units.number(size)? << spare) as i128 >> spare)
        }
        (code::FLOAT, 2) => Value::F32(f32::from_bits(units.u32()?)),
        (code::FLOAT, 4) => Value::F64(f64::from_bits(units.u64()?)),
        (code::BOOL, _) => Value::Bool(units.u16()? != 0),
        (code::CHAR, _) => Value::Char(char::from_u32(units.u32()?)?),
        (code::STRING, _) => Value::String(units.string()?),
        (code::OPTION, _) if units.u16()? == 0 => Value::None,
        (code::OPTION, _) => read(inner, units, allowance)?,
        (code::ARRAY, length) => {
            Value::Array((0..length).map(|_| read(inner, units, allowance)).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(number) => number.fmt(out),
            Self::Signed(number) => number.fmt(out),
            Self::F32(number) => write!(out, "{number:?}"),
            Self::F64(number) => write!(out, "{number:?}"),
            Self::Bool(flag) => flag.fmt(out),
            Self::Char(letter) => letter.fmt(out),
            Self::String(text) => text.fmt(out),
            Self::None => out.write_str("None"),
            Self::Array(values) => {
                out.write_str("[")?;
                for (index, value) in values.iter().enumerate() {
                    write!(out, "{}{value}", if index == 0 { "" } else { ", " })?;
                }
                out.write_str("]")
            }
        }
    }
}
