//! The arithmetic operators. The caller checks that a result fits its type.

use std::ops::{Add, Div, Mul, Rem, Sub};

use plansight_catalog::{Type, Value};

use super::cast::scale_of;
use super::datetime;
use crate::Arithmetic;

pub(super) fn binary(operator: Arithmetic, values: &[Value], types: &[&Type], result: &Type) -> Option<Value> {
    match *values {
        [Value::Integer(a), Value::Integer(b)] => {
            exact(operator, a.into(), b.into())?.try_into().ok().map(Value::Integer)
        }
        [Value::Real(a), Value::Real(b)] => Some(Value::Real(float(operator, a, b))),
        [Value::Double(a), Value::Double(b)] => Some(Value::Double(float(operator, a, b))),
        [Value::Decimal(a), Value::Decimal(b)] => {
            let (left, right, scale) = (scale_of(types[0]), scale_of(types[1]), scale_of(result));
            match operator {
                Arithmetic::Multiply => a.checked_mul(b).filter(|_| left + right == scale),
                Arithmetic::Divide => divide_rounding(rescale(a, left, scale + right)?, b),
                _ if scale != left.max(right) => None,
                _ => exact(operator, rescale(a, left, scale)?, rescale(b, right, scale)?),
            }
            .map(Value::Decimal)
        }
        [ref a, ref b] => match operator {
            Arithmetic::Add => datetime::add(a, b).or_else(|| datetime::add(b, a)),
            Arithmetic::Subtract => datetime::add(a, &negate(b)?),
            _ => None,
        },
        _ => None,
    }
}

pub(super) fn negate(value: &Value) -> Option<Value> {
    match *value {
        Value::Integer(value) => value.checked_neg().map(Value::Integer),
        Value::Real(value) => Some(Value::Real(-value)),
        Value::Double(value) => Some(Value::Double(-value)),
        Value::Decimal(value) => Some(Value::Decimal(-value)),
        Value::IntervalYearMonth(months) => months.checked_neg().map(Value::IntervalYearMonth),
        Value::IntervalDaySecond(millis) => millis.checked_neg().map(Value::IntervalDaySecond),
        _ => None,
    }
}

/// The digits of a decimal at another scale. A half rounds away from zero.
pub(super) fn rescale(digits: i128, from: u8, to: u8) -> Option<i128> {
    let factor = 10i128.checked_pow(from.abs_diff(to).into())?;
    if to >= from { digits.checked_mul(factor) } else { divide_rounding(digits, factor) }
}

fn divide_rounding(dividend: i128, divisor: i128) -> Option<i128> {
    let (quotient, remainder) = (dividend.checked_div(divisor)?, dividend.checked_rem(divisor)?);
    let rounds_away = remainder.unsigned_abs() * 2 >= divisor.unsigned_abs();
    Some(quotient + if rounds_away { dividend.signum() * divisor.signum() } else { 0 })
}

fn exact(operator: Arithmetic, a: i128, b: i128) -> Option<i128> {
    match operator {
        Arithmetic::Add => a.checked_add(b),
        Arithmetic::Subtract => a.checked_sub(b),
        Arithmetic::Multiply => a.checked_mul(b),
        Arithmetic::Divide => a.checked_div(b),
        Arithmetic::Modulus => a.checked_rem(b),
    }
}

fn float<F>(operator: Arithmetic, a: F, b: F) -> F
where
    F: Add<Output = F> + Sub<Output = F> + Mul<Output = F> + Div<Output = F> + Rem<Output = F>,
{
    match operator {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        Arithmetic::Modulus => a % b,
    }
}
