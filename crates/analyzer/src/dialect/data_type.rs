//! The engines' names for types.

use plansight_base::{Code, Result, with_stack};
use plansight_catalog::{RowField, Type, TypeParameter, job_type};
use plansight_syntax::ast::{self, DataType, DataTypeKind, DateTimeKind, IntervalField};

use super::has_variable;
use crate::binder::Binder;

impl Binder<'_> {
    pub(crate) fn loose_type(&mut self, written: &DataType) -> Result<Type> {
        let ty = with_stack(|| self.type_by_kind(written))?;
        self.check_type_size(&ty, written.span).map(|()| ty)
    }

    fn type_by_kind(&mut self, written: &DataType) -> Result<Type> {
        let (name, parameters) = match &written.kind {
            DataTypeKind::Generic { name, parameters } => (name.folded(), &parameters[..]),
            DataTypeKind::DateTime { kind, precision, with_time_zone } => {
                let name = if *kind == DateTimeKind::Time { "time" } else { "timestamp" };
                let zone = if *with_time_zone { " with time zone" } else { "" };
                (format!("{name}{zone}").into(), precision.as_deref().map_or(&[][..], std::slice::from_ref))
            }
            DataTypeKind::Interval(qualifier) if qualifier.from <= IntervalField::Month => {
                return Ok(Type::IntervalYearMonth);
            }
            DataTypeKind::Interval(_) => return Ok(Type::IntervalDaySecond),
            DataTypeKind::Row(fields) => {
                let field = |field: &ast::RowField| {
                    let name = field.name.as_ref().map(|name| name.folded());
                    Ok(RowField { name, ty: self.loose_type(&field.data_type)? })
                };
                return fields.iter().map(field).collect::<Result<Vec<_>>>().map(Type::row);
            }
        };
        let parameter = |parameter: &ast::TypeParameter| match parameter {
            ast::TypeParameter::Type(inner) => self.loose_type(inner).map(TypeParameter::Type),
            ast::TypeParameter::Number { text, .. } => Ok(TypeParameter::Number(text.parse().unwrap_or(u64::MAX))),
        };
        let parameters = parameters.iter().map(parameter).collect::<Result<Vec<_>>>()?;
        let ty = job_type(self.source.profile.dialect, &name, &parameters);
        if ty.is_none() && !has_variable(&self.source.text[written.span.range()]) {
            self.excuse_at(Code::TypeNotFound, written.span, format!("Unknown type: {}", self.quote(written.span)))?;
        }
        Ok(ty.unwrap_or(Type::Unresolved))
    }

    pub(crate) fn named_type(&self, name: &str) -> Type {
        job_type(self.source.profile.dialect, name, &[]).unwrap_or(Type::Unresolved)
    }
}
