//! Internal to plansight: types, values, functions and table metadata.

mod builtin;
mod metadata;
mod types;
mod value;

pub use metadata::{
    Column, ColumnStatistics, Metadata, Routine, Security, Table, TableKind, TableName, TableStatistics, View,
};
pub use types::{FunctionType, MapType, Opaque, RowField, RowType, Type, TypeParameter};
pub use value::{Timestamp, Value, ZonedTimestamp, calendar};
