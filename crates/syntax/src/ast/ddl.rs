//! The parts of statements that define catalogs, schemas, tables and views.

use plansight_base::Span;

use super::{CallArgument, DataType, Expr, Ident, ObjectKind, Principal, QualifiedName, Query, StringLiteral};

/// `name = value`
#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub name: Ident,
    /// `None` for `DEFAULT`.
    pub value: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateCatalog {
    pub if_not_exists: bool,
    pub name: Ident,
    pub connector: Ident,
    pub comment: Option<StringLiteral>,
    pub owner: Option<Principal>,
    pub properties: Vec<Property>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateSchema {
    pub if_not_exists: bool,
    pub name: QualifiedName,
    pub owner: Option<Principal>,
    pub properties: Vec<Property>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub name: QualifiedName,
    pub elements: Vec<TableElement>,
    pub comment: Option<StringLiteral>,
    pub properties: Vec<Property>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableElement {
    Column(Box<ColumnDefinition>),
    /// `LIKE table`, with `INCLUDING PROPERTIES` or `EXCLUDING PROPERTIES` if written.
    Like {
        table: QualifiedName,
        including_properties: Option<bool>,
        span: Span,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDefinition {
    /// More than one part names a field of a row.
    pub name: QualifiedName,
    pub data_type: DataType,
    pub default: Option<Expr>,
    pub not_null: bool,
    pub comment: Option<StringLiteral>,
    pub properties: Vec<Property>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTableAs {
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub name: QualifiedName,
    pub columns: Vec<Ident>,
    pub comment: Option<StringLiteral>,
    pub properties: Vec<Property>,
    pub query: Box<Query>,
    /// False for `WITH NO DATA`.
    pub with_data: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateView {
    pub or_replace: bool,
    pub name: QualifiedName,
    pub comment: Option<StringLiteral>,
    pub security: Option<Security>,
    pub properties: Vec<Property>,
    pub query: Box<Query>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Security {
    Definer,
    Invoker,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateMaterializedView {
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub name: QualifiedName,
    /// An interval literal.
    pub grace_period: Option<Expr>,
    pub when_stale: Option<WhenStale>,
    pub comment: Option<StringLiteral>,
    pub properties: Vec<Property>,
    pub query: Box<Query>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenStale {
    Inline,
    Fail,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateBranch {
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub name: Ident,
    pub properties: Vec<Property>,
    pub table: QualifiedName,
    pub from: Option<Ident>,
}

/// `ALTER kind [IF EXISTS] name action`. The parser lets through only the actions that the kind has.
#[derive(Clone, Debug, PartialEq)]
pub struct Alter {
    pub kind: ObjectKind,
    pub if_exists: bool,
    pub name: QualifiedName,
    pub action: AlterAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AlterAction {
    /// A schema's new name has one part.
    RenameTo(QualifiedName),
    SetAuthorization(Principal),
    SetProperties(Vec<Property>),
    /// `ALTER VIEW name REFRESH`
    Refresh,
    AddColumn {
        if_not_exists: bool,
        column: Box<ColumnDefinition>,
        position: Option<ColumnPosition>,
    },
    RenameColumn {
        if_exists: bool,
        column: QualifiedName,
        to: Ident,
    },
    DropColumn {
        if_exists: bool,
        column: QualifiedName,
    },
    SetColumnType {
        column: QualifiedName,
        data_type: DataType,
    },
    SetColumnDefault {
        column: QualifiedName,
        value: Expr,
    },
    DropColumnDefault {
        column: QualifiedName,
    },
    DropNotNull {
        column: QualifiedName,
    },
    /// `EXECUTE procedure(args) WHERE filter`
    Execute {
        procedure: Ident,
        args: Vec<CallArgument>,
        filter: Option<Expr>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum ColumnPosition {
    First,
    Last,
    After(Ident),
}
