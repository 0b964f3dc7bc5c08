//! The expressions directly inside a node. No match here has a catch-all arm, so a new node cannot be missed.

use std::convert::Infallible;

use super::{
    Expr, ExprKind, Frame, GroupBy, GroupingKind, JsonPathCall, JsonValueBehavior, OrderBy, Query, Receiver,
    TableArgument, Window, WindowSpec,
};

impl Expr {
    /// Visits each direct child in source order, but for `TRIM(source, characters)`, whose characters come first.
    ///
    /// Windows, filters, sort keys and lambda bodies are children. Nothing inside [`Expr::subquery`] is.
    pub fn for_each_child<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        let Ok(()) = self.try_for_each_child(&mut |child| {
            visit(child);
            Ok::<(), Infallible>(())
        });
    }

    /// As [`Expr::for_each_child`], stopping at the first error.
    pub fn try_for_each_child<'a, E>(&'a self, visit: &mut impl FnMut(&'a Expr) -> Result<(), E>) -> Result<(), E> {
        use ExprKind as K;
        match &self.kind {
            K::Null
            | K::Boolean(_)
            | K::Integer { .. }
            | K::Decimal(_)
            | K::Double(_)
            | K::String(_)
            | K::Binary(_)
            | K::TypedLiteral(_)
            | K::Interval(_)
            | K::Parameter(_)
            | K::Identifier(_)
            | K::AllColumns(_)
            | K::CaseOperand
            | K::Current { .. }
            | K::Exists(_)
            | K::Unique(_)
            | K::Subquery(_) => Ok(()),
            K::Dereference { base: value, .. }
            | K::Unary { operand: value, .. }
            | K::AtLocal(value)
            | K::Not(value)
            | K::QuantifiedComparison { value, .. }
            | K::IsNull { value, .. }
            | K::IsTruth { value, .. }
            | K::InSubquery { value, .. }
            | K::Match { value, .. }
            | K::Try(value)
            | K::Cast { value, .. }
            | K::Lambda { body: value, .. }
            | K::Extract { value, .. }
            | K::Normalize { value, .. } => visit(value),
            K::Subscript { base: left, index: right }
            | K::Arithmetic { left, right, .. }
            | K::Concat { left, right }
            | K::AtTimeZone { value: left, zone: right }
            | K::Comparison { left, right, .. }
            | K::IsDistinctFrom { left, right, .. }
            | K::NullIf { first: left, second: right }
            | K::Position { needle: left, haystack: right } => {
                visit(left)?;
                visit(right)
            }
            K::Logical { terms: list, .. }
            | K::Coalesce(list)
            | K::Format(list)
            | K::Array(list)
            | K::Grouping(list) => list.iter().try_for_each(visit),
            K::Between { value, low, high, .. } => [&**value, low, high].into_iter().try_for_each(visit),
            K::Like { value: first, pattern: second, escape: third, .. }
            | K::If { condition: first, then: second, otherwise: third }
            | K::Substring { value: first, start: second, length: third } => {
                [&**first, second].into_iter().chain(third.as_deref()).try_for_each(visit)
            }
            K::InList { value, list, .. } => {
                visit(value)?;
                list.iter().try_for_each(visit)
            }
            K::Case(case) => {
                let branches = case.branches.iter().flat_map(|when| [&when.condition, &when.result]);
                case.operand.iter().chain(branches).chain(&case.otherwise).try_for_each(visit)
            }
            K::Row(row) => row.items.iter().try_for_each(visit),
            K::Call(call) => {
                call.args.iter().try_for_each(&mut *visit)?;
                sort_keys(call.order_by.as_ref()).chain(call.filter.as_deref()).try_for_each(&mut *visit)?;
                visit_window(call.window.as_deref(), visit)
            }
            K::MethodCall(call) => {
                match &call.receiver {
                    Receiver::Value(value) => visit(value)?,
                    Receiver::Type(_) => {}
                }
                call.args.iter().try_for_each(visit)
            }
            K::Measure { window, .. } => visit_window(Some(window), visit),
            K::Listagg(listagg) => {
                visit(&listagg.value)?;
                listagg.order_by.keys().chain(&listagg.filter).try_for_each(&mut *visit)?;
                visit_window(listagg.window.as_ref(), visit)
            }
            K::Trim { characters, source, .. } => {
                characters.as_deref().into_iter().chain([&**source]).try_for_each(visit)
            }
            K::Overlay(overlay) => [&overlay.value, &overlay.replacement, &overlay.start]
                .into_iter()
                .chain(&overlay.length)
                .try_for_each(visit),
            K::JsonExists(json) => json.call.expressions().try_for_each(visit),
            K::JsonValue(json) => {
                let defaults = json.on_empty.iter().chain(&json.on_error).filter_map(JsonValueBehavior::default_value);
                json.call.expressions().chain(defaults).try_for_each(visit)
            }
            K::JsonQuery(json) => json.call.expressions().try_for_each(visit),
            K::JsonObject(json) => {
                json.members.iter().flat_map(|member| [&member.key, &member.value.value]).try_for_each(visit)
            }
            K::JsonArray(json) => json.elements.iter().map(|element| &element.value).try_for_each(visit),
        }
    }

    /// The query that this node holds itself, not through a child.
    pub fn subquery(&self) -> Option<&Query> {
        use ExprKind as K;
        match &self.kind {
            K::QuantifiedComparison { query, .. }
            | K::InSubquery { query, .. }
            | K::Match { query, .. }
            | K::Exists(query)
            | K::Unique(query)
            | K::Subquery(query) => Some(query),
            K::Null
            | K::Boolean(_)
            | K::Integer { .. }
            | K::Decimal(_)
            | K::Double(_)
            | K::String(_)
            | K::Binary(_)
            | K::TypedLiteral(_)
            | K::Interval(_)
            | K::Parameter(_)
            | K::Identifier(_)
            | K::AllColumns(_)
            | K::Dereference { .. }
            | K::Subscript { .. }
            | K::Unary { .. }
            | K::Arithmetic { .. }
            | K::Concat { .. }
            | K::AtTimeZone { .. }
            | K::AtLocal(_)
            | K::Logical { .. }
            | K::Not(_)
            | K::Comparison { .. }
            | K::IsDistinctFrom { .. }
            | K::IsNull { .. }
            | K::IsTruth { .. }
            | K::Between { .. }
            | K::Like { .. }
            | K::InList { .. }
            | K::Case(_)
            | K::CaseOperand
            | K::If { .. }
            | K::NullIf { .. }
            | K::Coalesce(_)
            | K::Try(_)
            | K::Format(_)
            | K::Cast { .. }
            | K::Row(_)
            | K::Array(_)
            | K::Lambda { .. }
            | K::Call(_)
            | K::MethodCall(_)
            | K::Measure { .. }
            | K::Listagg(_)
            | K::Grouping(_)
            | K::Current { .. }
            | K::Extract { .. }
            | K::Position { .. }
            | K::Substring { .. }
            | K::Trim { .. }
            | K::Normalize { .. }
            | K::Overlay(_)
            | K::JsonExists(_)
            | K::JsonValue(_)
            | K::JsonQuery(_)
            | K::JsonObject(_)
            | K::JsonArray(_) => None,
        }
    }
}

