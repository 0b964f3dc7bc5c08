//! Conversions between types.

use plansight_catalog::calendar::{PICOS_PER_SECOND, SECONDS_PER_DAY, date_from_days, days_from_date};
use plansight_catalog::{Timestamp, Type, Value, literal};

use super::arithmetic::rescale;
use super::datetime::COMMON_DAYS;

/// A decimal of so many digits is told apart from all others by its nearest double.
const DOUBLE_DIGITS: u8 = 15;

/// `CAST(value AS to)`. Text that would be cut short is not covered.
pub fn cast_value(value: &Value, from: &Type, to: &Type) -> Option<Value> {
    if matches!(value, Value::Unevaluated(_)) || matches!(to, Type::Opaque(_)) || to.contains_unresolved() {
        return None;
    }
    if value.is_null() || from == to {
        return Some(value.clone());
    }
    let converted = match (value, to) {
        (Value::Text(text), _) => from_text(text, from, to)?,
        (_, Type::Varchar(_)) => Value::Text(to_text(value, from)?.into()),
        (&Value::Boolean(value), _) => from_exact(value.into(), 0, to)?,
        (&Value::Integer(value), _) => from_exact(value.into(), 0, to)?,
        // Trino takes a wide decimal to a float by another path, which may round twice.
        (Value::Decimal(_), Type::Real | Type::Double) if !matches!(from, Type::Decimal { precision: ..=18, .. }) => {
            return None;
        }
        (&Value::Decimal(digits), _) => from_exact(digits, scale_of(from), to)?,
        (Value::Real(_), Type::Decimal { .. }) => return None,
        (&Value::Real(value), _) => from_float(value.into(), to)?,
        (&Value::Double(value), _) => from_float(value, to)?,
        (&Value::Date(days), Type::Timestamp(_)) => {
            Value::Timestamp(Timestamp { seconds: i64::from(days) * SECONDS_PER_DAY, picos: 0 })
        }
        (Value::Timestamp(time), Type::Date) => Value::Date(time.seconds.div_euclid(SECONDS_PER_DAY).try_into().ok()?),
        (Value::Timestamp(_), Type::Timestamp(_)) | (Value::Time(_), Type::Time(_)) => value.clone(),
        _ => return None,
    };
    checked(converted, to)
}

/// The value, if it is one of type `ty` as it stands. This is where overflow is caught.
pub(super) fn checked(value: Value, ty: &Type) -> Option<Value> {
    // Their literals have narrower limits than intervals themselves.
    const MOST_MONTHS: u32 = 12 * 10_000;
    const MOST_MILLIS: u64 = 1 << 48;
    let has_digits = |picos: u64, digits: u8| picos.is_multiple_of(PICOS_PER_SECOND / 10u64.pow(digits.into()));
    let fits = match (&value, ty) {
        // Every NaN is the same constant, whatever its bits.
        (Value::Real(x), Type::Real) if x.is_nan() => return Some(Value::Real(f32::NAN)),
        (Value::Double(x), Type::Double) if x.is_nan() => return Some(Value::Double(f64::NAN)),
        (&Value::Integer(x), Type::TinyInt) => i8::try_from(x).is_ok(),
        (&Value::Integer(x), Type::SmallInt) => i16::try_from(x).is_ok(),
        (&Value::Integer(x), Type::Integer) => i32::try_from(x).is_ok(),
        (Value::Decimal(x), &Type::Decimal { precision, .. }) => x.unsigned_abs() < 10u128.pow(precision.into()),
        (Value::Text(text), &(Type::Varchar(Some(length)) | Type::Char(length))) => {
            text.len() <= length as usize || text.chars().count() <= length as usize
        }
        (&Value::Date(days), Type::Date) => COMMON_DAYS.contains(&days.into()),
        (&Value::Time(picos), &Type::Time(digits)) => has_digits(picos, digits),
        (Value::Timestamp(time), &Type::Timestamp(digits)) => {
            COMMON_DAYS.contains(&time.seconds.div_euclid(SECONDS_PER_DAY)) && has_digits(time.picos, digits)
        }
        (Value::IntervalYearMonth(months), Type::IntervalYearMonth) => months.unsigned_abs() <= MOST_MONTHS,
        (Value::IntervalDaySecond(millis), Type::IntervalDaySecond) => millis.unsigned_abs() <= MOST_MILLIS,
        (Value::Boolean(_), Type::Boolean)
        | (Value::Integer(_), Type::BigInt)
        | (Value::Real(_), Type::Real)
        | (Value::Double(_), Type::Double)
        | (Value::Text(_), Type::Varchar(None)) => true,
        _ => false,
    };
    fits.then_some(value)
}

pub(super) fn scale_of(ty: &Type) -> u8 {
    if let Type::Decimal { scale, .. } = *ty { scale } else { 0 }
}

