//! Temporal tables, samples, and the FROM that a multi-insert shares.

use plansight_base::{Result, Span, bail};
use plansight_catalog::Type;
use plansight_syntax::ast::{ExprKind, Period, PeriodKind, Sampled};

use crate::binder::{Binder, Relation};
use crate::scope::Scope;

impl Binder<'_> {
    /// The rows as of a time that the columns to the left give are those that pass a call of `as of`.
    pub(crate) fn as_of(&mut self, mut relation: Relation, period: &Period, scope: &Scope<'_>) -> Result<Relation> {
        let time = self.expr(&period.value, scope)?;
        if period.kind == PeriodKind::SystemTime && !self.plan.columns_of(time).is_empty() {
            let predicate = self.opaque("as of", &[time], Type::Boolean);
            relation.node = self.filter(relation.node, Some(predicate));
        }
        Ok(relation)
    }

    /// A sample by buckets reads columns, so every sample is a filter.
    pub(crate) fn loose_sample(&mut self, sampled: &Sampled, scope: &Scope<'_>) -> Result<Relation> {
        let Relation { node, fields } = self.relation(&sampled.input, scope)?;
        let args = match &sampled.percentage.kind {
            ExprKind::Call(call) => self.loose_arguments(&call.args, &scope.with_fields(&fields))?,
            _ => self.exprs([&sampled.percentage], scope)?,
        };
        let predicate = self.opaque("tablesample", &args, Type::Boolean);
        Ok(Relation { node: self.filter(node, Some(predicate)), fields })
    }

    pub(crate) fn shared_from(&mut self, span: Span) -> Result<Relation> {
        let Some((node, fields)) = &self.source.shared_from else {
            bail!(SyntaxError, span, "This SELECT has no FROM clause to share")
        };
        self.spend(fields.len() / 8, span)?;
        Ok(Relation { node: *node, fields: fields.clone().into() })
    }
}
