//! Runs the files under `tests/cases`. `optimize` draws the optimized plan.
//!
//! `fires=PASS` demands that the plan differs without that pass, and `idle=PASS` that it does not.

use plansight_optimizer::PASSES;
use plansight_plan::validate;
use plansight_render::{draw, plan_tree};

use crate::bind;

#[test]
fn cases() {
    datadriven::walk("tests/cases", |file| {
        file.run(|case| {
            assert_eq!(case.directive, "optimize");
            let optimized = optimized_without(&case.input, None);
            for (demand, passes) in &case.args {
                assert!(PASSES.iter().any(|pass| pass.name == passes[0]), "no pass is called {}", passes[0]);
                let is_idle = optimized_without(&case.input, Some(&passes[0])) == optimized;
                assert_eq!(demand, if is_idle { "idle" } else { "fires" }, "{}\n{optimized}", case.input);
            }
            optimized
        });
    });
}

fn optimized_without(sql: &str, skipped: Option<&str>) -> String {
    let (mut plan, mut root) = bind(sql);
    for pass in PASSES.iter().filter(|pass| Some(pass.name) != skipped) {
        root = (pass.run)(&mut plan, root);
        // Without this pass the plan is no tree, which the others rely on.
        if skipped != Some("inline_references") {
            validate(&plan, root, pass.name).unwrap();
        }
    }
    draw(&plan_tree(&plan, root), false)
}
