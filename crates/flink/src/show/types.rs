//! Types as Flink's planner spells them.

use plansight_base::with_stack;
use plansight_catalog::Type;

use super::writer::{Notation, Writer};
use crate::Time;

impl Writer<'_> {
    /// The type of a literal or a cast.
    pub(super) fn full_type(&mut self, ty: &Type) {
        self.short_type(ty);
        if ty.is_character() && self.notation != Notation::Execution {
            self.put(" CHARACTER SET \"UTF-16LE\"");
        }
    }

    pub(super) fn record_type<'t>(&mut self, fields: impl IntoIterator<Item = (&'t str, &'t Type, Option<Time>)>) {
        self.put("RecordType(");
        self.join(fields, ", ", |writer, (name, ty, time)| {
            writer.short_type(ty);
            writer.put(match time {
                Some(Time::Event) => " *ROWTIME* ",
                Some(Time::Processing) => " *PROCTIME* ",
                None => " ",
            });
            writer.put(name);
        });
        self.put(")");
    }

    fn short_type(&mut self, ty: &Type) {
        if self.is_full() {
            return;
        }
        with_stack(|| match ty {
            Type::Unknown => self.put("NULL"),
            Type::Unresolved => self.put("ANY"),
            Type::Real => self.put("FLOAT"),
            Type::Decimal { precision, scale } => self.put(&format!("DECIMAL({precision}, {scale})")),
            Type::Varchar(None) => self.put("VARCHAR(2147483647)"),
            Type::Varbinary => self.put("VARBINARY(2147483647)"),
            Type::TimestampTz(precision) => self.put(&format!("TIMESTAMP_LTZ({precision})")),
            Type::Array(element) => {
                self.short_type(element);
                self.put(" ARRAY");
            }
            Type::Map(map) => {
                self.put("(");
                self.join([&map.key, &map.value], ", ", Self::short_type);
                self.put(") MAP");
            }
            Type::Row(row) => {
                self.put("RecordType:peek_no_expand(");
                self.join(row.fields.iter().enumerate(), ", ", |writer, (place, field)| {
                    writer.short_type(&field.ty);
                    writer.put(" ");
                    writer.member(field.name.as_deref(), place);
                });
                self.put(")");
            }
            _ => self.put(&ty.to_string().to_uppercase()),
        });
    }

    pub(super) fn member(&mut self, name: Option<&str>, place: usize) {
        self.put(name.unwrap_or(&format!("EXPR${place}")));
    }
}
