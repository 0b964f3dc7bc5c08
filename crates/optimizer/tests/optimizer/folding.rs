//! Constants fold to what Trino computes.
//!
//! Each line of `tests/constants.txt` is `expression => literal`, or `expression => stays` for one that fails or
//! that is left to Trino. The literals agree with Trino 434 in value and type. `REWRITE=1` refreshes them.

use std::{env, fs};

use plansight_optimizer::{Settings, optimize};
use plansight_plan::{Node, Plan};

use crate::bind;

#[test]
fn constants_fold_as_in_trino() {
    const PATH: &str = "tests/constants.txt";
    let expected = fs::read_to_string(PATH).unwrap();
    let refreshed = expected.lines().map(|line| match line.split_once(" =>") {
        Some((expr, _)) => format!("{expr} => {}\n", folded(expr).as_deref().unwrap_or("stays")),
        None => format!("{line}\n"),
    });
    let found: String = refreshed.collect();
    if env::var_os("REWRITE").is_some() {
        return fs::write(PATH, found).unwrap();
    }
    found.lines().zip(expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected));
}

fn folded(expr: &str) -> Option<String> {
    let (mut plan, root) = bind(&format!("SELECT {expr} FROM nation"));
    let root = optimize(&mut plan, root, &Settings::default()).unwrap().root;
    let plan: &Plan = &plan;
    let Node::Output { input, .. } = plan[root] else { unreachable!() };
    let Node::Project { assignments, .. } = plan[input] else { unreachable!() };
    let expr = plan[assignments][0].expr;
    Some(plan.as_literal(expr)?.to_sql(plan.type_of(expr)))
}
