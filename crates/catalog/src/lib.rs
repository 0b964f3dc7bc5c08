//! Internal to plansight: types, values, functions and table metadata.

mod types;
mod value;

pub use types::{FunctionType, MapType, Opaque, RowField, RowType, Type, TypeParameter};
pub use value::{Timestamp, Value, ZonedTimestamp, calendar};
