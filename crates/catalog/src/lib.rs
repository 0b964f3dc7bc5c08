//! Internal to plansight: types, values, functions and table metadata.

mod builtin;
mod cast;
mod coercion;
mod function;
pub mod literal;
mod metadata;
mod snapshot;
mod types;
mod value;

pub use cast::can_cast;
pub use coercion::{can_coerce, can_insert, common_supertype, is_lossless_coercion};
pub use function::{
    Argument, FunctionKind, Functions, LambdaTyper, ListedFunction, Operator, Overloads, Resolved, resolve_operator,
};
pub use metadata::{
    Column, ColumnStatistics, Metadata, Routine, Security, Table, TableKind, TableName, TableStatistics, View,
};
pub use snapshot::{FunctionRow, ListedCatalog, ListedSchema, Problem, Snapshot, SnapshotError};
pub use types::{FunctionType, MapType, Opaque, RowField, RowType, Type, TypeParameter};
pub use value::{Timestamp, Value, ZonedTimestamp, calendar};
