//! Roles and privileges.

use plansight_base::Span;

use super::{Ident, QualifiedName};

/// `[USER | ROLE] name`
#[derive(Clone, Debug, PartialEq)]
pub struct Principal {
    pub kind: Option<PrincipalKind>,
    pub name: Ident,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrincipalKind {
    User,
    Role,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Grantor {
    Principal(Principal),
    CurrentUser,
    CurrentRole,
}

/// GRANT or REVOKE of roles.
#[derive(Clone, Debug, PartialEq)]
pub struct RoleChange {
    pub roles: Vec<Ident>,
    pub grantees: Vec<Principal>,
    /// `WITH ADMIN OPTION` or `ADMIN OPTION FOR`.
    pub admin_option: bool,
    pub granted_by: Option<Grantor>,
    pub catalog: Option<Ident>,
}

/// GRANT, DENY or REVOKE of privileges.
#[derive(Clone, Debug, PartialEq)]
pub struct PrivilegeChange {
    /// `None` for `ALL PRIVILEGES`. Keywords are names here, and `CREATE BRANCH` is one name with a space in it.
    pub privileges: Option<Vec<Ident>>,
    pub object: GrantObject,
    pub grantee: Principal,
    /// `WITH GRANT OPTION` or `GRANT OPTION FOR`.
    pub grant_option: bool,
}

/// `[BRANCH branch IN] [kind] name`
#[derive(Clone, Debug, PartialEq)]
pub struct GrantObject {
    pub branch: Option<Ident>,
    pub kind: Option<ObjectKind>,
    pub name: QualifiedName,
    pub span: Span,
}

/// The kind of thing that a statement names.
#[derive(Clone, Debug, PartialEq)]
pub enum ObjectKind {
    Schema,
    Table,
    View,
    MaterializedView,
    Column,
    Function,
    /// A kind that a connector defines.
    Other(Ident),
}

#[derive(Clone, Debug, PartialEq)]
pub enum RoleChoice {
    All,
    None,
    Role(Ident),
}
