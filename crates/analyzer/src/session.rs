//! The state in which a statement is bound, and how a script changes it.

use plansight_base::{Limits, Name, Result};
use plansight_catalog::Metadata;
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
pub enum Effect {}

impl Session {
    pub fn parse_options(&self) -> ParseOptions {
        ParseOptions { limits: self.limits, release: self.release.or(self.metadata.release()) }
    }

    /// Makes the session what it would be after the statement had run.
    pub fn apply(&mut self, analysis: &Analysis) {
        for effect in &analysis.effects {
            match *effect {}
        }
    }

    /// Learns from one statement of a metadata file. One that defines nothing is passed over.
    pub fn define(&mut self, _text: &str, _parsed: &Parsed) -> Result<()> {
        Ok(())
    }
}

/// Whether a statement can affect those after it.
pub fn changes_session(statement: &ast::Statement) -> bool {
    !matches!(statement.kind, ast::StatementKind::Query(_))
}
