//! Runs the files under `tests/cases`. `logical` draws the bound plan.

use plansight_render::{draw, plan_tree};

use crate::bind;

#[test]
fn cases() {
    datadriven::walk("tests/cases", |file| {
        file.run(|case| {
            assert_eq!(case.directive, "logical");
            let (plan, root) = bind(&case.input);
            draw(&plan_tree(&plan, root), false)
        });
    });
}
