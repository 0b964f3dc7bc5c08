//! Takes a statement to the stage that is asked for, by the options or by the statement itself.

use plansight_analyzer::{Analysis, Request};
use plansight_base::{Limits, Result, with_stack};
use plansight_distributed::{describe, distribute};
use plansight_optimizer::cost::local_cost;
use plansight_optimizer::estimate::Estimator;
use plansight_optimizer::{Settings, optimize};
use plansight_plan::{NodeId, Plan};
use plansight_render::{Estimate, Tree, estimated_plan_tree, plan_tree};
use plansight_syntax::Outline;
use plansight_syntax::ast::{ExplainFormat, ExplainType};

use super::{ExplainOptions, Explanation, Io, Picture, Stage, Statistics, TraceEntry, trace};
use crate::inspect::{reads, warnings};
use crate::source::Source;

impl Explanation {
    pub(crate) fn of_syntax(outline: Outline) -> Self {
        Self::of(Picture::Tree(syntax_tree(outline))).finished(ExplainFormat::Text)
    }

    pub(crate) fn of_analysis(
        analysis: Analysis,
        options: &ExplainOptions,
        limits: Limits,
        source: Source<'_>,
    ) -> Result<Self> {
        let Analysis { kind, mut plan, root, mut facts, request, .. } = analysis;
        let settings = Settings { trace: options.trace, ..options.optimizer.settings(limits)? };
        let mut planner = Planner { plan: &mut plan, settings, ran_out: false };
        let leaf = |text: &str| Self::of(Picture::Tree(Tree::new(text, "")));
        let (explanation, format) = match (request, root) {
            (Some(Request::Explain { kind: ExplainType::Validate, format, .. }), _) => (leaf("Valid"), format),
            (Some(Request::Explain { root: Some(root), kind, format }), _) => {
                (planner.answer_explain(root, kind, options)?, format)
            }
            (Some(Request::Statistics(root)), _) => (planner.answer_statistics(root)?, ExplainFormat::Text),
            (None, Some(root)) => (planner.explain(root, options)?, ExplainFormat::Text),
            (Some(Request::Explain { root: None, format, .. }), _) => (leaf(kind.name()), format),
            (Some(Request::ExplainJob { .. }), _) | (None, None) => (leaf(kind.name()), ExplainFormat::Text),
        };
        if planner.ran_out {
            let message =
                "The optimizer stopped early on this large statement, so the plan may be worse than it could be";
            let warning = plansight_analyzer::Warning {
                name: "OPTIMIZER_STOPPED",
                span: Default::default(),
                message: message.into(),
                guard: None,
            };
            facts.warnings.push(warning);
        }
        Ok(Self { reads: reads(&facts), warnings: warnings(&facts.warnings, source), ..explanation.finished(format) })
    }

    pub(super) fn finished(mut self, format: ExplainFormat) -> Self {
        let json = || match &self.io {
            Some(io) => serde_json::to_string_pretty(io),
            None if self.fragments.is_empty() => serde_json::to_string_pretty(&self.operators),
            None => serde_json::to_string_pretty(&self.fragments),
        };
        self.plan = match format {
            ExplainFormat::Text => self.draw(false),
            ExplainFormat::Graphviz => self.dot(),
            ExplainFormat::Json => json().expect("plans hold only what JSON can") + "\n",
        };
        self.is_encoded = format != ExplainFormat::Text;
        self
    }
}

struct Planner<'a> {
    plan: &'a mut Plan,
    settings: Settings,
    ran_out: bool,
}

impl Planner<'_> {
    fn explain(&mut self, bound: NodeId, options: &ExplainOptions) -> Result<Explanation> {
        let needs_optimizer = options.stage != Stage::Logical || options.io || options.trace;
        let (optimized, mut trace) = if needs_optimizer { self.optimize(bound)? } else { (bound, Vec::new()) };
        let io = options.io.then(|| Io::of(self.plan, optimized));
        let picture = match options.stage {
            Stage::Ast | Stage::Logical => Picture::Tree(logical_tree(self.plan, bound, options.costs)),
            Stage::Optimized | Stage::Job => Picture::Tree(logical_tree(self.plan, optimized, options.costs)),
            Stage::Distributed => {
                let distributed = distribute(self.plan, optimized, &self.settings)?;
                let lowered =
                    |rule: &&str| TraceEntry { rule: (*rule).to_owned(), before: String::new(), after: String::new() };
                trace.extend(distributed.fired().iter().filter(|_| options.trace).map(lowered));
                Picture::Fragments(describe(self.plan, &distributed, options.costs))
            }
        };
        Ok(Explanation { io, trace, ..Explanation::of(picture) })
    }

    /// Trino's logical plan is an optimized one, and its plans come with estimates.
    fn answer_explain(&mut self, root: NodeId, kind: ExplainType, options: &ExplainOptions) -> Result<Explanation> {
        if kind == ExplainType::Io {
            let (root, trace) = self.optimize(root)?;
            let io = Io::of(self.plan, root);
            return Ok(Explanation {
                operators: Vec::new(),
                trace,
                io: Some(io.clone()),
                ..Explanation::of(Picture::Tree(io.tree()))
            });
        }
        let stage = if kind == ExplainType::Logical { Stage::Optimized } else { Stage::Distributed };
        self.explain(root, &ExplainOptions { stage, costs: true, ..options.clone() })
    }

    fn answer_statistics(&mut self, root: NodeId) -> Result<Explanation> {
        let (root, trace) = self.optimize(root)?;
        let statistics = Statistics::of(self.plan, root);
        let tree = statistics.as_ref().map(Statistics::tree).unwrap_or_default();
        Ok(Explanation { operators: Vec::new(), statistics, trace, ..Explanation::of(Picture::Tree(tree)) })
    }

    fn optimize(&mut self, bound: NodeId) -> Result<(NodeId, Vec<TraceEntry>)> {
        let optimized = optimize(self.plan, bound, &self.settings)?;
        self.ran_out = optimized.ran_out;
        Ok((optimized.root, trace::describe(self.plan, optimized.root, &optimized.trace)))
    }
}

fn logical_tree(plan: &Plan, root: NodeId, costs: bool) -> Tree {
    if !costs {
        return plan_tree(plan, root);
    }
    let mut estimator = Estimator::new();
    estimated_plan_tree(plan, root, &mut |node| {
        let cost = local_cost(&mut estimator, plan, node);
        Estimate {
            rows: estimator.rows(plan, node),
            bytes: estimator.bytes(plan, node),
            cpu: cost.map(|cost| cost.cpu),
            memory: cost.map(|cost| cost.memory),
            network: cost.map(|cost| cost.network),
        }
    })
}

fn syntax_tree(outline: Outline) -> Tree {
    let (kind, detail) = outline.label.split_once(' ').unwrap_or((&outline.label, ""));
    let children = with_stack(|| outline.children.into_iter().map(syntax_tree).collect());
    Tree { children, ..Tree::new(kind, detail) }
}
