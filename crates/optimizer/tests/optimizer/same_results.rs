//! Optimizing a query does not change its result.

use plansight_optimizer::{Settings, optimize};
use plansight_render::{draw, plan_tree};

use crate::{bind, generator, interpreter};

#[test]
fn random_queries_give_the_same_rows_in_the_same_order() {
    let count = std::env::var("QUERIES").map_or(2_000, |count| count.parse().unwrap());
    let mut with_rows = 0;
    for seed in 0..count {
        let sql = generator::query(seed);
        let (mut plan, bound) = bind(&sql);
        let optimized =
            optimize(&mut plan, bound, &Settings::default()).unwrap_or_else(|error| panic!("{error}\n{sql}")).root;
        let Some(expected) = interpreter::result(&plan, bound) else { continue };
        let drawing = || draw(&plan_tree(&plan, optimized), false);
        assert_eq!(
            interpreter::result(&plan, optimized).as_ref(),
            Some(&expected),
            "seed {seed}: {sql}\n{}",
            drawing()
        );
        with_rows += u64::from(!expected.is_empty());
    }
    assert!(with_rows > count / 3, "only {with_rows} queries gave any rows");
}
