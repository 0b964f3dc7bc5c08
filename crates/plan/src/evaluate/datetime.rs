//! Dates, and timestamps without a zone.

use std::ops::RangeInclusive;

use plansight_catalog::calendar::{PICOS_PER_SECOND, SECONDS_PER_DAY, date_from_days, days_from_date, days_in_month};
use plansight_catalog::{Timestamp, Value};

/// The years 1 to 9999. Outside them, overflow and the form of the text differ from function to function.
pub(super) const COMMON_DAYS: RangeInclusive<i64> = -719_162..=2_932_896;
const MILLIS_PER_DAY: i64 = SECONDS_PER_DAY * 1_000;

/// A date or a timestamp, taken apart.
#[derive(Clone, Copy)]
struct Moment {
    days: i64,
    /// Since midnight. A date has none.
    picos: Option<u64>,
}

impl Moment {
    fn of(value: &Value) -> Option<Self> {
        let moment = match *value {
            Value::Date(days) => Self { days: days.into(), picos: None },
            Value::Timestamp(Timestamp { seconds, picos }) => Self {
                days: seconds.div_euclid(SECONDS_PER_DAY),
                picos: Some(seconds.rem_euclid(SECONDS_PER_DAY) as u64 * PICOS_PER_SECOND + picos),
            },
            _ => return None,
        };
        COMMON_DAYS.contains(&moment.days).then_some(moment)
    }

    fn value(self) -> Option<Value> {
        let Some(picos) = self.picos else { return self.days.try_into().ok().map(Value::Date) };
        let seconds = self.days.checked_mul(SECONDS_PER_DAY)?.checked_add((picos / PICOS_PER_SECOND) as i64)?;
        Some(Value::Timestamp(Timestamp { seconds, picos: picos % PICOS_PER_SECOND }))
    }

    /// A day that the new month lacks becomes its last.
    fn plus_months(self, months: i64) -> Option<Value> {
        let (year, month, day) = date_from_days(self.days);
        let months = months.checked_add(year * 12 + i64::from(month) - 1)?;
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) as u8 + 1);
        Self { days: days_from_date(year.try_into().ok()?, month, day.min(days_in_month(year, month)))?, ..self }
            .value()
    }

    /// A date takes only whole days.
    fn plus_millis(self, millis: i64) -> Option<Value> {
        let (days, rest) = (millis.div_euclid(MILLIS_PER_DAY), millis.rem_euclid(MILLIS_PER_DAY) as u64);
        let picos = self.picos.map(|picos| picos + rest * (PICOS_PER_SECOND / 1_000));
        Self { days: self.days + days, picos }.value().filter(|_| picos.is_some() || rest == 0)
    }

    /// Midnight on the first day of its week, month or other such period.
    fn truncated(self, unit: &str) -> Option<Self> {
        let (year, month, _) = date_from_days(self.days);
        let first_of = |month: u8| days_from_date(year as i32, month, 1);
        let days = match unit {
            "day" => self.days,
            "week" => self.days - self.day_of_week() + 1,
            "month" => first_of(month)?,
            "quarter" => first_of((month - 1) / 3 * 3 + 1)?,
            "year" => first_of(1)?,
            _ => return None,
        };
        Some(Self { days, picos: self.picos.map(|_| 0) })
    }

    fn plus(self, count: i64, unit: &str) -> Option<Value> {
        match unit {
            "second" => self.picos.and(self.plus_millis(count * 1_000)),
            "minute" => self.picos.and(self.plus_millis(count * 60_000)),
            "hour" => self.picos.and(self.plus_millis(count * 3_600_000)),
            "day" => self.plus_millis(count * MILLIS_PER_DAY),
            "week" => self.plus_millis(count * 7 * MILLIS_PER_DAY),
            "month" => self.plus_months(count),
            "quarter" => self.plus_months(count * 3),
            "year" => self.plus_months(count * 12),
            _ => None,
        }
    }

    /// From 1 for Monday.
    fn day_of_week(self) -> i64 {
        (self.days + 3).rem_euclid(7) + 1
    }
}

/// `value + interval`
pub(super) fn add(value: &Value, interval: &Value) -> Option<Value> {
    match (value, interval) {
        (Value::IntervalYearMonth(a), Value::IntervalYearMonth(b)) => a.checked_add(*b).map(Value::IntervalYearMonth),
        (Value::IntervalDaySecond(a), Value::IntervalDaySecond(b)) => a.checked_add(*b).map(Value::IntervalDaySecond),
        (_, &Value::IntervalYearMonth(months)) => Moment::of(value)?.plus_months(months.into()),
        (_, &Value::IntervalDaySecond(millis)) => Moment::of(value)?.plus_millis(millis),
        _ => None,
    }
}

/// The start of the day, week, month, quarter or year that holds a date or a timestamp, and the start of the next.
pub fn period_around(unit: &str, value: &Value) -> Option<(Value, Value)> {
    let start = Moment::of(value)?.truncated(unit)?;
    Some((start.value()?, Moment::of(&start.plus(1, unit)?)?.value()?))
}

pub(super) fn call(name: &str, args: &[Value]) -> Option<Value> {
    let moment = Moment::of(args.last()?)?;
    let (year, month, day) = date_from_days(moment.days);
    let seconds = moment.picos.map(|picos| (picos / PICOS_PER_SECOND) as i64);
    let number = match (name, args) {
        ("year", [_]) => year,
        ("quarter", [_]) => (i64::from(month) + 2) / 3,
        ("month", [_]) => month.into(),
        ("day" | "day_of_month", [_]) => day.into(),
        ("day_of_week" | "dow", [_]) => moment.day_of_week(),
        ("day_of_year" | "doy", [_]) => moment.days - moment.truncated("year")?.days + 1,
        ("hour", [_]) => seconds? / 3_600,
        ("minute", [_]) => seconds? / 60 % 60,
        ("second", [_]) => seconds? % 60,
        ("date_diff", [Value::Text(unit), Value::Date(start), Value::Date(_)]) if unit == "day" => {
            moment.days - i64::from(*start)
        }
        ("last_day_of_month", [_]) => {
            return Moment { days: moment.days + i64::from(days_in_month(year, month) - day), picos: None }.value();
        }
        ("date_trunc", [Value::Text(unit), _]) => return moment.truncated(unit)?.value(),
        ("date_add", [Value::Text(unit), Value::Integer(count), _]) => {
            return moment.plus(i32::try_from(*count).ok()?.into(), unit);
        }
        _ => return None,
    };
    Some(Value::Integer(number))
}
