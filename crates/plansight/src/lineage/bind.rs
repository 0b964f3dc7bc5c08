//! Binds one statement for its flows, with less of the metadata if that is what it takes.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use plansight_analyzer::flows::{Flows, analyze_flows};
use plansight_analyzer::{Analysis, Session};
use plansight_base::{Code, Name, Result, Span};
use plansight_catalog::{Table, TableName, Type};
use plansight_syntax::Parsed;
use plansight_syntax::ast::{AlterAction, DialectStatement, ObjectKind, StatementKind};

use super::draft::Note;
use super::gaps;
use super::world::{VERSIONS, World, opened};
use crate::Dialect;
use crate::compile::Compilation;

/// Warnings that take nothing from the graph.
const HARMLESS: [Code; 2] = [Code::TableAlreadyExists, Code::ColumnAlreadyExists];

pub(super) struct Bound {
    pub(super) analysis: Analysis,
    pub(super) flows: Flows,
    /// Whether it creates something only if that does not exist. It is bound as if it did so in any case.
    pub(super) is_conditional: bool,
    /// Whether it is a DELETE without WHERE.
    pub(super) deletes_all: bool,
    /// Those that Spark takes as names of tables, as in ``parquet.`/raw/Clicks` ``, in their own letter case.
    pub(super) paths: Vec<Name>,
    pub(super) line: u64,
    /// The line of each place that the flows and the references have.
    lines: HashMap<Span, u64>,
}

impl Bound {
    pub(super) fn line_of(&self, span: Span) -> u64 {
        self.lines.get(&span).copied().unwrap_or(self.line)
    }

    /// The last on which it reads anything.
    pub(super) fn last_line(&self) -> u64 {
        self.lines.values().copied().fold(self.line, u64::max)
    }
}

/// `None` for a statement that has no part in lineage, or that cannot be followed. `notes` get what is amiss.
pub(super) fn bind(
    compilation: &Compilation<'_>,
    world: &World,
    job: usize,
    fixed_line: Option<u64>,
    notes: &mut Vec<Note>,
) -> Option<Bound> {
    let source = compilation.source;
    let lines = |spans: &[Span]| -> Vec<u64> {
        let positions = source.positions(spans.iter().copied());
        positions.into_iter().map(|position| fixed_line.unwrap_or(position.line.into())).collect()
    };
    let line = lines(&[Span::default()])[0];
    let note_of = |error: crate::Error, is_error, outcome: &str| Note {
        job,
        line: fixed_line.or(error.line.map(u64::from)).unwrap_or(line),
        name: error.name,
        message: format!("{}{}; {outcome}", error.message, error.hint.map(|it| format!(" ({it})")).unwrap_or_default()),
        is_error,
    };
    let bound = compilation.run(|parsed| {
        let remark = |line, name, message| Note { job, line, name, message, is_error: false };
        notes.extend(gaps::of_statement(&parsed.statement, source.sql).map(|gap| remark(line, "OPAQUE_CALL", gap)));
        let Some((parsed, is_conditional)) = prepared(parsed) else { return Ok(None) };
        let attempt = |session: &Session| analyze_flows(source.sql, &parsed, session);
        let ((analysis, flows), setback) = insist(attempt, &compilation.session.state, world)?;
        notes.extend(setback.map(|(error, is_error, outcome)| note_of(source.error(&error), is_error, outcome)));

        let is_loose = compilation.session.state.dialect.runs_jobs();
        let is_harmless = |name| HARMLESS.iter().any(|code| code.name() == name);
        let warnings = analysis.facts.warnings.iter().filter(|warning| is_loose && !is_harmless(warning.name));
        let opaque = analysis.facts.calls.iter().filter(|call| call.gives_table && call.name.catalog != "system");
        let variable = gaps::opaque_variable(source.sql).filter(|_| is_loose && !analysis.facts.references.is_empty());
        let all = flows.writes.iter().chain(&flows.files).chain(&flows.result);
        let feeds = all.flat_map(|flow| flow.columns.iter().flat_map(|column| &column.feeds).chain(&flow.rows));
        let spans: Vec<_> = (feeds.map(|feed| feed.span))
            .chain(analysis.facts.references.iter().map(|reference| reference.span))
            .chain(warnings.clone().map(|warning| warning.span))
            .chain(opaque.clone().map(|call| call.span))
            .chain(variable)
            .collect();
        let lines: HashMap<_, _> = spans.iter().copied().zip(lines(&spans)).collect();
        notes.extend(warnings.map(|warning| Note {
            job,
            line: lines[&warning.span],
            name: warning.name,
            message: warning.message.clone(),
            is_error: warning.name == Code::ColumnNotFound.name(),
        }));
        notes.extend(opaque.map(|call| {
            let message = format!("What the table function {} reads is not known", call.name);
            remark(lines[&call.span], "OPAQUE_CALL", message)
        }));
        notes.extend(variable.map(|span| {
            let message = "A variable without a value may stand for columns here; give it one with --var";
            remark(lines[&span], "UNSET_VARIABLE", message.to_owned())
        }));
        let quoted = source.sql.split('`').filter(|_| compilation.session.dialect() == Dialect::Spark);
        let paths = quoted.skip(1).step_by(2).filter(|name| name.contains('/')).map(Name::new).collect();
        let deletes_all = matches!(&parsed.statement.kind, StatementKind::Delete(delete) if delete.filter.is_none());
        Ok(Some(Bound { analysis, flows, is_conditional, deletes_all, paths, line, lines }))
    });
    bound.map_err(|error| notes.push(note_of(error, true, "the statement is left out"))).ok().flatten()
}

