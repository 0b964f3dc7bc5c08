//! INTERVAL literals.

use plansight_base::Result;

use super::invalid;
use super::scanner::{Scanner, fraction};
use crate::{Type, Value};

/// From the longest unit to the shortest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IntervalField {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

/// For each field: what is written before it, and its length in months or in milliseconds.
const FIELDS: [(char, i64); 6] =
    [(' ', 12), ('-', 1), (' ', 86_400_000), (' ', 3_600_000), (':', 60_000), (':', 1_000)];

/// `INTERVAL [-] 'text' from [TO to]`. The text may stop before any field.
pub fn interval(text: &str, negative: bool, from: IntervalField, to: Option<IntervalField>) -> Result<(Type, Value)> {
    let to = to.unwrap_or(from);
    if from > to {
        return Err(invalid(text, "INTERVAL"));
    }
    let total = read(text, from, to).map(|total| if negative { -total } else { total });
    let literal = match (from <= IntervalField::Month, to <= IntervalField::Month) {
        (true, true) => total
            .and_then(|months| months.try_into().ok())
            .map(|months| (Type::IntervalYearMonth, Value::IntervalYearMonth(months))),
        (false, false) => total.map(|millis| (Type::IntervalDaySecond, Value::IntervalDaySecond(millis))),
        _ => None,
    };
    literal.ok_or_else(|| invalid(text, "INTERVAL"))
}

fn read(text: &str, from: IntervalField, to: IntervalField) -> Option<i64> {
    let mut scanner = Scanner { rest: text };
    let negative = scanner.eat('-');
    let mut total = 0;
    for (index, &(separator, unit)) in FIELDS.iter().enumerate().take(to as usize + 1).skip(from as usize) {
        if index > from as usize {
            scanner.expect(separator)?;
        }
        if scanner.rest.is_empty() {
            break;
        }
        let sign = scanner.sign().unwrap_or(1);
        let whole = scanner.digits(10);
        let has_point = index == IntervalField::Second as usize && (scanner.eat('.') || scanner.eat(','));
        let after_point = if has_point { scanner.digits(usize::MAX) } else { "" };
        let whole: i32 = if whole.is_empty() && !after_point.is_empty() { 0 } else { whole.parse().ok()? };
        let amount = i64::from(whole) * unit + fraction(after_point, 3) as i64;
        if sign * amount < 0 {
            return None;
        }
        total += amount;
        if scanner.rest.is_empty() {
            break;
        }
    }
    scanner.end().map(|()| if negative { -total } else { total })
}
