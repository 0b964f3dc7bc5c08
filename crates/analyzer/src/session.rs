//! The state in which a statement is bound, and how a script changes it.

use std::sync::Arc;

use plansight_base::{Limits, Name, Result};
use plansight_catalog::{Metadata, Table};
use plansight_syntax::{ParseOptions, Parsed, ast};

use crate::Analysis;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Session {
    pub metadata: Metadata,
    /// In lower case.
    pub catalog: Option<Name>,
    /// In lower case.
    pub schema: Option<Name>,
    /// Where unqualified functions are looked for after the built-in ones: each catalog, if given, and schema.
    pub path: Arc<[(Option<Name>, Name)]>,
    pub user: Option<String>,
    /// The owner of definer views that metadata files define.
    pub view_owner: Option<String>,
    /// Whether a table without metadata is an error.
    pub strict: bool,
    /// The Trino release whose grammar applies, if not the one that the metadata came from.
    pub release: Option<u32>,
    pub limits: Limits,
}

impl Default for Session {
    fn default() -> Self {
        Self {
            metadata: Metadata::builtin(),
            catalog: None,
            schema: None,
            path: Arc::default(),
            user: None,
            view_owner: None,
            strict: true,
            release: None,
            limits: Limits::default(),
        }
    }
}

/// One change that a statement makes to its session.
#[derive(Clone, Debug)]
pub enum Effect {
    Use { catalog: Option<Name>, schema: Name },
    PutSchema { catalog: Name, schema: Name },
    PutTable(Arc<Table>),
}

impl Session {
    pub fn parse_options(&self) -> ParseOptions {
        ParseOptions { limits: self.limits, release: self.release.or(self.metadata.release()) }
    }

    /// Makes the session what it would be after the statement had run.
    pub fn apply(&mut self, analysis: &Analysis) {
        for effect in &analysis.effects {
            match effect {
                Effect::Use { catalog, schema } => {
                    (self.catalog, self.schema) = (catalog.clone(), Some(schema.clone()))
                }
                Effect::PutSchema { catalog, schema } => self.metadata.put_schema(catalog, schema),
                Effect::PutTable(table) => self.metadata.put_table(table.clone()),
            }
        }
    }

    /// Learns from one statement of a metadata file. One that defines nothing is passed over.
    pub fn define(&mut self, text: &str, parsed: &Parsed) -> Result<()> {
        use ast::StatementKind as K;
        if !matches!(
            parsed.statement.kind,
            K::Use { .. } | K::CreateSchema(_) | K::CreateTable(_) | K::CreateTableAs(_) | K::CreateView(_)
        ) {
            return Ok(());
        }
        let analysis = crate::analyze(text, parsed, &Self { strict: true, ..self.clone() })?;
        for effect in &analysis.effects {
            match effect {
                Effect::PutSchema { catalog, .. } => self.metadata.put_catalog(catalog),
                Effect::PutTable(table) => self.metadata.put_catalog(&table.name.catalog),
                Effect::Use { .. } => {}
            }
        }
        self.apply(&analysis);
        Ok(())
    }
}

/// Whether a statement can affect those after it.
pub fn changes_session(statement: &ast::Statement) -> bool {
    !matches!(statement.kind, ast::StatementKind::Query(_))
}
