//! Decimal numbers, in integers.

use crate::characters::trim;

/// More digits than these change no result, and this many times any unit fit in 128 bits.
const MOST_DIGITS: u128 = 10u128.pow(24);

/// `digits` times ten to the `exponent`.
#[derive(Clone, Copy)]
pub struct Decimal {
    digits: u128,
    exponent: i64,
}

impl Decimal {
    /// The number at the start of the text, as in `2`, `.5` or `1.5e-3`, and what follows it and any spaces.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        let (whole, rest) = split_digits(text);
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let (exponent, rest) = split_exponent(rest).unwrap_or((0, rest));
        let mut number = Self { digits: 0, exponent: exponent - i64::try_from(fraction.len()).ok()? };
        for digit in whole.bytes().chain(fraction.bytes()) {
            if number.digits < MOST_DIGITS {
                number.digits = number.digits * 10 + u128::from(digit - b'0');
            } else {
                number.exponent += 1;
            }
        }
        Some((number, trim(rest)))
    }

    /// Rounded down, unless it does not fit.
    pub fn times(self, unit: u64) -> Option<u64> {
        self.tenths(unit).map(|tenths| tenths / 10)?.try_into().ok()
    }

    /// The nearest number that fits.
    pub fn times_rounded(self, unit: u64) -> u64 {
        self.tenths(unit).and_then(|tenths| (tenths.checked_add(5)? / 10).try_into().ok()).unwrap_or(u64::MAX)
    }

    fn tenths(self, unit: u64) -> Option<u128> {
        let (product, exponent) = (self.digits.checked_mul(unit.into())?, self.exponent + 1);
        let power = exponent.unsigned_abs().try_into().ok().and_then(|exponent| 10u128.checked_pow(exponent));
        if exponent < 0 || product == 0 {
            Some(power.map_or(0, |power| product / power))
        } else {
            product.checked_mul(power?)
        }
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn split_exponent(text: &str) -> Option<(i64, &str)> {
    let signed = text.strip_prefix(['e', 'E'])?;
    let (digits, rest) = split_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed));
    let size = i64::from(digits.parse().unwrap_or(u32::MAX));
    (!digits.is_empty()).then_some((if signed.starts_with('-') { -size } else { size }, rest))
}
