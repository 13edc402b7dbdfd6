//! Numbers for people. All of it is integer arithmetic, because the host may have floating-point traps on.

use crate::profile::Number;

/// An exact count, in groups of three digits.
pub fn count(number: impl Into<i128>) -> String {
    in_groups(number.into())
}

fn in_groups(number: i128) -> String {
    let digits = number.unsigned_abs().to_string();
    let mut text = String::from(if number < 0 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A count and the noun that agrees with it.
pub fn counted(number: impl TryInto<u64>, one: &str, several: &str) -> String {
    with_noun(number.try_into().unwrap_or(u64::MAX), one, several)
}

#[inline(never)]
fn with_noun(number: u64, one: &str, several: &str) -> String {
    format!("{} {}", count(number), if number == 1 { one } else { several })
}

/// A time to three digits. Long ones stay in seconds, so that they can be compared at a glance.
pub fn time(nanos: u64) -> String {
    match Decimal::whole(nanos.into()).scaled() {
        _ if nanos < 1000 => format!("{nanos} ns"),
        (digits, 1) => format!("{digits} µs"),
        (digits, 2) => format!("{digits} ms"),
        (digits, 3) => format!("{digits} s"),
        _ => format!("{} s", count(nanos.saturating_add(500_000_000) / 1_000_000_000)),
    }
}

/// A time whose digits line up with those of other units.
pub fn time_cell(nanos: u64) -> String {
    let text = time(nanos);
    if text.ends_with(" s") { text + " " } else { text }
}

/// A size to three digits, in powers of a thousand.
pub fn bytes(size: u64) -> String {
    if size < 1000 { format!("{size} B ") } else { format!("{}B", Decimal::whole(size.into()).with_prefix(" ")) }
}

/// A share to a tenth of a percent; nothing if there is no whole.
pub fn percent(part: u64, whole: u64) -> String {
    match (u128::from(part) * 1000 + u128::from(whole / 2)).checked_div(whole.into()) {
        None => String::new(),
        Some(0) if part > 0 => "<0.1%".to_owned(),
        Some(tenths) => format!("{}.{}%", tenths / 10, tenths % 10),
    }
}

/// Millionths as a percentage, with as many decimals as that takes.
pub fn exact_percent(millionths: u64) -> String {
    let decimals = format!(".{:04}", millionths % 10_000);
    format!("{}{}%", millionths / 10_000, decimals.trim_end_matches('0').trim_end_matches('.'))
}

/// The total of a field: exact for integers, three digits for floats.
pub fn sum(number: Number) -> String {
    match number {
        Number::Integer(number) => count(number),
        Number::Float(float) => match (Decimal::of(number), float.to_bits()) {
            (Some(finite), _) => finite.plain(),
            (None, bits) if bits == f64::INFINITY.to_bits() => "inf".to_owned(),
            (None, bits) if bits == f64::NEG_INFINITY.to_bits() => "-inf".to_owned(),
            (None, _) => "NaN".to_owned(),
        },
    }
}

/// An amount for each second of `nanos`; nothing if that is no number.
pub fn rate(amount: Number, nanos: u64) -> String {
    let rate = Decimal::of(amount).and_then(|amount| amount.over(nanos));
    rate.map_or_else(String::new, |rate| Decimal { exponent: rate.exponent + 9, ..rate }.plain())
}

/// The mean of `count` values; nothing if there are none.
pub fn mean(sum: u128, count: u64) -> String {
    Decimal::whole(sum).over(count).map_or_else(String::new, Decimal::plain)
}

/// `digits` times ten to the `exponent`.
#[derive(Clone, Copy)]
struct Decimal {
    negative: bool,
    digits: u128,
    exponent: i32,
}

impl Decimal {
    fn whole(digits: u128) -> Self {
        Self { negative: false, digits, exponent: 0 }
    }

    /// `None` for NaN and the infinities.
    fn of(number: Number) -> Option<Self> {
        match number {
            Number::Integer(number) => Some(Self { negative: number < 0, ..Self::whole(number.unsigned_abs()) }),
            Number::Float(number) => Self::of_float(number.to_bits()),
        }
    }

    /// To 16 digits. It works on the bits, which raises no exception, and spares a program the formatter of floats.
    fn of_float(bits: u64) -> Option<Self> {
        let (mantissa, twos) = match (bits & ((1 << 52) - 1), (bits >> 52 & 0x7ff) as i32) {
            (_, 0x7ff) => return None,
            (fraction, 0) => (fraction, -1074),
            (fraction, biased) => (fraction | 1 << 52, biased - 1075),
        };
        let mut number = Self { negative: bits >> 63 != 0, ..Self::whole(mantissa.into()) }.rounded(30);
        for _ in 0..twos.abs() {
            // Half is five tenths.
            let (factor, tens) = if twos > 0 { (2, 0) } else { (5, -1) };
            number = Self { digits: number.digits * factor, exponent: number.exponent + tens, ..number }.rounded(30);
        }
        Some(number.rounded(16))
    }

    fn over(self, divisor: u64) -> Option<Self> {
        let wide = self.rounded(36);
        Some(Self { digits: wide.digits.checked_div(divisor.into())?, ..wide })
    }

    /// With exactly so many digits, unless it is zero.
    fn rounded(self, length: u32) -> Self {
        let Some(present) = self.digits.checked_ilog10().map(|log| log + 1) else { return self };
        let exponent = self.exponent + present as i32 - length as i32;
        if present <= length {
            return Self { digits: self.digits * 10u128.pow(length - present), exponent, ..self };
        }
        let digits = (self.digits / 10u128.pow(present - length - 1) + 5) / 10;
        let carried = digits == 10u128.pow(length);
        Self { digits: if carried { digits / 10 } else { digits }, exponent: exponent + i32::from(carried), ..self }
    }

    /// Three digits from 1.00 to 999, and the power of a thousand that goes with them.
    fn scaled(self) -> (String, i32) {
        let Self { negative, digits, exponent } = self.rounded(3);
        let (sign, magnitude) = (if negative { "-" } else { "" }, exponent + 2);
        let text = match magnitude.rem_euclid(3) {
            0 => format!("{sign}{}.{:02}", digits / 100, digits % 100),
            1 => format!("{sign}{}.{}", digits / 10, digits % 10),
            _ => format!("{sign}{digits}"),
        };
        (text, magnitude.div_euclid(3))
    }

    fn plain(self) -> String {
        self.with_prefix("")
    }

    fn with_prefix(self, separator: &str) -> String {
        let (text, power) = self.scaled();
        let Self { negative, digits, exponent } = self.rounded(3);
        match power {
            _ if digits == 0 => "0".to_owned(),
            -1 => format!("{}0.{digits:0>1$}", if negative { "-" } else { "" }, exponent.unsigned_abs() as usize),
            0 => text,
            1..=6 => format!("{text}{separator}{}", ["k", "M", "G", "T", "P", "E"][power as usize - 1]),
            _ => format!("{text}e{}", power * 3),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_have_three_digits_also_where_rounding_changes_the_unit() {
        let times = [0, 999, 1000, 12_345, 999_499, 999_500, 1_995_000_000, 999_600_000_000, u64::MAX].map(time);
        let expected = ["0 ns", "999 ns", "1.00 µs", "12.3 µs", "999 µs", "1.00 ms", "2.00 s", "1,000 s"];
        assert_eq!(times[..8], expected);
        assert_eq!(times[8], "18,446,744,073 s");
    }

    #[test]
    fn counts_are_exact_and_shares_never_round_to_nothing() {
        assert_eq!([0, 999, 1000, -1_234_567].map(count), ["0", "999", "1,000", "-1,234,567"]);
        assert_eq!([0, 1, 3334, 10_000].map(|part| percent(part, 10_000)), ["0.0%", "<0.1%", "33.3%", "100.0%"]);
        assert_eq!(percent(1, 0), "");
        assert_eq!([1, 5000, 20_000, 1_000_000].map(exact_percent), ["0.0001%", "0.5%", "2%", "100%"]);
        assert_eq!([999, 4096, u64::MAX].map(bytes), ["999 B ", "4.10 kB", "18.4 EB"]);
    }

    #[test]
    fn a_float_has_the_digits_that_the_standard_formatter_gives_it() {
        let spread = (1..2000u64).map(|number| f64::from_bits(number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1));
        for float in spread.chain([0.1235, 1.005, 999.5, 1e23, 5e-324]).filter(|float| float.is_finite()) {
            let Decimal { digits, exponent, .. } = Decimal::of_float(float.to_bits()).unwrap();
            assert_eq!(format!("{digits}e{}", exponent + 15), format!("{float:.15e}").replace('.', ""));
        }
    }

    #[test]
    fn any_float_has_a_sum_and_only_finite_ones_a_rate() {
        let floats = [0.0, -0.001_234, 0.5, 12.345, 4.5e6, f64::MAX, 5e-324, f64::NAN, f64::NEG_INFINITY];
        let sums = floats.map(|float| sum(Number::Float(float)));
        assert_eq!(sums, ["0", "-0.00123", "0.500", "12.3", "4.50M", "180e306", "4.94e-324", "NaN", "-inf"]);
        assert_eq!(rate(Number::Float(f64::NAN), 1), "");
        assert_eq!(rate(Number::Integer(3), 0), "");
        assert_eq!(rate(Number::Integer(3), 2_000_000), "1.50k");
        assert_eq!(rate(Number::Integer(i128::MIN), 1), "-170e45");
        assert_eq!(mean(7, 2), "3.50");
    }
}
