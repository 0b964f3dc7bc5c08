//! Reads one thing at a time, for a caller that loads metadata on demand. What cannot be read is an error here.

use std::sync::Mutex;

use plansight_base::Name;
use plansight_catalog::{ListedCatalog, ListedSchema, Routine, Security, Snapshot, Table, TableKind, TableName, View};

use super::{Pull, PullOptions, listing, sql};
use crate::{Client, Error, Result};

/// Connectors that can hand a table over to another catalog.
const REDIRECTING: [&str; 5] = ["hive", "iceberg", "delta_lake", "delta-lake", "hudi"];

pub struct Reader {
    client: Client,
    options: PullOptions,
}

impl Reader {
    pub fn new(client: Client, statistics: bool) -> Self {
        Self { client, options: PullOptions { statistics, ..PullOptions::default() } }
    }

    /// A snapshot of the server's version alone.
    pub fn version(&self) -> Result<Snapshot> {
        Ok(Snapshot { server_version: self.client.version()?, ..Snapshot::default() })
    }

    /// A snapshot of the server's functions alone.
    pub fn functions(&self) -> Result<Snapshot> {
        let (functions, _) = self.with_pull(|pull| pull.functions("SHOW FUNCTIONS"))?;
        Ok(Snapshot { functions, ..Snapshot::default() })
    }

    pub fn catalogs(&self) -> Result<Vec<ListedCatalog>> {
        Ok(self.with_pull(|pull| pull.catalogs())?.0)
    }

    pub fn has_schema(&self, catalog: &str, schema: &str) -> Result<bool> {
        let (catalog, schema) = (sql::identifier(catalog), sql::string(schema));
        let query = format!("SELECT 1 FROM {catalog}.information_schema.schemata WHERE schema_name = {schema}");
        Ok(!self.client.run(&query)?.rows.is_empty())
    }

    /// Empty where the connector or the release has none.
    pub fn routines(&self, catalog: &Name, schema: &Name) -> Result<Vec<Routine>> {
        let schema = ListedSchema { catalog: catalog.clone(), name: schema.clone() };
        Ok(self.with_pull(|pull| pull.read_routines(&schema))?.1.routines)
    }

    /// `None` if there is no such table or view.
    pub fn table(&self, connector: &str, name: &TableName) -> Result<Option<Table>> {
        let schema = ListedSchema { catalog: name.catalog.clone(), name: name.schema.clone() };
        let read = |pull: &Pull<'_>| {
            let listed = pull.list_tables(&schema, Some(&name.table))?.pop();
            let Some(mut table) = listed.map_or_else(|| pull.side_table(name), |table| Ok(Some(table)))? else {
                return Ok(None);
            };
            pull.read_exact_types(&mut table)?;
            if REDIRECTING.contains(&connector)
                && let Some(target) = pull.redirection(&table)?
            {
                // As a view of its target, it comes under the target's rules, as it does in Trino.
                let sql = format!("SELECT * FROM {}", sql::table(&target));
                table.kind = TableKind::View(View { security: Security::Invoker, ..listing::view(&sql) });
            } else if table.kind == TableKind::Table {
                pull.read_hidden_columns(vec![&mut table])?;
                pull.read_partitioning(connector, &mut table)?;
                pull.read_statistics(&mut table)?;
            } else if !pull.read_view(&mut table)? {
                // Taken for a definer view, an invoker view would be read with its owner's rights.
                return Err(Error::Protocol(format!("the security mode of the view {name} cannot be read")));
            }
            Ok(Some(table))
        };
        Ok(self.with_pull(read)?.0)
    }

    /// The user who sent a query, if the server knows of it.
    pub fn query_owner(&self, query_id: &str) -> Result<Option<String>> {
        let query = format!(r#"SELECT "user" FROM system.runtime.queries WHERE query_id = {}"#, sql::string(query_id));
        Ok(self.client.rows::<(String,)>(&query)?.pop().map(|(user,)| user))
    }

    fn with_pull<T>(&self, read: impl FnOnce(&Pull<'_>) -> Result<T>) -> Result<(T, Snapshot)> {
        let (client, options) = (&self.client, &self.options);
        let pull = Pull { client, options, progress: &|_| {}, release: None, snapshot: Mutex::default() };
        let answer = read(&pull)?;
        let snapshot = pull.snapshot.into_inner().expect("no thread panicked");
        match snapshot.failures.first() {
            Some(failure) => Err(Error::Protocol(failure.to_string())),
            None => Ok((answer, snapshot)),
        }
    }
}
