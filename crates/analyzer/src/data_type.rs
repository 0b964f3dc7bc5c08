//! Turns types as written into types.

use plansight_base::{Result, bail, with_stack};
use plansight_catalog::{RowField, Type, TypeParameter};
use plansight_syntax::ast::{self, DataType, DataTypeKind, DateTimeKind, IntervalField};

/// An unknown name is `TYPE_NOT_FOUND`.
pub(crate) fn resolve_type(written: &DataType) -> Result<Type> {
    let resolved = match &written.kind {
        DataTypeKind::Generic { name, parameters } => named(&name.folded(), parameters),
        DataTypeKind::Row(fields) => {
            let field = |field: &ast::RowField| {
                let name = field.name.as_ref().map(|name| if name.quoted { name.text.clone() } else { name.folded() });
                Ok(RowField { name, ty: with_stack(|| resolve_type(&field.data_type))? })
            };
            fields.iter().map(field).collect::<Result<Vec<_>>>().map(Type::row)
        }
        DataTypeKind::DateTime { kind, precision, with_time_zone } => {
            let name = match (kind, with_time_zone) {
                (DateTimeKind::Time, false) => "time",
                (DateTimeKind::Time, true) => "time with time zone",
                (DateTimeKind::Timestamp, false) => "timestamp",
                (DateTimeKind::Timestamp, true) => "timestamp with time zone",
            };
            named(name, precision.as_deref().map_or(&[], std::slice::from_ref))
        }
        DataTypeKind::Interval(qualifier) => match (qualifier.from, qualifier.to) {
            (IntervalField::Year, Some(IntervalField::Month)) => Ok(Type::IntervalYearMonth),
            (IntervalField::Day, Some(IntervalField::Second)) => Ok(Type::IntervalDaySecond),
            _ => bail!(NotSupported, written.span, "An interval type is YEAR TO MONTH or DAY TO SECOND"),
        },
    };
    resolved.map_err(|error| error.or_at(written.span))
}

fn named(name: &str, parameters: &[ast::TypeParameter]) -> Result<Type> {
    let parameter = |parameter: &ast::TypeParameter| match parameter {
        ast::TypeParameter::Type(inner) => with_stack(|| resolve_type(inner)).map(TypeParameter::Type),
        ast::TypeParameter::Number { text, span } => match text.parse() {
            Ok(number) => Ok(TypeParameter::Number(number)),
            Err(_) => bail!(TypeMismatch, *span, "Invalid type parameter: {text}"),
        },
    };
    Type::named(name, &parameters.iter().map(parameter).collect::<Result<smallvec::SmallVec<[_; 2]>>>()?)
}
