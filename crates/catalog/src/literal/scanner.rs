//! Reads the fields of dates, times and intervals.

use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    pub(super) rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub(super) fn eat(&mut self, expected: char) -> bool {
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn expect(&mut self, expected: char) -> Option<()> {
        self.eat(expected).then_some(())
    }

    /// -1 after a minus, 1 after a plus.
    pub(super) fn sign(&mut self) -> Option<i64> {
        if self.eat('-') { Some(-1) } else { self.eat('+').then_some(1) }
    }

    /// As many digits as there are, up to `most`.
    pub(super) fn digits(&mut self, most: usize) -> &'a str {
        let count = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        digits
    }

    pub(super) fn number(&mut self, width: RangeInclusive<usize>) -> Option<i64> {
        Some(self.digits(*width.end())).filter(|digits| width.contains(&digits.len()))?.parse().ok()
    }

    /// Runs `read`, and goes back if it fails.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = read(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    pub(super) fn skip_space(&mut self) {
        self.rest = self.rest.trim_ascii_start();
    }

    pub(super) fn end(self) -> Option<()> {
        self.rest.is_empty().then_some(())
    }
}

/// The digits after a point, counted in units of `10^-places`. Further digits are dropped.
pub(super) fn fraction(digits: &str, places: usize) -> u64 {
    let padded = digits.bytes().chain(std::iter::repeat(b'0')).take(places);
    padded.fold(0, |value, digit| value * 10 + u64::from(digit - b'0'))
}
