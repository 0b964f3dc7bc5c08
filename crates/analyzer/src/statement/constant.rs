//! Values that stand outside any query: properties and the arguments of procedures.

use std::collections::HashSet;

use plansight_base::{Code, Error, Result, Span, bail};
use plansight_plan::ExprId;
use plansight_syntax::ast::{CallArgument, Expr, Property};

use crate::binder::Binder;
use crate::names::canonical;

impl Binder<'_> {
    pub(super) fn constant_value(&mut self, expr: &Expr) -> Result<ExprId> {
        self.fixed_value(expr, "Constant expression")
    }

    /// Which properties there are, and their types, is for the connector to say.
    pub(super) fn check_properties(&mut self, properties: &[Property]) -> Result<()> {
        let mut seen = HashSet::new();
        if let Some(repeated) = properties.iter().find(|property| !seen.insert(&property.name.text)) {
            bail!(DuplicateProperty, repeated.span, "Duplicate property: {}", repeated.name.text);
        }
        let mut values = properties.iter().filter_map(|property| property.value.as_ref());
        values.try_for_each(|value| self.constant_value(value).map(drop))
    }

    /// `repeated` is the error for a name that is given twice.
    pub(super) fn check_arguments(&mut self, arguments: &[CallArgument], repeated: Code, span: Span) -> Result<()> {
        if arguments.windows(2).any(|pair| pair[0].name.is_some() != pair[1].name.is_some()) {
            bail!(InvalidArguments, span, "Named and positional arguments cannot be mixed");
        }
        let mut seen = HashSet::new();
        for name in arguments.iter().filter_map(|argument| argument.name.as_ref()) {
            if !seen.insert(canonical(name)) {
                return Err(Error::new(repeated, name.span, format!("Duplicate procedure argument: {name}")));
            }
        }
        arguments.iter().try_for_each(|argument| self.constant_value(&argument.value).map(drop))
    }
}
