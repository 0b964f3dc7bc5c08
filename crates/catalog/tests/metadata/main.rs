//! Table metadata: the built-in catalogs, changes to metadata, and snapshots.

mod builtin;
mod changes;
mod snapshot;

use plansight_catalog::TableName;

/// Splits `catalog.schema.table` at its outer dots.
fn name(dotted: &str) -> TableName {
    let (catalog, rest) = dotted.split_once('.').unwrap();
    let (schema, table) = rest.rsplit_once('.').unwrap();
    TableName::new(catalog, schema, table)
}
