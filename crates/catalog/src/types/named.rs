//! From a type's name and parameters to the type.

use std::sync::Arc;

use plansight_base::{Code, Error, Result, fold_case};

use super::{Opaque, Type};

/// What may stand in the parentheses after a type's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeParameter {
    Number(u64),
    Type(Type),
}

impl Type {
    /// The type that a user means by `name(parameters)`, in any letter case.
    ///
    /// Names of several words are given whole: `timestamp with time zone`, `interval day to second`.
    /// Rows with field names are made by [`Type::row`].
    ///
    /// An unknown name, or parameters of the wrong number or kind, is `TYPE_NOT_FOUND`. In a CAST, Trino reports
    /// that one as `TYPE_MISMATCH`, and lets the other errors through.
    pub fn named(name: &str, parameters: &[TypeParameter]) -> Result<Type> {
        use TypeParameter::{Number, Type as Of};
        let name = fold_case(name);
        let found = match (name.as_str(), parameters) {
            (_, []) => Self::plain(&name),
            ("decimal" | "dec" | "numeric", &[Number(precision)]) => Some(decimal(precision, 0)?),
            ("decimal" | "dec" | "numeric", &[Number(precision), Number(scale)]) => Some(decimal(precision, scale)?),
            ("varchar", &[Number(length)]) => i32::try_from(length).ok().map(|length| Self::varchar(length as u32)),
            ("char", &[Number(length)]) => Some(char(length)?),
            ("time", &[Number(digits)]) => Some(Self::Time(time_precision("TIME", digits)?)),
            ("time with time zone", &[Number(digits)]) => {
                Some(Self::TimeTz(time_precision("TIME WITH TIME ZONE", digits)?))
            }
            ("timestamp" | "timestamp without time zone", &[Number(digits)]) => {
                Some(Self::Timestamp(time_precision("TIMESTAMP", digits)?))
            }
            ("timestamp with time zone", &[Number(digits)]) => {
                Some(Self::TimestampTz(time_precision("TIMESTAMP WITH TIME ZONE", digits)?))
            }
            ("array", [Of(element)]) => Some(Self::array(element.clone())),
            ("qdigest", [Of(element)]) => Some(Self::QDigest(Arc::new(element.clone()))),
            ("map", [Of(key), Of(value)]) if key.is_comparable() => Some(Self::map(key.clone(), value.clone())),
            _ => None,
        };
        found.ok_or_else(|| not_found(&name, parameters))
    }

    /// The type that a lower-case name means when it stands alone.
    pub(crate) fn plain(name: &str) -> Option<Type> {
        Some(match name {
            "boolean" => Self::Boolean,
            "tinyint" => Self::TinyInt,
            "smallint" => Self::SmallInt,
            "integer" | "int" => Self::Integer,
            "bigint" => Self::BigInt,
            "real" => Self::Real,
            "double" | "double precision" => Self::Double,
            "decimal" | "dec" | "numeric" => Self::decimal(Self::MAX_DECIMAL_PRECISION, 0),
            "char" => Self::Char(1),
            "varchar" => Self::VARCHAR,
            "varbinary" => Self::Varbinary,
            "json" => Self::Json,
            "date" => Self::Date,
            "time" => Self::Time(3),
            "time with time zone" => Self::TimeTz(3),
            "timestamp" | "timestamp without time zone" => Self::Timestamp(3),
            "timestamp with time zone" => Self::TimestampTz(3),
            "interval year to month" => Self::IntervalYearMonth,
            "interval day to second" => Self::IntervalDaySecond,
            "uuid" => Self::Uuid,
            "ipaddress" => Self::IpAddress,
            "unknown" => Self::Unknown,
            _ => Self::Opaque(*Opaque::ALL.iter().find(|opaque| opaque.name().eq_ignore_ascii_case(name))?),
        })
    }
}

fn decimal(precision: u64, scale: u64) -> Result<Type> {
    let message = if !(1..=u64::from(Type::MAX_DECIMAL_PRECISION)).contains(&precision) {
        format!("DECIMAL precision must be in range [1, 38]: {precision}")
    } else if scale > precision {
        format!("DECIMAL scale must be in range [0, precision ({precision})]: {scale}")
    } else {
        return Ok(Type::decimal(precision as u8, scale as u8));
    };
    Err(Error::unplaced(Code::InvalidFunctionArgument, message))
}

fn char(length: u64) -> Result<Type> {
    if length > u64::from(Type::MAX_CHAR_LENGTH) {
        let message = format!("CHAR length must be in range [0, 65536], got {length}");
        return Err(Error::unplaced(Code::InvalidFunctionArgument, message));
    }
    Ok(Type::Char(length as u32))
}

fn time_precision(type_name: &str, digits: u64) -> Result<u8> {
    if digits > u64::from(Type::MAX_TIME_PRECISION) {
        let message = format!("{type_name} precision must be in range [0, 12]: {digits}");
        return Err(Error::unplaced(Code::NumericValueOutOfRange, message));
    }
    Ok(digits as u8)
}

fn not_found(name: &str, parameters: &[TypeParameter]) -> Error {
    let written = parameters.iter().map(|parameter| match parameter {
        TypeParameter::Number(number) => number.to_string(),
        TypeParameter::Type(ty) => ty.to_string(),
    });
    let message = match parameters {
        [] => format!("Unknown type: {name}"),
        _ => format!("Unknown type: {name}({})", written.collect::<Vec<_>>().join(", ")),
    };
    Error::unplaced(Code::TypeNotFound, message)
}