impl WindowSpec {
    /// Partition keys, sort keys, measures, frame offsets and variable definitions, in source order.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let in_frame = self.frame.iter().flat_map(|frame| {
            let measures = frame.measures.iter().map(|measure| &measure.value);
            measures.chain(frame.offsets()).chain(frame.definitions.iter().map(|definition| &definition.condition))
        });
        self.partition_by.iter().chain(sort_keys(self.order_by.as_ref())).chain(in_frame)
    }
}

impl Frame {
    pub fn offsets(&self) -> impl Iterator<Item = &Expr> {
        [&self.start].into_iter().chain(&self.end).filter_map(|bound| bound.offset())
    }
}

impl OrderBy {
    pub fn keys(&self) -> impl Iterator<Item = &Expr> {
        self.items.iter().map(|item| &item.key)
    }
}

impl GroupBy {
    /// Those of every grouping set, as written.
    pub fn keys(&self) -> impl Iterator<Item = &Expr> {
        let sets = self.elements.iter().flat_map(|element| match &element.kind {
            GroupingKind::Simple(keys) => std::slice::from_ref(keys),
            GroupingKind::Rollup(sets) | GroupingKind::Cube(sets) | GroupingKind::Sets(sets) => sets,
            GroupingKind::Auto => &[],
        });
        sets.flatten()
    }
}

impl TableArgument {
    /// Partition keys, then sort keys.
    pub fn keys(&self) -> impl Iterator<Item = &Expr> {
        self.partition_by.iter().flatten().chain(sort_keys(self.order_by.as_ref()))
    }
}

impl JsonPathCall {
    /// The input, then the values passed to the path.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        [&self.input.value].into_iter().chain(self.passing.iter().map(|argument| &argument.input.value))
    }
}

impl JsonValueBehavior {
    pub fn default_value(&self) -> Option<&Expr> {
        match self {
            Self::Default(value) => Some(value),
            Self::Error | Self::Null => None,
        }
    }
}

fn sort_keys(order_by: Option<&OrderBy>) -> impl Iterator<Item = &Expr> {
    order_by.into_iter().flat_map(OrderBy::keys)
}

fn visit_window<'a, E>(window: Option<&'a Window>, visit: &mut impl FnMut(&'a Expr) -> Result<(), E>) -> Result<(), E> {
    match window {
        Some(Window::Spec(spec)) => spec.expressions().try_for_each(visit),
        Some(Window::Named(_)) | None => Ok(()),
    }
}
