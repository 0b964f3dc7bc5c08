//! The answer of `optimized_sql`, and how it is made.

use std::sync::Arc;

use plansight_analyzer::Analysis;
use plansight_base::{Code, Dialect, Error, Name, Result, bail};
use plansight_catalog::Type;
use plansight_optimizer::optimize_for_sql;
use plansight_plan::{Node, NodeId, Op, Plan};
use plansight_policy::Rewriting;
use plansight_render::plan_to_sql;
use plansight_syntax::ast::{Query, Statement, StatementKind};
use plansight_syntax::{Parsed, TokenKind, format_statement, format_statement_line, parse_statement, tokenize};
use serde::Serialize;

use crate::compile::Compilation;
use crate::inspect::warnings;
use crate::{OptimizerOptions, Warning};

/// A statement with its filters and masks, or one written anew from its optimized plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rewritten {
    /// Trino SQL with the same output names, types and order. It has no semicolon.
    pub sql: String,
    /// About the statement that was passed in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

impl Compilation<'_> {
    pub(crate) fn optimized_sql(&self, options: &OptimizerOptions) -> Result<Rewritten, crate::Error> {
        self.run(|parsed| {
            let Rewriting { verdict, change: None, .. } = self.apply_policy(parsed, true)? else {
                let message = "A statement that the policy changes cannot be written from its optimized plan";
                return Err(Error::new(Code::NotSupported, parsed.statement.span, message).into());
            };
            let rewritten = self.write_from_plan(parsed, Arc::unwrap_or_clone(verdict.analysis), options)?;
            if !self.is_left_alone(&rewritten.sql)? {
                let message = "The policy gives the user other rights on the tables behind a view than through it, \
                    so the statement cannot be written from its optimized plan";
                return Err(Error::new(Code::NotSupported, parsed.statement.span, message).into());
            }
            Ok(rewritten)
        })
    }

    /// Views are written out, and their tables are then read with the user's rights in place of an owner's.
    fn is_left_alone(&self, sql: &str) -> Result<bool> {
        let Some(policy) = &self.session.policy else { return Ok(true) };
        let answer = self.session.ask(sql, &self.parse_own(sql)?, false, |request| policy.0.rewrite(request));
        Ok(answer.is_ok_and(|rewriting| rewriting.change.is_none()))
    }

    fn write_from_plan(&self, parsed: &Parsed, analysis: Analysis, options: &OptimizerOptions) -> Result<Rewritten> {
        let limits = self.session.state.limits;
        let settings = options.settings(limits)?;
        let Analysis { kind, mut plan, root, facts, .. } = analysis;
        let (mut statement, span) = (parsed.statement.clone(), parsed.statement.span);
        let (Some(query), Some(root)) = (query_of(&mut statement), root) else {
            bail!(NotSupported, span, "Only a query, INSERT or CREATE TABLE AS can be rewritten, not {}", kind.name());
        };
        if !facts.complete {
            bail!(NotSupported, span, "A statement cannot be rewritten while some of its metadata is unknown");
        }
        let root = rows_of(&mut plan, root);
        let shape = shape_of(&plan, root);
        let root = optimize_for_sql(&mut plan, root, &settings)?.root;

        let routines: Vec<_> = query.functions.iter().map(|function| function.name.last().folded()).collect();
        let mut body = plan_to_sql(&mut plan, root, &routines)?;
        if self.session.state.dialect == Dialect::Presto {
            body = without_time_precisions(&body);
        }
        let mut written = self.parse_own(&body)?;
        if let Some(Query { with, body, order_by, offset, limit, .. }) = query_of(&mut written.statement).cloned() {
            (query.with, query.body, query.order_by, query.offset, query.limit) = (with, body, order_by, offset, limit);
        }
        let mut sql = format_statement(&statement);
        if sql.len() > limits.text_bytes {
            sql = format_statement_line(&statement);
        }
        self.verify(&sql, &shape)?;
        Ok(Rewritten { sql, warnings: warnings(&facts.warnings, self.source) })
    }

    fn parse_own(&self, sql: &str) -> Result<Parsed> {
        parse_statement(sql, &self.session.parse_options()).map_err(|error| refusal(&error))
    }

    /// Binds the result, so that a plan which SQL cannot say is refused here and not by the cluster.
    fn verify(&self, sql: &str, shape: &[(Name, Type)]) -> Result<()> {
        let bound = plansight_analyzer::analyze(sql, &self.parse_own(sql)?, &self.session.strict_state());
        let Analysis { mut plan, root, .. } = bound.map_err(|error| refusal(&error))?;
        match root.map(|root| rows_of(&mut plan, root)) {
            Some(root) if shape_of(&plan, root) == shape => Ok(()),
            _ => Err(Error::unplaced(Code::NotSupported, "The rewritten statement would have other columns")),
        }
    }
}

/// An error in our own text, whose position would mean nothing to the user.
fn refusal(error: &Error) -> Error {
    let code = if error.code() == Code::QueryTextTooLarge { Code::QueryTextTooLarge } else { Code::NotSupported };
    Error::unplaced(code, format!("The optimized plan cannot be written as SQL: {}", error.message()))
}

/// Presto's `timestamp` is Trino's `timestamp(3)`, and it takes no precision.
fn without_time_precisions(sql: &str) -> String {
    use TokenKind::{Integer, LeftParen, RightParen, TIME, TIMESTAMP};
    let (mut kept, mut start) = (String::new(), 0);
    for tokens in tokenize(sql).collect::<Vec<_>>().windows(4) {
        if matches!([0, 1, 2, 3].map(|at| tokens[at].kind), [TIME | TIMESTAMP, LeftParen, Integer, RightParen]) {
            kept += &sql[start..tokens[0].span.end as usize];
            start = tokens[3].span.end as usize;
        }
    }
    kept + &sql[start..]
}

fn query_of(statement: &mut Statement) -> Option<&mut Query> {
    match &mut statement.kind {
        StatementKind::Query(query) => Some(query),
        StatementKind::Insert(insert) => Some(&mut insert.query),
        StatementKind::CreateTableAs(create) => Some(&mut create.query),
        _ => None,
    }
}

/// The plan of the statement's query. A write's casts are left to Trino, which unlike CAST refuses to cut a text.
fn rows_of(plan: &mut Plan, root: NodeId) -> NodeId {
    let Node::Write { input, targets, values, .. } = plan[root] else { return root };
    let uncast = |&value| if let Op::Cast(_) = plan.op(value) { plan.args(value)[0] } else { value };
    let columns: Vec<_> = plan[values].iter().map(uncast).filter_map(|value| plan.as_column(value)).collect();
    let columns = plan.list(columns);
    plan.add(Node::Output { input, columns, names: targets })
}

fn shape_of(plan: &Plan, root: NodeId) -> Vec<(Name, Type)> {
    let Node::Output { columns, names, .. } = plan[root] else { return Vec::new() };
    plan[names]
        .iter()
        .zip(&plan[columns])
        .map(|(&name, &column)| (plan[name].into(), plan[column].ty.clone()))
        .collect()
}
