//! Passes that rewrite a logical plan. Internal to plansight, with no stable API.
//!
//! Start at [`optimize`], which runs [`PASSES`] in order.
//!
//! # Invariants
//!
//! - A pass keeps the result: the same rows, in the same order where one was asked for, under the same names and types.
//! - A non-deterministic call or a subquery is never copied, and a condition that holds one stays where it is.
//! - As in Trino, a condition that can fail may run before a join or another condition, and so meet rows that it
//!   would not have met as written. Nothing that can fail moves into a `TRY`.
//! - After the first pass the plan is a tree: no two parts share a definition or a subquery, apart from the uses of
//!   a shared CTE. That is optimized once by itself, and no later pass enters it.
//! - Each pass is one traversal, in time close to linear in the size of the plan.

mod context;
pub mod cost;
mod decorrelate;
mod driver;
pub mod estimate;
mod inline_references;
mod inlining;
mod join_order;
pub mod keys;
mod merge_projections;
mod nodes;
mod prune_columns;
mod push_predicates;
pub mod ranges;
mod remove_renames;
mod rules;
mod settings;
mod sharing;
mod simplify;
mod size;
mod subqueries;
mod written_shapes;

use plansight_base::Result;
use plansight_plan::{Arm, Node, NodeId, Plan, validate};

pub use crate::context::{Change, Context, Step};
pub use crate::decorrelate::remove_correlation;
use crate::driver::Rule;
pub use crate::settings::{Settings, Sharing};
pub use crate::subqueries::map_subqueries;

/// One rewrite of a whole plan. It relies on those before it in [`PASSES`].
struct Pass {
    name: &'static str,
    work: Work,
}

enum Work {
    /// Takes the root and gives the new one. The old one stays valid.
    ///
    /// `rules` names the parts that ask [`Context::allows`], so that each can be switched off by itself.
    Traversal { run: fn(&mut Plan, NodeId, &mut Context<'_>) -> NodeId, rules: &'static [&'static str] },
    /// Applied from the leaves up, until none changes a node.
    Rules(&'static [Rule]),
}

const fn traversal(
    name: &'static str,
    run: fn(&mut Plan, NodeId, &mut Context<'_>) -> NodeId,
    rules: &'static [&'static str],
) -> Pass {
    Pass { name, work: Work::Traversal { run, rules } }
}

/// Every pass, in the order in which they run.
const PASSES: &[Pass] = &[
    traversal(INLINE_REFERENCES, inline_references::run, &[sharing::SHARE_CTE]),
    traversal("simplify", simplify::run, simplify::RULES),
    traversal("remove_renames", remove_renames::run, &[]),
    traversal("decorrelate", decorrelate::run, decorrelate::RULES),
    traversal(SET_ASIDE, written_shapes::set_aside, &[]),
    traversal("push_predicates", push_predicates::run, push_predicates::RULES),
    traversal("simplify", simplify::run_again, simplify::RULES),
    Pass { name: "relational", work: Work::Rules(rules::RULES) },
    traversal("prune_columns", prune_columns::run, &[prune_columns::REMOVE_JOIN]),
    traversal("order_joins", join_order::run, join_order::RULES),
    traversal("merge_projections", merge_projections::run, &[]),
    traversal(PUT_BACK, written_shapes::put_back, &[]),
];

const INLINE_REFERENCES: &str = "inline_references";
const SET_ASIDE: &str = "set_aside_correlated";
const PUT_BACK: &str = "put_back_correlated";

/// The others rely on these, so they cannot be switched off.
const REQUIRED_PASSES: [&str; 3] = [INLINE_REFERENCES, SET_ASIDE, PUT_BACK];

/// The name of each pass and rule that can be switched off, in the order of their first use.
pub fn rule_names() -> Vec<&'static str> {
    let mut names = Vec::new();
    for pass in PASSES {
        let rules: Vec<_> = match pass.work {
            Work::Traversal { rules, .. } => rules.to_vec(),
            Work::Rules(rules) => rules.iter().map(|rule| rule.name).collect(),
        };
        for name in [pass.name].into_iter().chain(rules) {
            if !REQUIRED_PASSES.contains(&name) && !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

#[derive(Debug)]
pub struct Optimized {
    pub root: NodeId,
    /// What each rule did, if the settings ask for it.
    pub trace: Vec<Step>,
    /// Whether rules stopped early for lack of fuel. The plan is right all the same.
    pub ran_out: bool,
}

/// Optimizes the plan at `root`, an `Output` or a `Write`.
///
/// Refuses a plan that would pass the limits with every CTE and view written out.
pub fn optimize(plan: &mut Plan, root: NodeId, settings: &Settings) -> Result<Optimized> {
    let context = Context::new(settings, plan, root);
    optimize_in(plan, root, context)
}

/// The same for a plan that will be written as SQL: a subquery that stays correlated keeps its shape.
pub fn optimize_for_sql(plan: &mut Plan, root: NodeId, settings: &Settings) -> Result<Optimized> {
    let mut context = Context::new(settings, plan, root);
    context.written_shapes = Some(Default::default());
    optimize_in(plan, root, context)
}

fn optimize_in(plan: &mut Plan, root: NodeId, mut context: Context<'_>) -> Result<Optimized> {
    size::check_size(plan, root, &context.settings.limits)?;
    let root = run_passes(plan, root, &mut context, PASSES)?;
    Ok(context.finish(root))
}

/// Optimizes the definition of a shared CTE by itself, after the first pass has written it out.
fn optimize_shared(plan: &mut Plan, Arm { input, columns }: Arm, context: &mut Context<'_>) -> Arm {
    let unnamed = plan.name("");
    let names = plan.list(std::iter::repeat_n(unnamed, columns.len()));
    let root = plan.add(Node::Output { input, columns, names });
    let root = run_passes(plan, root, context, &PASSES[1..]).expect("only a debug build's validation can fail");
    let Node::Output { input, columns, .. } = plan[root] else { unreachable!("every pass keeps the root") };
    Arm { input, columns }
}

fn run_passes(plan: &mut Plan, mut root: NodeId, context: &mut Context<'_>, passes: &[Pass]) -> Result<NodeId> {
    for pass in passes.iter().filter(|pass| REQUIRED_PASSES.contains(&pass.name) || context.settings.allows(pass.name))
    {
        let before = root;
        root = match pass.work {
            Work::Traversal { run, .. } => run(plan, root, context),
            Work::Rules(rules) => driver::apply_rules(plan, root, context, rules),
        };
        if root != before {
            context.record(pass.name, Change::Pass { before, after: root });
        }
        if cfg!(debug_assertions) && context.settings.is_typed {
            validate(plan, root, pass.name)?;
        }
    }
    Ok(root)
}
