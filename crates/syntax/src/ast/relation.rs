//! What a FROM clause holds.

use plansight_base::Span;

use super::{Alias, DataType, Expr, Ident, JsonTable, MatchRecognize, OrderBy, Pivot, QualifiedName, Query, Unpivot};

/// Trino places an error about any relation, a join included, at the start of its span.
#[derive(Debug, PartialEq)]
pub struct Relation {
    pub kind: RelationKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RelationKind {
    Table {
        name: QualifiedName,
        period: Option<Box<Period>>,
    },
    /// `(query)`
    Subquery(Box<Query>),
    Lateral(Box<Query>),
    Unnest {
        values: Vec<Expr>,
        with_ordinality: bool,
    },
    /// `TABLE(f(...))`
    TableFunction(Box<TableFunctionCall>),
    JsonTable(Box<JsonTable>),
    Nearest(Box<Nearest>),
    Aliased(Box<Aliased>),
    MatchRecognize(Box<MatchRecognize>),
    Sampled(Box<Sampled>),
    Join(Box<Join>),
    /// Not in Trino, like the next two.
    Pivot(Box<Pivot>),
    Unpivot(Box<Unpivot>),
    /// The FROM clause of the multi-insert that this stands in.
    Shared,
}

/// `FOR VERSION AS OF value` or `FOR TIMESTAMP AS OF value`.
#[derive(Clone, Debug, PartialEq)]
pub struct Period {
    pub kind: PeriodKind,
    /// Presto's `BEFORE` in place of `AS OF`.
    pub before: bool,
    pub value: Expr,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeriodKind {
    Timestamp,
    Version,
    /// `FOR SYSTEM_TIME AS OF`, which in Flink can read the columns to its left.
    SystemTime,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aliased {
    pub input: Relation,
    pub alias: Alias,
}

/// `input TABLESAMPLE method (percentage)`. A sample by rows, bytes or buckets is a call in place of the percentage.
#[derive(Clone, Debug, PartialEq)]
pub struct Sampled {
    pub input: Relation,
    pub method: SampleMethod,
    pub percentage: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleMethod {
    Bernoulli,
    System,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: Relation,
    pub right: Relation,
    /// In Trino, `None` for a cross join only.
    pub criteria: Option<JoinCriteria>,
    /// The words from `NATURAL` or the kind of join up to `JOIN`.
    pub keywords: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Cross,
    Inner,
    Left,
    Right,
    Full,
    /// Not in Trino, like the next.
    Semi,
    Anti,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JoinCriteria {
    On(Expr),
    Using(Vec<Ident>),
    Natural,
}

/// `NEAREST (FROM input [WHERE filter] MATCH condition)`
#[derive(Clone, Debug, PartialEq)]
pub struct Nearest {
    pub input: Relation,
    pub filter: Option<Expr>,
    pub condition: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableFunctionCall {
    pub name: QualifiedName,
    pub args: Vec<TableFunctionArgument>,
    /// Each list has two or more names.
    pub copartition: Vec<Vec<QualifiedName>>,
    /// What lies inside `TABLE(...)`, which is where Trino places an error about the call.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableFunctionArgument {
    pub name: Option<Ident>,
    pub value: TableFunctionValue,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableFunctionValue {
    Scalar(Expr),
    Table(Box<TableArgument>),
    /// `DESCRIPTOR(fields)`, or without fields `CAST(NULL AS DESCRIPTOR)`.
    Descriptor {
        fields: Option<Vec<DescriptorField>>,
        span: Span,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableArgument {
    /// A table or a subquery, perhaps aliased. Its span starts at the word `TABLE`.
    pub input: Relation,
    /// Empty for `PARTITION BY ()`.
    pub partition_by: Option<Vec<Expr>>,
    pub when_empty: Option<WhenEmpty>,
    pub order_by: Option<OrderBy>,
    pub span: Span,
}

/// `KEEP WHEN EMPTY`, or else `PRUNE WHEN EMPTY`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WhenEmpty {
    pub keep: bool,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescriptorField {
    pub name: Ident,
    pub data_type: Option<DataType>,
    pub span: Span,
}