fn from_exact(digits: i128, scale: u8, to: &Type) -> Option<Value> {
    // Both sides of each division are exact, so its one rounding gives the nearest float.
    let is_within = |bits: u32, most_scale: u8| digits.unsigned_abs() <= 1 << bits && scale <= most_scale;
    match *to {
        Type::Boolean => Some(Value::Boolean(digits != 0)),
        Type::Real => is_within(24, 10).then(|| Value::Real(digits as f32 / 10u64.pow(scale.into()) as f32)),
        Type::Double => is_within(53, 18).then(|| Value::Double(digits as f64 / 10u64.pow(scale.into()) as f64)),
        Type::Decimal { scale: wanted, .. } => rescale(digits, scale, wanted).map(Value::Decimal),
        _ => rescale(digits, scale, 0)?.try_into().ok().map(Value::Integer),
    }
}

fn from_float(value: f64, to: &Type) -> Option<Value> {
    match to {
        Type::Real => Some(Value::Real(value as f32)),
        Type::Double => Some(Value::Double(value)),
        _ if value.is_nan() || value.abs() >= 10f64.powi(DOUBLE_DIGITS.into()) => None,
        Type::Boolean => Some(Value::Boolean(value != 0.0)),
        // Trino rounds the digits that print, not the binary value.
        Type::Decimal { .. } => {
            let (digits, scale) = parse_decimal(&value.to_string())?;
            from_exact(digits, scale, to).filter(|_| digits.unsigned_abs() < 10u128.pow(DOUBLE_DIGITS.into()))
        }
        // Adding a half, as Trino does for some types, can round the double just below a half up.
        _ if value.abs() == 0.5f64.next_down() => None,
        _ => Some(Value::Integer(value.round() as i64)),
    }
}

fn from_text(text: &str, from: &Type, to: &Type) -> Option<Value> {
    match (from, to) {
        (Type::Char(_), Type::Char(_)) | (Type::Varchar(_), Type::Varchar(_)) => Some(Value::Text(text.into())),
        (Type::Varchar(_), Type::Char(_)) => Some(Value::Text(text.trim_end_matches(' ').into())),
        (Type::Varchar(_), Type::Date) => parse_date(text),
        // Text with a zone gives a value of another type, which the caller refuses.
        (Type::Varchar(_), Type::Timestamp(_)) => literal::typed("timestamp", text).ok().map(|(_, value)| value),
        (Type::Varchar(_), Type::Boolean) => text.parse().ok().map(Value::Boolean),
        (Type::Varchar(_), Type::Double) => parse_decimal(text).and(text.parse().ok()).map(Value::Double),
        (Type::Varchar(_), Type::Decimal { .. }) => {
            parse_decimal(text).and_then(|(digits, scale)| from_exact(digits, scale, to))
        }
        (Type::Varchar(_), _) if to.is_integral() => text.parse().ok().map(Value::Integer),
        _ => None,
    }
}

/// The digits and scale of plain text such as `-12.50`.
fn parse_decimal(text: &str) -> Option<(i128, u8)> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if whole.is_empty() || unsigned.len() > Type::MAX_DECIMAL_PRECISION.into() || !digits().all(|b| b.is_ascii_digit())
    {
        return None;
    }
    let value = digits().fold(0, |value, digit| value * 10 + i128::from(digit - b'0'));
    Some((if text.starts_with('-') { -value } else { value }, fraction.len() as u8))
}

/// A year of four digits, then a month and a day of one or two.
fn parse_date(text: &str) -> Option<Value> {
    let mut parts = text.split('-');
    let mut number = |lengths: std::ops::RangeInclusive<usize>| {
        let part = parts.next().filter(|part| lengths.contains(&part.len()) && !part.starts_with('+'))?;
        part.parse::<u16>().ok()
    };
    let days = days_from_date(number(4..=4)?.into(), number(1..=2)? as u8, number(1..=2)? as u8)?;
    parts.next().is_none().then_some(Value::Date(days as i32))
}

fn to_text(value: &Value, from: &Type) -> Option<String> {
    match *value {
        Value::Boolean(value) => Some(value.to_string()),
        Value::Integer(value) => Some(value.to_string()),
        Value::Decimal(digits) => {
            let scale = usize::from(scale_of(from));
            let all = format!("{:01$}", digits.unsigned_abs(), scale + 1);
            let (whole, fraction) = all.split_at(all.len() - scale);
            Some([if digits < 0 { "-" } else { "" }, whole, if scale > 0 { "." } else { "" }, fraction].concat())
        }
        Value::Date(days) if COMMON_DAYS.contains(&days.into()) => {
            let (year, month, day) = date_from_days(days.into());
            Some(format!("{year:04}-{month:02}-{day:02}"))
        }
        _ => None,
    }
}
