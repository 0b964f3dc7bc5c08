//! What stands in place of a metadata table, or of a SHOW that reads none.

use plansight_analyzer::texts::like_condition;
use plansight_base::{Code, Error};
use plansight_catalog::{Column, Table, TableName};
use plansight_syntax::quote_identifier;

use super::{Scan, Splicer, qualified, unsupported};
use crate::Result;
use crate::listings::{Condition, Show, Sight};

impl Splicer<'_, '_> {
    /// A query in parentheses that gives these columns of the rows in sight.
    pub(super) fn listing<'c>(
        &mut self,
        table: &Table,
        sight: &Sight,
        columns: impl Iterator<Item = &'c Column>,
    ) -> Result<String> {
        let Some(rows) = &sight.rows else {
            return Err(unsupported(format!("The policy cannot filter the metadata table {}", table.name)));
        };
        let (alias, source) = self.filtered(&table.name, rows)?;
        let item = |column: &Column| match sight.renumbered_by.filter(|_| column.name == "ordinal_position") {
            // Trino moves a condition on the keys of a partition below the window, and so on to the connector.
            Some(keys) => format!(
                "{}() OVER (PARTITION BY {alias}.{} ORDER BY {alias}.ordinal_position) AS ordinal_position",
                self.builtin("row_number"),
                keys.join(&format!(", {alias}.")),
            ),
            None => format!("{alias}.{}", quote_identifier(&column.name)),
        };
        let mut items = columns.map(item).collect::<Vec<_>>().join(", ");
        if items.is_empty() {
            items = format!("true AS {}", self.aliases.next());
        }
        self.spend(items.len())?;
        // Trino's own listings never let a condition see a hidden row.
        let barrier = if self.reach.can_fail_early() { format!(" LIMIT {}", i64::MAX) } else { String::new() };
        Ok(format!("(SELECT {items} FROM {source}{barrier})"))
    }

    pub(super) fn show(&mut self, show: &Show) -> Result<String> {
        self.written.has_fitted_types = true;
        match show {
            Show::Catalogs { seen, longest, like } => {
                let (alias, source) = self.filtered(&TableName::new("system", "jdbc", "catalogs"), seen)?;
                let name = format!("{alias}.table_cat");
                let like = like.as_ref().map(|like| format!(" AND {}", like_condition(&name, like)));
                // A longer name is newer than the metadata, and would be cut short.
                let fits = format!("{}({name}) <= {longest}{}", self.builtin("length"), like.unwrap_or_default());
                Ok(format!(
                    r#"SELECT CAST({name} AS varchar({longest})) AS "Catalog" FROM {source} AND {fits} ORDER BY 1"#
                ))
            }
            Show::Query(query) => Ok(query.clone()),
            Show::Refused { message, hint } => {
                Err(Error::unplaced(Code::NotSupported, *message).with_hint((*hint).to_owned()).into())
            }
        }
    }

    /// A new alias, and the table under it with a WHERE.
    fn filtered(&mut self, table: &TableName, rows: &Condition) -> Result<(String, String)> {
        let alias = self.aliases.next();
        let condition = rows.to_sql(&alias, &self.builtin("regexp_like"))?;
        self.spend(condition.len())?;
        self.written.scans.insert(alias.clone(), Scan { table: table.clone(), is_filtered: true });
        let source = format!("{} AS {alias} WHERE ({condition})", qualified(table));
        Ok((alias, source))
    }
}