/// The statement as it must be to bind where views are tables, and whether it had IF NOT EXISTS.
fn prepared(parsed: &Parsed) -> Option<(Cow<'_, Parsed>, bool)> {
    use {DialectStatement as D, StatementKind as K};
    let (is_changed, is_conditional) = match &parsed.statement.kind {
        K::CreateTable(create) => (false, create.if_not_exists),
        K::CreateTableAs(create) => (false, create.if_not_exists),
        K::Dialect(statement) => match &**statement {
            D::DefineTable(define) => (false, define.if_not_exists),
            D::DefineView(define) => (false, define.if_not_exists),
            D::Explain { .. } | D::Command { .. } => return None,
            _ => (false, false),
        },
        K::Alter(alter) => match alter.action {
            AlterAction::RenameTo(_) if alter.kind == ObjectKind::Schema => return None,
            AlterAction::RenameTo(_) => (true, false),
            AlterAction::AddColumn { .. }
            | AlterAction::RenameColumn { .. }
            | AlterAction::DropColumn { .. }
            | AlterAction::SetColumnType { .. } => (false, false),
            _ => return None,
        },
        K::DropView { .. } | K::DropMaterializedView { .. } => (true, false),
        K::Query(_)
        | K::Insert(_)
        | K::Update(_)
        | K::Delete(_)
        | K::Merge(_)
        | K::Truncate { .. }
        | K::CreateView(_)
        | K::CreateMaterializedView(_)
        | K::CreateFunction { .. }
        | K::DropTable { .. }
        | K::DropSchema { .. }
        | K::Use { .. }
        | K::SetPath(_)
        | K::ExplainAnalyze { .. }
        | K::Prepare { .. }
        | K::Execute { .. }
        | K::ExecuteImmediate { .. } => (false, false),
        _ => return None,
    };
    if !is_changed && !is_conditional {
        return Some((Cow::Borrowed(parsed), false));
    }
    let mut changed = parsed.clone();
    match &mut changed.statement.kind {
        K::CreateTable(create) => create.if_not_exists = false,
        K::CreateTableAs(create) => create.if_not_exists = false,
        K::Dialect(statement) => match &mut **statement {
            D::DefineTable(define) => define.if_not_exists = false,
            D::DefineView(define) => define.if_not_exists = false,
            _ => {}
        },
        K::Alter(alter) => alter.kind = ObjectKind::Table,
        K::DropView { name, .. } | K::DropMaterializedView { name, .. } => {
            changed.statement.kind = K::DropTable { if_exists: true, name: name.clone() }
        }
        _ => {}
    }
    Some((Cow::Owned(changed), is_conditional))
}

/// The error against the whole metadata, whether the graph may be the worse for it, and what was done about it.
type Setback = (plansight_base::Error, bool, &'static str);

/// Tries earlier definitions of the statement's tables, then their columns without types, then no columns at all.
fn insist(
    attempt: impl Fn(&Session) -> Result<(Analysis, Flows)>,
    session: &Session,
    world: &World,
) -> Result<((Analysis, Flows), Option<Setback>)> {
    let misfits = [Code::ColumnNotFound.name(), Code::TypeMismatch.name()];
    let fits = |(analysis, _): &(Analysis, Flows)| !analysis.facts.warnings.iter().any(|it| misfits.contains(&it.name));
    let first = match attempt(session) {
        Ok(bound) if fits(&bound) => return Ok((bound, None)),
        Err(error) if error.code() == Code::QueryTextTooLarge => return Err(error),
        first => first,
    };

    let mut bare = Session { metadata: world.bare.clone(), ..session.clone() };
    session.temporaries.iter().for_each(|(key, it)| bare.temporaries.insert_mut(key.clone(), opened(it).into()));
    let Ok(without_metadata) = attempt(&bare) else { return first.map(|bound| (bound, None)) };
    let facts = &without_metadata.0.facts;
    let read: Vec<_> = facts.references.iter().map(|reference| &reference.table.name).collect();
    let named: Vec<_> = facts.writes.iter().map(|write| &write.table).chain(read.iter().copied()).collect();

    for steps in 0..VERSIONS {
        let mut then = session.clone();
        let earlier = named.iter().filter_map(|name| world.earlier(name, steps));
        if earlier.map(|table| then.metadata.put_table(table.clone())).count() > 0
            && let Some(bound) = attempt(&then).ok().filter(fits)
        {
            return Ok((bound, None));
        }
    }
    let error = match first {
        Ok(bound) => return Ok((bound, None)),
        Err(error) => error,
    };
    let untyped = weakened(session, &named, without_types);
    if let Ok(bound) = attempt(&untyped) {
        return Ok((bound, Some((error, false, "followed without the types of its tables"))));
    }
    let bound = attempt(&weakened(&untyped, &read, opened)).unwrap_or(without_metadata);
    Ok((bound, Some((error, true, "followed without the columns of its tables"))))
}

fn weakened(session: &Session, names: &[&TableName], weaken: fn(&Table) -> Table) -> Session {
    let mut weak = session.clone();
    for &name in names {
        match (session.temporaries.get(name), session.metadata.table(name)) {
            (Some(table), _) => weak.temporaries.insert_mut(name.clone(), Arc::new(weaken(table))),
            (None, Some(table)) => weak.metadata.put_table(weaken(&table)),
            (None, None) => {}
        }
    }
    weak
}

fn without_types(table: &Table) -> Table {
    let mut table = table.clone();
    table.columns.iter_mut().for_each(|column| column.ty = Type::Unresolved);
    table
}
