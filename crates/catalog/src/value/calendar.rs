//! The proleptic Gregorian calendar. Trino's years run into the millions, far past those of date libraries.

pub const SECONDS_PER_DAY: i64 = 86_400;
pub const PICOS_PER_SECOND: u64 = 1_000_000_000_000;

const DAYS_PER_400_YEARS: i64 = 146_097;
/// Days from 0000-03-01 to 1970-01-01. Counting from March puts the leap day last.
const EPOCH: i64 = 719_468;

pub fn days_in_month(year: i64, month: u8) -> u8 {
    match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// Days since 1970-01-01, or `None` if there is no such date.
pub fn days_from_date(year: i32, month: u8, day: u8) -> Option<i64> {
    if !(1..=12).contains(&month) || !(1..=days_in_month(year.into(), month)).contains(&day) {
        return None;
    }
    let year = i64::from(year) - i64::from(month < 3);
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    Some(year * 365 + leap_days + days_since_march((i64::from(month) + 9) % 12) + i64::from(day) - 1 - EPOCH)
}

/// The year, month and day that lie `days` after 1970-01-01.
pub fn date_from_days(days: i64) -> (i64, u8, u8) {
    let (cycles, days) = ((days + EPOCH).div_euclid(DAYS_PER_400_YEARS), (days + EPOCH).rem_euclid(DAYS_PER_400_YEARS));
    let centuries = (days / 36_524).min(3);
    let days = days - centuries * 36_524;
    let years = (days % 1_461 / 365).min(3);
    let day_of_year = days % 1_461 - years * 365;
    let months = (5 * day_of_year + 2) / 153;
    let year = cycles * 400 + centuries * 100 + days / 1_461 * 4 + years + i64::from(months >= 10);
    (year, ((months + 2) % 12 + 1) as u8, (day_of_year - days_since_march(months) + 1) as u8)
}

/// From March on, every five months hold 153 days.
fn days_since_march(months: i64) -> i64 {
    (153 * months + 2) / 5
}
