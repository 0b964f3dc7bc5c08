//! Large plans take work in proportion to their size, or are refused.

use plansight_base::Code;
use plansight_optimizer::{Settings, optimize};
use plansight_render::{MAX_TEXT_BYTES, draw, plan_tree};

use crate::bind;

fn repeated(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// `t0` is `first`, and each later CTE is `next` with the name of the one before in place of `$`.
fn chain(count: usize, first: &str, next: &str) -> String {
    let rest = repeated(count, ", ", |at| format!("t{} AS ({})", at + 1, next.replace('$', &format!("t{at}"))));
    format!("WITH t0 AS ({first}), {rest} SELECT * FROM t{count}")
}

/// The nodes, expressions and columns that optimizing adds, and the bytes of the drawing.
fn work(sql: &str) -> (usize, usize) {
    let (mut plan, root) = bind(sql);
    let before = plan.node_count() + plan.expr_count() + plan.column_count();
    let root = optimize(&mut plan, root, &Settings::default()).unwrap().root;
    (plan.node_count() + plan.expr_count() + plan.column_count() - before, draw(&plan_tree(&plan, root), false).len())
}

fn assert_linear(size: usize, sql: impl Fn(usize) -> String) {
    let ((small, _), (large, drawn)) = (work(&sql(size / 10)), work(&sql(size)));
    assert!(large <= 11 * small + 100, "{small} parts were added at a tenth of the size, but {large} at {size}");
    assert!(drawn < MAX_TEXT_BYTES / 10, "the drawing has {drawn} bytes");
}

#[test]
fn or_terms() {
    assert_linear(10_000, |size| {
        let terms = repeated(size, " OR ", |at| format!("(n.regionkey = r.regionkey AND n.nationkey = {at})"));
        format!("SELECT n.name FROM nation n, region r WHERE {terms}")
    });
}

#[test]
fn or_terms_of_every_shape() {
    for term in [
        "nationkey = $",
        "(nationkey = $ AND regionkey = $)",
        "nationkey BETWEEN $0 AND $9",
        "nationkey IN ($, $1)",
        "NOT (nationkey <> $ OR name = 'n$')",
    ] {
        assert_linear(10_000, |size| {
            format!("SELECT 1 FROM nation WHERE {}", repeated(size, " OR ", |at| term.replace('$', &at.to_string())))
        });
    }
}

#[test]
fn intersected_lists() {
    assert_linear(50_000, |size| {
        let list = |step: usize| repeated(size, ",", |at| (at * step).to_string());
        format!(
            "SELECT 1 FROM nation WHERE nationkey IN ({}) AND nationkey IN ({}) AND nationkey > 5",
            list(1),
            list(2)
        )
    });
}

#[test]
fn in_items() {
    assert_linear(100_000, |size| {
        format!(
            "SELECT * FROM (SELECT nationkey AS k FROM nation) WHERE k IN ({})",
            repeated(size, ", ", |at| at.to_string())
        )
    });
}

#[test]
fn union_arms() {
    assert_linear(1_000, |size| {
        format!(
            "SELECT name FROM ({}) WHERE nationkey = 1",
            repeated(size, " UNION ALL ", |_| "SELECT * FROM nation".into())
        )
    });
}

#[test]
fn joined_tables() {
    assert_linear(1_000, |size| {
        let tables = repeated(size, ", ", |at| format!("nation t{at}"));
        let links = repeated(size - 1, " AND ", |at| format!("t{at}.nationkey = t{}.regionkey", size - 1));
        format!("SELECT t0.name FROM {tables} WHERE {links}")
    });
}

#[test]
fn outer_joins_under_a_top_n() {
    assert_linear(300, |size| {
        let joins = repeated(size, " ", |at| format!("LEFT JOIN nation t{at} ON t{at}.regionkey = n.regionkey"));
        format!("SELECT n.name FROM nation n {joins} WHERE n.regionkey > 1 ORDER BY n.name LIMIT 3")
    });
}

#[test]
fn nested_unions_under_limits() {
    assert_linear(200, |size| {
        chain(size, "SELECT name FROM nation", "SELECT * FROM $ UNION ALL SELECT name FROM region") + " LIMIT 3"
    });
}

#[test]
fn an_or_across_tables() {
    assert_linear(5_000, |size| {
        let terms = repeated(size, " OR ", |at| format!("(n.nationkey > {at} AND r.regionkey < {at})"));
        format!("SELECT n.name FROM nation n, region r WHERE {terms}")
    });
}

#[test]
fn wide_projections() {
    assert_linear(5_000, |size| {
        let items = repeated(size, ", ", |at| format!("nationkey + {at} AS c{at}"));
        let conditions = repeated(size, " AND ", |at| format!("c{at} > 0"));
        format!("SELECT * FROM (SELECT {items} FROM nation) WHERE {conditions}")
    });
}

#[test]
fn projections_that_double_an_expression() {
    assert_linear(300, |size| {
        chain(size, "SELECT nationkey AS x FROM nation", "SELECT x + x AS x FROM $") + " WHERE x > 0"
    });
}

#[test]
fn a_long_list_is_not_copied_into_many_arms() {
    let arms = repeated(300, " UNION ALL ", |_| "SELECT nationkey FROM nation".into());
    let items = repeated(10_000, ", ", |at| at.to_string());
    let (mut plan, root) = bind(&format!("SELECT * FROM ({arms}) WHERE nationkey IN ({items})"));
    let root = optimize(&mut plan, root, &Settings::default()).unwrap().root;
    assert_eq!(draw(&plan_tree(&plan, root), false).matches("Filter").count(), 1);
}

#[test]
fn doubling_ctes_are_refused_before_any_is_copied() {
    let doubled = |count, first: &str| chain(count, first, "SELECT * FROM $ UNION ALL SELECT * FROM $");
    let wide = format!("SELECT {}", repeated(1_000, ", ", |at| format!("{at} AS c{at}")));
    let long = format!("SELECT 1 IN ({}) AS x", repeated(5_000, ", ", |at| at.to_string()));
    for (sql, excess) in
        [(doubled(40, "SELECT 1 AS x"), "operators"), (doubled(10, &wide), "columns"), (doubled(10, &long), "terms")]
    {
        let (mut plan, root) = bind(&sql);
        let nodes = plan.node_count();
        let error = optimize(&mut plan, root, &Settings::default()).unwrap_err();
        assert_eq!((error.code(), plan.node_count()), (Code::QueryTextTooLarge, nodes));
        assert!(error.message().ends_with(excess), "{error}");
    }
}
