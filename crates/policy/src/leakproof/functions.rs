//! The built-in functions that have a result for every argument. One that is missing here only costs a barrier.

use plansight_catalog::literal::is_time_zone;
use plansight_catalog::{Type, Value};
use plansight_plan::{ExprId, Plan, cast_value};

use super::{Author, computed, has_date, is_constant, is_scalar, is_small, text};

pub(super) fn is_total(plan: &Plan, name: &str, call: ExprId, author: Author) -> bool {
    is_always_total(plan, name, call)
        || (is_small(plan, call) && is_total_on_small_constants(plan, name, call))
        || (author == Author::Trusted && is_total_when_trusted(plan, name, call))
}

fn is_always_total(plan: &Plan, name: &str, call: ExprId) -> bool {
    let args = plan.args(call);
    let first = args.first().map_or(&Type::Unknown, |&arg| plan.type_of(arg));
    let is_float = matches!(first, Type::Real | Type::Double);
    match (name, args) {
        ("now" | "current_timezone" | "current_groups" | "rand" | "random", []) => true,
        ("lower" | "upper" | "length" | "trim" | "ltrim" | "rtrim" | "cardinality", [_]) => true,
        ("starts_with" | "strpos", [_, _]) => true,
        // The sum of a start and a length can overflow.
        ("substr" | "substring", [_, bounds @ ..]) => bounds.iter().all(|&it| is_within(plan, it, 1_000_000)),
        ("abs" | "floor" | "ceil" | "ceiling" | "is_nan" | "is_finite", [_]) => is_float,
        ("least" | "greatest", _) => is_scalar(first) && !is_float,
        ("contains", [_, element]) => is_scalar(plan.type_of(*element)),
        ("year" | "quarter" | "month" | "week" | "day" | "day_of_month" | "day_of_week" | "day_of_year", [_])
        | ("hour" | "minute" | "second" | "date" | "last_day_of_month" | "to_iso8601", [_]) => has_date(first),
        ("date_trunc", [unit, value]) => is_unit_of(plan, *unit, *value),
        ("date_diff", [unit, from, _]) => is_unit_of(plan, *unit, *from),
        ("date_format", [_, format]) => text(plan, *format).is_some_and(|format| {
            !format.is_empty()
                && format.split('%').skip(1).all(|rest| rest.starts_with(['Y', 'y', 'm', 'd', 'H', 'i', 's']))
        }),
        ("format_datetime", [_, format]) => text(plan, *format)
            .is_some_and(|format| !format.is_empty() && format.chars().all(|it| "yYMdHms-/_:. ".contains(it))),
        _ => false,
    }
}

/// These build the bounds of a partition filter, such as `date_add('day', -7, current_date)`.
fn is_total_on_small_constants(plan: &Plan, name: &str, call: ExprId) -> bool {
    match (name, plan.args(call)) {
        ("concat", _) => plan.type_of(call).is_character(),
        ("replace", [_, _]) => true,
        ("replace", [_, old, new]) => {
            text(plan, *old).zip(text(plan, *new)).is_some_and(|(old, new)| new.len() <= old.len())
        }
        ("date_add", [unit, count, value]) => {
            let most = match text(plan, *unit).map(|unit| unit.to_ascii_lowercase()).as_deref() {
                Some("year" | "quarter") => 100,
                Some("month" | "week") => 1_200,
                _ => 36_600,
            };
            is_unit_of(plan, *unit, *value) && is_within(plan, *count, most)
        }
        ("from_iso8601_date", [date]) => text(plan, *date).is_some_and(|date| {
            matches!(date.as_bytes(), [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, b'0'..=b'9'])
                && cast_value(&Value::Text(date), &Type::VARCHAR, &Type::Date).is_some()
        }),
        _ => false,
    }
}

/// These fail only for a malformed constant or a result of megabytes, and their errors hold no value.
fn is_total_when_trusted(plan: &Plan, name: &str, call: ExprId) -> bool {
    match name {
        "concat" | "to_utf8" | "to_hex" | "to_base64" | "md5" | "sha1" | "sha256" | "sha512" | "xxhash64" => true,
        "regexp_like" | "regexp_replace" | "regexp_extract" | "replace" | "split" | "split_part" | "lpad" | "rpad"
        | "hmac_sha256" | "hmac_sha512" => plan.args(call).iter().skip(1).all(|&arg| is_constant(plan, arg)),
        _ => false,
    }
}

/// For aggregates and window functions.
pub(super) fn is_total_aggregate(plan: &Plan, name: &str, call: ExprId) -> bool {
    let ty = plan.call_parts(call).arguments.first().map_or(&Type::Unknown, |&arg| plan.type_of(arg));
    let has_room = matches!(ty, Type::Real | Type::Double | Type::Decimal { precision: ..=18, .. });
    match name {
        "count" | "count_if" | "arbitrary" | "any_value" | "bool_and" | "bool_or" | "every" => true,
        "row_number" | "rank" | "dense_rank" | "first_value" | "last_value" => true,
        "lag" | "lead" => plan.call_parts(call).arguments.len() == 1,
        "min" | "max" => is_scalar(ty) && plan.call_parts(call).arguments.len() == 1,
        "sum" => has_room,
        "avg" => has_room || ty.is_integral(),
        _ => false,
    }
}

pub(super) fn is_zone(plan: &Plan, zone: ExprId) -> bool {
    text(plan, zone).is_some_and(|zone| is_time_zone(&zone))
}

fn is_within(plan: &Plan, number: ExprId, most: u64) -> bool {
    matches!(computed(plan, number), Some(Value::Integer(number)) if number.unsigned_abs() <= most)
}

fn is_unit_of(plan: &Plan, unit: ExprId, value: ExprId) -> bool {
    let ty = plan.type_of(value);
    match text(plan, unit).map(|unit| unit.to_ascii_lowercase()).as_deref() {
        Some("day" | "week" | "month" | "quarter" | "year") => has_date(ty),
        Some("second" | "minute" | "hour") => has_date(ty) && *ty != Type::Date,
        _ => false,
    }
}
