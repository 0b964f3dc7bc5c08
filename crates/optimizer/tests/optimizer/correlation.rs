//! What `remove_correlation` does with the places and sizes that the random queries do not reach.

use plansight_base::{Code, Result};
use plansight_optimizer::{Settings, optimize, remove_correlation};
use plansight_plan::{NodeId, Plan, validate};

use crate::same_results::has_correlation;
use crate::{bind, interpreter};

fn lower(plan: &mut Plan, bound: NodeId) -> Result<NodeId> {
    let settings = Settings::default();
    let optimized = optimize(plan, bound, &settings)?.root;
    let lowered = remove_correlation(plan, optimized, &settings.limits)?;
    validate(plan, lowered, "remove_correlation")?;
    Ok(lowered)
}

#[test]
fn subqueries_in_unusual_places_keep_their_rows() {
    const SIDES: &str = "WITH l (x) AS (VALUES 1, 2, 2, NULL), r (y) AS (VALUES 2, 3, NULL)";
    for query in [
        "SELECT x, y FROM l LEFT JOIN r ON x + y IN (SELECT y + 1 FROM r) ORDER BY 1, 2",
        "SELECT x, y FROM l RIGHT JOIN r ON x + y > ALL (SELECT x + 2 FROM l WHERE x > 0) ORDER BY 1, 2",
        "SELECT x, y FROM l FULL JOIN r ON x IN (SELECT y FROM r) AND y > (SELECT max(x) FROM l) ORDER BY 1, 2",
        "SELECT * FROM (VALUES (1, (SELECT max(x) FROM l)), ((SELECT min(y) FROM r), 4)) ORDER BY 1",
        "SELECT * FROM UNNEST(ARRAY[1, (SELECT max(x) FROM l)]) ORDER BY 1",
        "SELECT x, e FROM l, UNNEST(ARRAY[x, (SELECT max(y) FROM r WHERE y > x)]) u (e) ORDER BY 1, 2",
        "SELECT x FROM l ORDER BY (SELECT count(*) FROM r WHERE y > x) DESC, x FETCH FIRST 2 ROWS WITH TIES",
        "SELECT x, sum((SELECT count(*) FROM r WHERE y > x)) OVER (PARTITION BY x) FROM l ORDER BY 1",
        "SELECT x IN (SELECT y FROM r), count(*) FROM l GROUP BY 1 ORDER BY 1, 2",
    ] {
        let (mut plan, bound) = bind(&format!("{SIDES} {query}"));
        let lowered = lower(&mut plan, bound).unwrap_or_else(|error| panic!("{error}\n{query}"));
        assert!(!has_correlation(&plan, lowered), "{query}");
        assert_eq!(interpreter::result(&plan, lowered), interpreter::result(&plan, bound), "{query}");
    }
}

#[test]
fn lambdas_and_row_patterns_lose_their_subqueries() {
    for sql in [
        "SELECT filter(ARRAY[1], x -> x > 0 AND EXISTS (SELECT * FROM nation WHERE nationkey = r.regionkey)) FROM region r",
        "SELECT * FROM nation MATCH_RECOGNIZE (MEASURES (SELECT max(name) FROM region) AS m PATTERN (a) \
         DEFINE a AS regionkey IN (SELECT regionkey FROM region))",
        "SELECT count(*) OVER (ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING PATTERN (a) \
         DEFINE a AS EXISTS (SELECT * FROM region)) FROM nation",
    ] {
        let (mut plan, bound) = bind(sql);
        let lowered = lower(&mut plan, bound).unwrap_or_else(|error| panic!("{error}\n{sql}"));
        assert!(!has_correlation(&plan, lowered), "{sql}");
    }
}

#[test]
fn other_rules_leave_a_correlation_where_it_can_be_removed() {
    for source in [
        "(SELECT nationkey AS k FROM nation UNION ALL SELECT suppkey FROM supplier) WHERE k < r.regionkey",
        "(SELECT nationkey AS k FROM nation GROUP BY nationkey, ROLLUP (name)) WHERE k < r.regionkey",
        "nation n FULL JOIN supplier s ON n.nationkey = s.nationkey WHERE s.suppkey < r.regionkey",
        "(SELECT * FROM nation WHERE regionkey < r.regionkey) TABLESAMPLE BERNOULLI (100)",
        "(SELECT 1 FROM nation WHERE regionkey < r.regionkey UNION ALL SELECT 2 WHERE false)",
    ] {
        let (mut plan, bound) = bind(&format!("SELECT (SELECT count(*) FROM {source}) FROM region r"));
        let lowered = lower(&mut plan, bound).unwrap_or_else(|error| panic!("{error}\n{source}"));
        assert!(!has_correlation(&plan, lowered), "{source}");
    }
}

#[test]
fn some_shapes_are_refused_as_in_trino() {
    for sql in [
        "SELECT EXISTS (SELECT 1 FROM nation WHERE nationkey = r.regionkey UNION SELECT 2 FROM part) FROM region r",
        "SELECT * FROM region r, LATERAL (SELECT count(*) FROM nation WHERE nationkey = r.regionkey GROUP BY CUBE (name))",
        "SELECT filter(ARRAY[regionkey], x -> EXISTS (SELECT * FROM nation WHERE nationkey = x)) FROM region",
        "SELECT * FROM region r FULL JOIN nation n ON r.regionkey + n.nationkey IN (SELECT size FROM part)",
    ] {
        let (mut plan, bound) = bind(sql);
        let error = lower(&mut plan, bound).expect_err(sql);
        assert_eq!((error.code(), error.message()), (Code::NotSupported, "Given correlated subquery is not supported"));
    }
}

fn many_subqueries(count: usize, comparison: &str) -> String {
    let item = |at| format!("(SELECT count(*) FROM nation n WHERE n.nationkey {comparison} r.regionkey + {at})");
    format!("SELECT {} FROM region r", (0..count).map(item).collect::<Vec<_>>().join(", "))
}

#[test]
fn many_subqueries_take_linear_work() {
    let [small, large] = [200, 2_000].map(|count| {
        let (mut plan, bound) = bind(&many_subqueries(count, "="));
        lower(&mut plan, bound).unwrap();
        plan.node_count() + plan.expr_count() + plan.column_count()
    });
    assert!(large <= 11 * small, "{small} parts at a tenth of the size, but {large}");
}

#[test]
fn too_many_that_need_row_numbers_are_refused() {
    let (mut plan, bound) = bind(&many_subqueries(2_000, "<"));
    assert_eq!(lower(&mut plan, bound).unwrap_err().code(), Code::QueryTextTooLarge);
}
