//! Times on the command line.

/// `s` is last, because it ends the others too.
const UNITS: [(&str, f64); 6] = [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ms", 1e6), ("s", 1e9)];

/// The nanoseconds in a number with a unit; without one it is seconds.
pub fn parse_duration(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let with_unit = UNITS.iter().find_map(|&(unit, nanos)| Some((text.strip_suffix(unit)?, nanos)));
    let (number, nanos) = with_unit.unwrap_or((&text, 1e9));
    match number.trim_end().parse::<f64>() {
        Ok(number) if number < 0.0 => Err("a time cannot be negative"),
        Ok(number) if number.is_finite() => Ok((number * nanos).round() as u64),
        _ => Err("expected a number and ns, us, ms or s, as in 1.5ms; a bare number is seconds"),
    }
}

#[cfg(test)]
mod tests {
    use super::parse_duration;

    #[test]
    fn times_read_as_people_type_them() {
        for text in ["1500000ns", "1500us", "1500 µs", "1.5ms", " 1.5 MS ", ".0015s", "0.0015", "1.5e-3"] {
            assert_eq!(parse_duration(text), Ok(1_500_000), "{text}");
        }
        assert_eq!(parse_duration("86400.000000001"), Ok(86_400_000_000_001));
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "ms", "-1s", "1m", "1,5s", "nan", "infs", "1s2ms"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
