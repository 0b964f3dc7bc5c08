//! Trees that the parser never makes, as a program that generates SQL may.

use plansight_base::Span;
use plansight_syntax::ast::*;
use plansight_syntax::{format_expression, format_query_line, quote_identifier};

use crate::parse;

fn expr(kind: ExprKind) -> Expr {
    Expr { id: AstId::default(), span: Span::default(), anchor_start: 0, kind }
}

fn column(name: &str) -> Expr {
    expr(ExprKind::Identifier(Ident { text: name.into(), quoted: false, span: Span::default() }))
}

fn query(sql: &str) -> Box<Query> {
    let StatementKind::Query(query) = parse(sql).kind else { panic!("not a query: {sql}") };
    query
}

fn combined(first: QueryBody, operator: SetOperator, operand: QueryBody) -> String {
    let arm = SetArm { operator, quantifier: None, corresponding: None, operand, anchor: Span::default() };
    let body = QueryBody::SetOperation(Box::new(SetOperation { first, rest: vec![arm], span: Span::default() }));
    format_query_line(&Query { body, ..*query("TABLE t") })
}

#[test]
fn a_name_that_needs_quotes_gets_them() {
    let names = ["order", "a\"; --", "1st", "Plain"].map(|name| format_expression(&column(name)));
    assert_eq!(names, ["\"order\"", "\"a\"\"; --\"", "\"1st\"", "Plain"]);
    assert_eq!(["limit", "auto", "é"].map(quote_identifier), ["limit", "\"auto\"", "\"é\""]);
}

#[test]
fn a_row_of_one_field_is_not_mere_parentheses() {
    let row = RowConstructor { items: vec![column("a")], names: Vec::new(), keyword: false };
    assert_eq!(format_expression(&expr(ExprKind::Row(Box::new(row)))), "ROW(a)");
}

#[test]
fn set_operations_keep_their_grouping() {
    let body = |sql| query(sql).body;
    assert_eq!(
        combined(body("TABLE a UNION TABLE b"), SetOperator::Intersect, body("TABLE c")),
        "(TABLE a UNION TABLE b) INTERSECT TABLE c"
    );
    assert_eq!(
        combined(body("TABLE a INTERSECT TABLE b"), SetOperator::Except, body("TABLE c EXCEPT TABLE d")),
        "TABLE a INTERSECT TABLE b EXCEPT (TABLE c EXCEPT TABLE d)"
    );
}

#[test]
fn an_operand_with_named_queries_becomes_a_subquery() {
    let operand = QueryBody::Nested { query: query("WITH w AS (TABLE b) TABLE w"), span: Span::default() };
    assert_eq!(
        combined(query("TABLE a").body, SetOperator::Union, operand),
        "TABLE a UNION (SELECT * FROM (WITH w AS (TABLE b) TABLE w))"
    );
}

#[test]
fn in_with_a_query_in_parentheses_is_no_scalar_subquery() {
    let kind = ExprKind::InSubquery { negated: false, value: Box::new(column("a")), query: query("((TABLE t))") };
    assert_eq!(format_expression(&expr(kind)), "a IN (TABLE t)");
}
