//! DATE, TIME and TIMESTAMP literals.

use std::sync::Arc;

use plansight_base::{Code, Error, Result};

use super::scanner::{Scanner, fraction};
use super::{invalid, zone};
use crate::calendar::{PICOS_PER_SECOND, SECONDS_PER_DAY, days_from_date};
use crate::{Timestamp, Type, TypeParameter, Value, ZonedTimestamp};

/// Days since 1970-01-01.
pub(super) fn date(text: &str) -> Option<i32> {
    // Java also counts the four ASCII separators as white space.
    let is_space = |next: char| next.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&next);
    let mut scanner = Scanner { rest: text.trim_matches(is_space) };
    let days = CalendarDate::read(&mut scanner, 1..=9)?.days()?;
    scanner.end()?;
    days.try_into().ok()
}

pub(super) fn time(text: &str) -> Result<(Type, Value)> {
    let invalid = || invalid(text, "TIME");
    let mut scanner = Scanner { rest: text };
    let clock = Clock::read(&mut scanner).ok_or_else(invalid)?;
    scanner.skip_space();
    let offset = scanner.attempt(|scanner| {
        let (sign, hours) = (scanner.sign()?, scanner.number(2..=2)?);
        scanner.expect(':')?;
        Some((sign, hours, scanner.number(2..=2)?))
    });
    scanner.end().ok_or_else(invalid)?;
    let ty = clock.ty(if offset.is_some() { "time with time zone" } else { "time" })?;
    let picos = clock.seconds().ok_or_else(invalid)? as u64 * PICOS_PER_SECOND + clock.picos();
    let Some((sign, hours, minutes)) = offset else { return Ok((ty, Value::Time(picos))) };
    let offset_minutes = zone::offset_minutes(sign, hours, minutes).ok_or_else(invalid)?;
    Ok((ty, Value::TimeTz { picos, offset_minutes }))
}

pub(super) fn timestamp(text: &str) -> Result<(Type, Value)> {
    let invalid = || invalid(text, "TIMESTAMP");
    let mut scanner = Scanner { rest: text };
    let date = CalendarDate::read(&mut scanner, 4..=usize::MAX).ok_or_else(invalid)?;
    if !scanner.eat(' ') {
        scanner.end().ok_or_else(invalid)?;
    }
    let clock = scanner.attempt(Clock::read).unwrap_or_default();
    scanner.skip_space();
    let zone = scanner.rest;
    let ty = clock.ty(if zone.is_empty() { "timestamp" } else { "timestamp with time zone" })?;
    let seconds = date.days().zip(clock.seconds()).map(|(days, seconds)| days * SECONDS_PER_DAY + seconds);
    // Trino keeps microseconds in 64 bits, and with a zone, milliseconds in 52.
    let seconds = seconds.filter(|seconds| seconds.checked_mul(1_000_000).is_some()).ok_or_else(invalid)?;
    let local = Timestamp { seconds, picos: clock.picos() };
    if zone.is_empty() {
        return Ok((ty, Value::Timestamp(local)));
    }
    let (zone, offset_seconds) = zone::resolve(zone, seconds)?.ok_or_else(invalid)?;
    let utc = Timestamp { seconds: seconds - i64::from(offset_seconds), ..local };
    let millis = utc.seconds * 1_000 + (utc.picos / 1_000_000_000) as i64;
    if !(-1 << 51..1 << 51).contains(&millis) {
        return Err(invalid());
    }
    Ok((ty, Value::TimestampTz(Arc::new(ZonedTimestamp { utc, offset_seconds, zone }))))
}

/// A date as it is written, which may not exist.
struct CalendarDate {
    year: i64,
    month: u8,
    day: u8,
}

impl CalendarDate {
    fn read(scanner: &mut Scanner<'_>, year_width: std::ops::RangeInclusive<usize>) -> Option<Self> {
        let year = scanner.sign().unwrap_or(1) * scanner.number(year_width)?;
        let mut field = || scanner.expect('-').and_then(|()| scanner.number(1..=2)).map(|field| field as u8);
        Some(Self { year, month: field()?, day: field()? })
    }

    fn days(&self) -> Option<i64> {
        days_from_date(self.year.try_into().ok()?, self.month, self.day)
    }
}

/// A time of day as it is written, which may not exist.
#[derive(Default)]
struct Clock<'a> {
    hour: i64,
    minute: i64,
    second: i64,
    fraction: &'a str,
}

impl<'a> Clock<'a> {
    fn read(scanner: &mut Scanner<'a>) -> Option<Self> {
        let field = |scanner: &mut Scanner<'_>| scanner.expect(':').and_then(|()| scanner.number(1..=2));
        let (hour, minute) = (scanner.number(1..=2)?, field(scanner)?);
        let Some(second) = scanner.attempt(field) else { return Some(Self { hour, minute, ..Self::default() }) };
        let fraction = scanner.attempt(|scanner| {
            scanner.expect('.')?;
            Some(scanner.digits(usize::MAX)).filter(|digits| !digits.is_empty())
        });
        Some(Self { hour, minute, second, fraction: fraction.unwrap_or_default() })
    }

    /// The type whose precision is the number of digits written.
    fn ty(&self, name: &str) -> Result<Type> {
        let digits = self.fraction.len();
        Type::named(name, &[TypeParameter::Number(digits as u64)]).map_err(|_| {
            let message = format!("{} precision must be in range [0, 12]: {digits}", name.to_uppercase());
            Error::unplaced(Code::NumericValueOutOfRange, message)
        })
    }

    fn seconds(&self) -> Option<i64> {
        let exists = self.hour < 24 && self.minute < 60 && self.second < 60;
        exists.then_some((self.hour * 60 + self.minute) * 60 + self.second)
    }

    fn picos(&self) -> u64 {
        fraction(self.fraction, Type::MAX_TIME_PRECISION.into())
    }
}
