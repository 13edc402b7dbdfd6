//! Reads numbers and strings from the 16-bit units of a record.

/// Units yet to be read. Each method gives `None` if too few are left.
pub struct Units<'a>(pub &'a [u16]);

impl Units<'_> {
    /// A number of up to eight units, the low unit first.
    #[inline]
    pub fn number(&mut self, units: usize) -> Option<u128> {
        Some(self.0.split_off(..units)?.iter().rev().fold(0, |number, &unit| number << 16 | u128::from(unit)))
    }

    /// One unit.
    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.0.split_off_first().copied()
    }

    /// Two units.
    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.number(2).map(|number| number as u32)
    }

    /// Four units.
    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.number(4).map(|number| number as u64)
    }

    /// A unit of length, and that many bytes.
    pub fn string(&mut self) -> Option<String> {
        let length = usize::from(self.u16()?);
        let units = self.0.split_off(..length.div_ceil(2))?;
        let bytes: Vec<_> = units.iter().flat_map(|unit| unit.to_le_bytes()).take(length).collect();
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}
