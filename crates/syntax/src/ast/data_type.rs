//! Types as they are written.

use plansight_base::{Name, Span};

use super::Ident;

#[derive(Clone, Debug, PartialEq)]
pub struct DataType {
    pub kind: DataTypeKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DataTypeKind {
    /// `name` or `name(parameters)`. `DOUBLE PRECISION` is named `DOUBLE`; `ARRAY<t>`, `t ARRAY` and `MAP<k, v>`
    /// become `ARRAY(t)` and `MAP(k, v)`.
    Generic {
        name: Ident,
        parameters: Vec<TypeParameter>,
    },
    Row(Vec<RowField>),
    DateTime {
        kind: DateTimeKind,
        precision: Option<Box<TypeParameter>>,
        with_time_zone: bool,
    },
    Interval(IntervalQualifier),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeParameter {
    /// The digits as written, which may not fit any integer type.
    Number {
        text: Name,
        span: Span,
    },
    Type(DataType),
}

/// `[name] type`
#[derive(Clone, Debug, PartialEq)]
pub struct RowField {
    pub name: Option<Ident>,
    pub data_type: DataType,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateTimeKind {
    Time,
    Timestamp,
}

/// `DAY`, or `DAY(3) TO SECOND(6)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntervalQualifier {
    pub from: IntervalField,
    pub to: Option<IntervalField>,
    pub leading_precision: Option<u32>,
    pub fractional_precision: Option<u32>,
}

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
