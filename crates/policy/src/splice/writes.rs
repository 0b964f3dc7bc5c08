//! A protected table as the target of a write.

use std::collections::HashMap;

use plansight_analyzer::StatementKind;
use plansight_analyzer::texts::{InsertSite, TableSite};
use plansight_catalog::Type;
use plansight_syntax::{TokenKind, quote_identifier, tokenize};

use super::edits::Edit;
use super::{Splicer, qualified};
use crate::Result;
use crate::reach::{Clause, Passage, TableUse};

/// Trino's number for PERMISSION_DENIED, which `fail` takes.
const PERMISSION_DENIED: u32 = 4;

impl Splicer<'_, '_> {
    /// A filter as a condition.
    pub(super) fn condition(&mut self, filter: &Clause, table: &str) -> Result<String> {
        let sql = self.clause(filter, table)?;
        Ok(if filter.bound.ty == Type::Boolean { sql } else { format!("CAST({sql} AS boolean)") })
    }

    /// A DELETE removes only rows that the user sees. Any other change to a filtered table was refused before.
    pub(super) fn target(
        &mut self,
        passage: &Passage,
        site: &TableSite,
        table_use: &TableUse,
        edits: &mut Vec<Edit>,
    ) -> Result<()> {
        let filter = table_use.shield.as_ref().and_then(|shield| shield.filter.as_ref());
        let Some(filter) = filter.filter(|_| crate::targets::kind_of(&passage.analysis) == StatementKind::Delete)
        else {
            return Ok(());
        };
        // A DELETE takes no alias, and has no outer query whose columns could get into the filter.
        let (text, name) = (passage.text(), qualified(&passage.reference(site).table.name));
        let (filter, end) = (self.condition(filter, &name)?, text.statement.end);
        edits.push(Edit::new(site.name, name));
        let rest = &text.sql[site.name.end as usize..end as usize];
        let Some(keyword) = tokenize(rest).find(|token| token.kind == TokenKind::WHERE) else {
            edits.push(Edit::insert(end, format!(" WHERE {filter}")));
            return Ok(());
        };
        let (before, after) = match self.settings.barrier {
            true => (format!(" IF({filter}, ("), "), false)"),
            false => (format!(" ({filter}) AND ("), ")"),
        };
        edits.extend([Edit::insert(site.name.end + keyword.span.end, before), Edit::insert(end, after)]);
        Ok(())
    }

    /// Makes an INSERT fail, as in Trino, on a row that the target's filter would hide.
    pub(super) fn insert(&mut self, insert: &InsertSite, edits: &mut Vec<Edit>) -> Result<()> {
        let shield = self.reach.written(&insert.table)?;
        let Some(filter) = shield.as_ref().and_then(|shield| shield.filter.as_ref()) else { return Ok(()) };
        let (query, row) = (self.aliases.next(), self.aliases.next());
        // The filter sees the values as they will be stored. What is stored is not cast here, since CAST cuts a text short.
        let values: Vec<_> = insert.columns.iter().map(|_| self.aliases.next()).collect();
        let given: HashMap<_, _> = insert.columns.iter().zip(&values).collect();
        let stored = insert.table.columns.iter().map(|column| {
            let value = given.get(&column.name).map_or("NULL".to_owned(), |value| format!("{query}.{value}"));
            format!("CAST({value} AS {}) AS {}", (self.type_sql)(&column.ty), quote_identifier(&column.name))
        });
        let (stored, values) = (stored.collect::<Vec<_>>().join(", "), values.join(", "));
        let denial = format!(
            "{}({PERMISSION_DENIED}, 'Access Denied: Cannot insert row that does not match a row filter')",
            self.builtin("fail")
        );
        let check = format!("IF({}, true, {denial})", self.condition(filter, &row)?);
        edits.push(Edit::insert(insert.query.start, format!("SELECT {values} FROM (SELECT {values}, {stored} FROM (")));
        edits.push(Edit::insert(insert.query.end, format!(") AS {query} ({values})) AS {row} WHERE {check}")));
        Ok(())
    }
}
