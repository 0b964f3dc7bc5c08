//! Optimizing a query does not change its result, and nor does removing its correlation afterwards.

use plansight_base::{Code, Limits};
use plansight_optimizer::{Settings, optimize, remove_correlation};
use plansight_plan::{Flags, Node, NodeId, Plan, validate};
use plansight_render::{draw, plan_tree};

use crate::{bind, generator, interpreter};

#[derive(Debug, Default)]
struct Tally {
    queries: u64,
    with_rows: u64,
    failing: u64,
    unsupported: u64,
}

#[test]
fn random_queries_give_the_same_rows_in_the_same_order() {
    let tally = compare(generator::query);
    assert!(tally.with_rows > tally.queries / 3 && tally.unsupported < tally.queries / 10, "{tally:?}");
}

#[test]
fn random_subqueries_give_the_same_rows_as_joins() {
    let tally = compare(generator::query_with_subquery);
    assert!(tally.with_rows > tally.queries / 2 && tally.failing > 0 && tally.unsupported == 0, "{tally:?}");
}

#[test]
fn a_scalar_subquery_with_two_rows_still_fails() {
    for subquery in [
        "SELECT y FROM (VALUES 1, 1) i (y)",
        "SELECT y FROM (VALUES 1, 1) i (y) WHERE y = x",
        "SELECT x + y FROM (VALUES 1, 1) i (y)",
        "SELECT y FROM (VALUES 1, 2, 3) i (y) WHERE y > x ORDER BY y LIMIT 2",
    ] {
        let (mut plan, bound) = bind(&format!("SELECT ({subquery}) FROM (VALUES 1, 5) o (x)"));
        let optimized = optimize(&mut plan, bound, &Settings::default()).unwrap().root;
        let lowered = remove_correlation(&mut plan, optimized, &Limits::default()).unwrap();
        assert_eq!([optimized, lowered].map(|root| interpreter::result(&plan, root)), [None, None], "{subquery}");
    }
}

fn compare(generate: fn(u64) -> String) -> Tally {
    let queries = std::env::var("QUERIES").map_or(2_000, |count| count.parse().unwrap());
    let mut tally = Tally { queries, ..Tally::default() };
    for seed in 0..queries {
        let sql = generate(seed);
        let (mut plan, bound) = bind(&sql);
        // An error may vanish, when the rows that cause it are dropped sooner. None may appear.
        let Some(expected) = interpreter::result(&plan, bound) else {
            tally.failing += 1;
            continue;
        };
        tally.with_rows += u64::from(!expected.is_empty());
        let check = |plan: &Plan, root| {
            let (found, drawing) = (interpreter::result(plan, root), || draw(&plan_tree(plan, root), false));
            assert_eq!(found.as_ref(), Some(&expected), "seed {seed}: {sql}\n{}", drawing());
        };
        let optimized =
            optimize(&mut plan, bound, &Settings::default()).unwrap_or_else(|error| panic!("{error}\n{sql}")).root;
        check(&plan, optimized);
        match remove_correlation(&mut plan, optimized, &Limits::default()) {
            Ok(lowered) => {
                assert!(!has_correlation(&plan, lowered), "seed {seed}: {sql}");
                if lowered != optimized {
                    validate(&plan, lowered, "remove_correlation").unwrap_or_else(|error| panic!("{error}\n{sql}"));
                    check(&plan, lowered);
                }
            }
            Err(error) => {
                assert_eq!(error.code(), Code::NotSupported, "seed {seed}: {sql}");
                tally.unsupported += 1;
            }
        }
    }
    tally
}

pub(crate) fn has_correlation(plan: &Plan, id: NodeId) -> bool {
    let mut found = matches!(plan[id], Node::Apply { right, .. } if !matches!(plan[right], Node::Unnest { .. }));
    plan.for_each_expr(plan[id], |expr| found |= plan.has(expr, Flags::SUBQUERY));
    plan.for_each_input(plan[id], |input| found |= has_correlation(plan, input));
    found
}
