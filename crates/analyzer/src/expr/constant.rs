//! Expressions that must be constant, and the few values that binding must know.

use plansight_base::{Result, bail, with_stack};
use plansight_catalog::{Type, Value};
use plansight_plan::{Arithmetic, ExprId, Flags, Op};
use plansight_syntax::ast::Expr;

use super::find;
use crate::binder::Binder;
use crate::scope::Scope;

impl Binder<'_> {
    /// Binds an expression that can read no column and no table.
    pub(crate) fn fixed_value(&mut self, value: &Expr, what: &str) -> Result<ExprId> {
        if let Some(query) = find(value, &mut |inner| inner.subquery().is_some()) {
            bail!(ExpressionNotConstant, query.anchor(), "Constant expression cannot contain a subquery");
        }
        self.scalar(value, &Scope::default(), what)
    }

    /// The same for a clause of FROM, where any other fault is reported before a subquery is.
    pub(crate) fn constant(&mut self, expr: &Expr, what: &str) -> Result<ExprId> {
        let bound = self.scalar(expr, &Scope::default(), what)?;
        if self.plan.has(bound, Flags::SUBQUERY) {
            bail!(ExpressionNotConstant, expr.anchor(), "{what} cannot contain a subquery");
        }
        Ok(bound)
    }

    /// The value of arithmetic over numeric literals.
    pub(crate) fn constant_number(&self, expr: ExprId) -> Option<f64> {
        let arg = |index: usize| with_stack(|| self.constant_number(self.plan.args(expr)[index]));
        let ty = self.plan.type_of(expr);
        let number = match self.plan.op(expr) {
            Op::Literal(value) => match (&self.plan[value], ty) {
                (&Value::Integer(number), _) => number as f64,
                (&Value::Real(number), _) => number.into(),
                (&Value::Double(number), _) => number,
                (&Value::Decimal(digits), &Type::Decimal { scale, .. }) => digits as f64 / 10f64.powi(scale.into()),
                _ => return None,
            },
            Op::Cast(_) if ty.is_integral() => arg(0)?.round(),
            Op::Cast(_) if ty.is_numeric() => arg(0)?,
            Op::Negate => -arg(0)?,
            Op::Arithmetic(Arithmetic::Add) => arg(0)? + arg(1)?,
            Op::Arithmetic(Arithmetic::Subtract) => arg(0)? - arg(1)?,
            Op::Arithmetic(Arithmetic::Multiply) => arg(0)? * arg(1)?,
            Op::Arithmetic(Arithmetic::Divide) => arg(0)? / arg(1)?,
            Op::Arithmetic(Arithmetic::Modulus) => arg(0)? % arg(1)?,
            _ => return None,
        };
        Some(if ty.is_integral() { number.trunc() } else { number })
    }

    /// Whether an expression is a NULL, through any casts.
    pub(crate) fn is_null_constant(&self, mut expr: ExprId) -> bool {
        while let Op::Cast(_) = self.plan.op(expr) {
            expr = self.plan.args(expr)[0];
        }
        matches!(self.plan.as_literal(expr), Some(Value::Null))
    }
}
