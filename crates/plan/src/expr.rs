//! Scalar expressions: an operator, its arguments and a type.
//!
//! Every expression has this one shape, clauses such as a sort key or a window frame included, so a walk
//! over the arguments cannot miss a column or a subquery.

use crate::{ColumnId, NameId, NodeId, TemplateId, ValueId};

/// What an expression does. The brackets give its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Column(ColumnId),
    Literal(ValueId),
    /// A parameter of an enclosing lambda or routine. It shadows by name, as in SQL.
    Variable(NameId),
    /// A `?` that has no value yet, numbered from zero.
    Parameter(u32),
    /// `[arguments..]` of a scalar function.
    Call(Function),
    /// `[value]`, to the type of this expression.
    Cast(CastKind),
    /// `[left, right]`, both of one type.
    Compare(Comparison),
    /// `[left, right]`
    Arithmetic(Arithmetic),
    /// `[value]`
    Negate,
    /// `[value]`
    Not,
    /// `[terms..]`, two or more.
    And,
    /// `[terms..]`, two or more.
    Or,
    /// `[value]`
    IsNull,
    /// `[value, low, high]`
    Between,
    /// `[value, items..]`
    InList,
    /// `[value, pattern, escape?]`
    Like,
    /// `[condition, result, .., default]`
    Case,
    /// `[operand, candidate, result, .., default]`
    SimpleCase,
    /// `[values..]`
    Coalesce,
    /// `[value, other]`, compared at their common supertype.
    NullIf,
    /// `[value]`
    Try,
    /// `[fields..]`
    Row,
    /// `[row]`, by position from zero.
    Field(u32),
    /// `[elements..]`
    Array,
    /// `[array or map, index]`
    Subscript,
    /// `[variables.., body]`
    Lambda,
    /// Syntax that no pass looks into, such as `EXTRACT` or `JSON_VALUE`: fixed words with the arguments between.
    Template(TemplateId),
    /// `[column]` as a row pattern's label sees it. The label is spelled as SQL.
    Labeled(NameId),
    /// `[]`, or `[value]` if the kind compares one. Then, and for a scalar, the node has exactly one column.
    Subquery(SubqueryKind, NodeId),
    /// `[arguments.., Filter?, SortKey..]`. Only at the top of an aggregate's assignment.
    Aggregate {
        function: Function,
        distinct: bool,
    },
    /// `[keys..]` as the aggregate's input sees them. It stands where an [`Op::Aggregate`] can.
    Grouping,
    /// `[arguments.., Filter?, SortKey.., Over]`. Only at the top of a window's assignment.
    Window {
        function: Function,
        distinct: bool,
        ignore_nulls: bool,
    },
    /// `[condition]`: the FILTER clause of a call.
    Filter,
    /// `[value]`
    SortKey(SortOrder),
    /// `[partition keys.., SortKey.., Frame?]`
    Over,
    /// `[start offset?, end offset?, row pattern..]`
    Frame {
        unit: FrameUnit,
        start: FrameBound,
        end: FrameBound,
        /// The last argument is a MEASURES clause, and the call over this frame is the one measure in it.
        measured: bool,
    },
}

/// A function, whose overload the types of the arguments decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// As SQL spells it: qualified and quoted where that is needed.
    pub name: NameId,
    /// False for a SQL routine, which may have the name of a built-in function but not its meaning.
    pub builtin: bool,
    pub deterministic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CastKind {
    /// A coercion that the binder added.
    Implicit,
    Explicit,
    Try,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    IsDistinctFrom,
}

impl Comparison {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::IsDistinctFrom => "IS DISTINCT FROM",
        }
    }

    pub fn needs_order(self) -> bool {
        !matches!(self, Self::Equal | Self::NotEqual | Self::IsDistinctFrom)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulus,
}

impl Arithmetic {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Modulus => "%",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubqueryKind {
    Scalar,
    Exists,
    In,
    Quantified(Comparison, Quantifier),
    /// `UNIQUE (query)`
    Unique,
    /// `value MATCH [UNIQUE] [SIMPLE | PARTIAL | FULL] (query)`; the name holds the words after the value.
    Match(NameId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    All,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SortOrder {
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FrameBound {
    UnboundedPreceding,
    Preceding,
    CurrentRow,
    Following,
    UnboundedFollowing,
}

impl FrameBound {
    pub fn has_offset(self) -> bool {
        matches!(self, Self::Preceding | Self::Following)
    }
}

/// What an expression holds anywhere inside it. Only the first two see into subqueries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u8);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const NONDETERMINISTIC: Self = Self(1);
    /// Some input could make it raise an error. Set wherever that cannot be ruled out.
    pub const MAY_FAIL: Self = Self(1 << 1);
    pub const SUBQUERY: Self = Self(1 << 2);
    /// An aggregate call or `grouping()`.
    pub const AGGREGATE: Self = Self(1 << 3);
    pub const WINDOW: Self = Self(1 << 4);
    /// A lambda's variable or a `?`, so the value is not fixed by the columns alone.
    pub const VARIABLE: Self = Self(1 << 5);

    /// Whether any of `flags` is set.
    pub fn any(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    /// The flags that an operator brings by itself.
    pub fn of(op: Op) -> Self {
        let call = |function: Function| {
            Self::MAY_FAIL | if function.deterministic { Self::NONE } else { Self::NONDETERMINISTIC }
        };
        match op {
            Op::Call(function) => call(function),
            Op::Aggregate { function, .. } => call(function) | Self::AGGREGATE,
            Op::Window { function, .. } => call(function) | Self::WINDOW,
            Op::Grouping => Self::AGGREGATE,
            Op::Subquery(..) => Self::SUBQUERY | Self::MAY_FAIL,
            Op::Variable(_) | Op::Parameter(_) => Self::VARIABLE,
            Op::Cast(CastKind::Explicit)
            | Op::Arithmetic(_)
            | Op::Negate
            | Op::Like
            | Op::Subscript
            | Op::Template(_) => Self::MAY_FAIL,
            Op::Column(_)
            | Op::Literal(_)
            | Op::Cast(CastKind::Implicit | CastKind::Try)
            | Op::Compare(_)
            | Op::Not
            | Op::And
            | Op::Or
            | Op::IsNull
            | Op::Between
            | Op::InList
            | Op::Case
            | Op::SimpleCase
            | Op::Coalesce
            | Op::NullIf
            | Op::Try
            | Op::Row
            | Op::Field(_)
            | Op::Array
            | Op::Lambda
            | Op::Labeled(_)
            | Op::Filter
            | Op::SortKey(_)
            | Op::Over
            | Op::Frame { .. } => Self::NONE,
        }
    }
}

impl std::ops::BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
