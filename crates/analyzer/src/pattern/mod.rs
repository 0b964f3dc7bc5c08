//! Row pattern recognition: what MATCH_RECOGNIZE and a window with a pattern have in common.
//!
//! Navigation and a pattern's own aggregates become templates, so nothing outside takes them for calls.

mod labels;
mod navigation;
mod relation;
mod window;

use plansight_base::{Name, Result, Span, bail};
use plansight_catalog::Type;
use plansight_plan::ExprId;
use plansight_syntax::ast::{
    Expr, ExprKind, Ident, Measure, ProcessingMode, RowPattern, SkipTarget, SkipTo, Subset, VariableDefinition,
};

use self::labels::{Labels, check_quantifiers, spell, spell_pattern};
pub(crate) use self::navigation::misplaced_label;
pub(crate) use self::window::WindowPattern;
use crate::binder::Binder;
use crate::expr::find;
use crate::names::canonical;
use crate::scope::Scope;
use crate::template::Template;

/// The labels that MEASURES and DEFINE can use.
pub(crate) struct PatternContext {
    labels: Labels,
}

/// The clauses as written.
#[derive(Clone, Copy)]
struct Clauses<'a> {
    measures: &'a [Measure],
    skip_to: Option<&'a SkipTo>,
    seek: bool,
    pattern: &'a RowPattern,
    subsets: &'a [Subset],
    definitions: &'a [VariableDefinition],
}

struct BoundPattern {
    measures: Vec<ExprId>,
    /// Templates, from AFTER MATCH to DEFINE.
    clauses: Vec<ExprId>,
}

impl<'a> Clauses<'a> {
    fn expressions(self) -> impl Iterator<Item = &'a Expr> {
        let conditions = self.definitions.iter().map(|definition| &definition.condition);
        self.measures.iter().map(|measure| &measure.value).chain(conditions)
    }

    /// The checks that need no columns.
    fn check(self) -> Result<Labels> {
        let labels = Labels::declare(self.pattern, self.subsets, self.definitions)?;
        let mut is_final =
            |expr: &Expr| matches!(&expr.kind, ExprKind::Call(call) if call.mode == Some(ProcessingMode::Final));
        if let Some(call) = self.definitions.iter().find_map(|definition| find(&definition.condition, &mut is_final)) {
            bail!(InvalidProcessingMode, call.span, "FINAL semantics is not supported in DEFINE clause");
        }
        check_quantifiers(self.pattern)?;
        if let Some(SkipTarget::First(label) | SkipTarget::Last(label)) = self.skip_to.map(|skip| &skip.target)
            && !labels.contains(label)
        {
            bail!(InvalidLabel, label.span, "{label} is not a primary or union pattern variable");
        }
        Ok(labels)
    }

    /// The clauses that hold no expression.
    fn words(self) -> Vec<String> {
        let skip = self.skip_to.map(|skip| match &skip.target {
            SkipTarget::PastLastRow => "AFTER MATCH SKIP PAST LAST ROW".to_owned(),
            SkipTarget::NextRow => "AFTER MATCH SKIP TO NEXT ROW".to_owned(),
            SkipTarget::First(label) => format!("AFTER MATCH SKIP TO FIRST {}", spell(label)),
            SkipTarget::Last(label) => format!("AFTER MATCH SKIP TO LAST {}", spell(label)),
        });
        let subset = |subset: &Subset| {
            format!("{} = ({})", spell(&subset.name), subset.labels.iter().map(spell).collect::<Vec<_>>().join(", "))
        };
        let subsets = self.subsets.iter().map(subset).collect::<Vec<_>>();
        let words = [
            skip,
            self.seek.then(|| "SEEK".to_owned()),
            Some(format!("PATTERN ({})", spell_pattern(self.pattern))),
            (!subsets.is_empty()).then(|| format!("SUBSET {}", subsets.join(", "))),
        ];
        words.into_iter().flatten().collect()
    }
}

impl Binder<'_> {
    /// Refuses a pattern inside another's expressions, or inside WITH RECURSIVE.
    fn check_not_nested(&self, span: Span) -> Result<()> {
        let outer = match (self.source.in_row_pattern, self.source.ctes.in_recursive) {
            (true, _) => "row pattern recognition",
            (_, true) => "recursive query",
            _ => return Ok(()),
        };
        bail!(NestedRowPatternRecognition, span, "nested row pattern recognition in {outer}")
    }

    /// Refuses the windows of a pattern's expressions.
    fn check_no_windows(&self, clauses: Clauses<'_>) -> Result<()> {
        let mut has_window = |expr: &Expr| window::window_of(expr).is_some();
        match clauses.expressions().find_map(|expr| find(expr, &mut has_window)) {
            Some(nested) => bail!(
                NestedWindow,
                nested.span,
                "Cannot nest window functions or row pattern measures inside pattern recognition expressions"
            ),
            None => Ok(()),
        }
    }

    fn bind_pattern(&mut self, clauses: Clauses<'_>, labels: Labels, scope: &Scope<'_>) -> Result<BoundPattern> {
        self.context.pattern = Some(Box::new(PatternContext { labels }));
        self.source.in_row_pattern = true;
        let bound = self.with_correlation(false, |binder| {
            let define = binder.definitions(clauses.definitions, scope)?;
            let measures = binder.exprs(clauses.measures.iter().map(|measure| &measure.value), scope)?;
            Ok((define, measures.into_vec()))
        });
        self.source.in_row_pattern = false;
        self.context.pattern = None;
        let (define, measures) = bound?;
        let words = clauses.words().into_iter().map(|words| self.plan.template(&[words], &[], Type::Unknown));
        Ok(BoundPattern { measures, clauses: words.chain([define]).collect() })
    }

    fn definitions(&mut self, definitions: &[VariableDefinition], scope: &Scope<'_>) -> Result<ExprId> {
        let mut define = Template::new("DEFINE ");
        for (at, VariableDefinition { name, condition, .. }) in definitions.iter().enumerate() {
            let bound = self.expr(condition, scope)?;
            let ty = self.plan.type_of(bound);
            if !matches!(ty, Type::Boolean | Type::Unresolved) {
                bail!(
                    TypeMismatch,
                    condition.anchor(),
                    "Expression defining a label must be boolean (actual type: {ty})"
                );
            }
            define.comma(at).put(spell(name)).put(" AS ").arg(bound);
        }
        Ok(define.finish(&mut self.plan, Type::Unknown))
    }

    /// The canonical form of `name`, if the pattern being bound has such a label.
    fn label(&self, name: &Ident) -> Option<Name> {
        self.context.pattern.as_ref()?.labels.contains(name).then(|| canonical(name))
    }
}
