//! Roles and privileges.

use super::prelude::*;

impl Parser<'_> {
    pub(super) fn principal(&mut self) -> Parse<Principal> {
        let start = self.start;
        let named = self.name_at(1) && (self.peek(1), self.peek(2)) != (GRANTED, BY);
        let kind = if named { self.pick(&[(USER, PrincipalKind::User), (ROLE, PrincipalKind::Role)]) } else { None };
        Ok(Principal { kind, name: self.ident()?, span: self.since(start) })
    }

    fn grantor(&mut self) -> Parse<Grantor> {
        if self.eat(CURRENT_USER) {
            Ok(Grantor::CurrentUser)
        } else if self.eat(CURRENT_ROLE) {
            Ok(Grantor::CurrentRole)
        } else {
            self.principal().map(Grantor::Principal)
        }
    }

    fn role_catalog(&mut self) -> Parse<Option<Ident>> {
        self.after(&[IN], Self::ident)
    }

    pub(super) fn create_role(&mut self) -> Parse<StatementKind> {
        let name = self.ident()?;
        let admin = self.after(&[WITH, ADMIN], Self::grantor)?.map(Box::new);
        Ok(StatementKind::CreateRole { name, admin, catalog: self.role_catalog()? })
    }

    pub(super) fn drop_role(&mut self) -> Parse<StatementKind> {
        if self.at(IF) && self.peek(1) == EXISTS {
            self.require_at(1, Feature::DROP_ROLE_IF_EXISTS)?;
        }
        Ok(StatementKind::DropRole { if_exists: self.if_exists(), name: self.ident()?, catalog: self.role_catalog()? })
    }

    pub(super) fn set_role(&mut self) -> Parse<StatementKind> {
        let role = if self.eat(ALL) {
            RoleChoice::All
        } else if self.eat(NONE) {
            RoleChoice::None
        } else {
            RoleChoice::Role(self.ident()?)
        };
        Ok(StatementKind::SetRole { role, catalog: self.role_catalog()? })
    }

    pub(super) fn grant(&mut self) -> Parse<StatementKind> {
        let privileges = self.privileges()?;
        if let Some(roles) = self.roles_before(privileges.as_deref(), TO) {
            let grantees = self.list(Self::principal)?;
            let admin_option = self.eat_all(&[WITH, ADMIN, OPTION]);
            return self.rest_of_role_change(roles, grantees, admin_option).map(StatementKind::GrantRoles);
        }
        let mut change = self.privilege_change(privileges, TO)?;
        change.grant_option = self.eat_all(&[WITH, GRANT, OPTION]);
        Ok(StatementKind::Grant(change))
    }

    pub(super) fn deny(&mut self) -> Parse<StatementKind> {
        self.require_keyword_privilege()?;
        let privileges = self.privileges()?;
        self.privilege_change(privileges, TO).map(StatementKind::Deny)
    }

    pub(super) fn revoke(&mut self) -> Parse<StatementKind> {
        let admin_option = self.eat_all(&[ADMIN, OPTION, FOR]);
        let grant_option = !admin_option && self.eat_all(&[GRANT, OPTION, FOR]);
        if grant_option {
            self.require_keyword_privilege()?;
        }
        let privileges = if admin_option { Some(self.list(Self::role_name)?) } else { self.privileges()? };
        if !grant_option && let Some(roles) = self.roles_before(privileges.as_deref(), FROM) {
            let grantees = self.list(Self::principal)?;
            return self.rest_of_role_change(roles, grantees, admin_option).map(StatementKind::RevokeRoles);
        }
        if admin_option {
            return Err(self.expected(FROM.describe()));
        }
        let mut change = self.privilege_change(privileges, FROM)?;
        change.grant_option = grant_option;
        Ok(StatementKind::Revoke(change))
    }

    fn require_keyword_privilege(&mut self) -> Parse<()> {
        if self.name_at(0) && !matches!(self.kind, UPDATE | ALL) {
            self.require(Feature::ANY_PRIVILEGE)
        } else {
            Ok(())
        }
    }

    /// A list of privileges or of roles, which only the word after it tells apart. `None` for ALL PRIVILEGES.
    fn privileges(&mut self) -> Parse<Option<Vec<Ident>>> {
        if self.eat_all(&[ALL, PRIVILEGES]) {
            return Ok(None);
        }
        // Release 434 has five privileges, all keywords, and of those only UPDATE can also name a role.
        let (mut roles_only, mut privileges_only) = (false, false);
        let names = self.list(|parser| {
            if matches!(parser.kind, CREATE | SELECT | DELETE | INSERT) {
                privileges_only = true;
                if roles_only {
                    parser.require(Feature::ANY_PRIVILEGE)?;
                }
            } else if parser.name_at(0) && !parser.at(UPDATE) {
                roles_only = true;
                if privileges_only {
                    parser.require(Feature::ANY_PRIVILEGE)?;
                }
            }
            parser.privilege_name()
        })?;
        if roles_only && self.at(ON) {
            self.require(Feature::ANY_PRIVILEGE)?;
        } else if privileges_only && matches!(self.kind, TO | FROM) {
            self.require(Feature::KEYWORD_ROLE)?;
        }
        Ok(Some(names))
    }

    fn role_name(&mut self) -> Parse<Ident> {
        if matches!(self.kind, CREATE | SELECT | DELETE | INSERT) {
            self.require(Feature::KEYWORD_ROLE)?;
        }
        self.privilege_name()
    }

    fn privilege_name(&mut self) -> Parse<Ident> {
        let start = self.start;
        match (self.kind, self.peek(1)) {
            (CREATE, BRANCH) => {
                self.require_at(1, Feature::BRANCH)?;
                self.skip(2);
                Ok(Ident { text: Name::const_new("CREATE BRANCH"), quoted: false, span: self.since(start) })
            }
            (CREATE | SELECT | DELETE | INSERT, _) => Ok(self.word()),
            _ => self.ident(),
        }
    }

    /// The names as roles, if `preposition` follows them with no ON.
    fn roles_before(&mut self, names: Option<&[Ident]>, preposition: TokenKind) -> Option<Vec<Ident>> {
        names.filter(|_| self.eat(preposition)).map(<[Ident]>::to_vec)
    }

    fn rest_of_role_change(
        &mut self,
        roles: Vec<Ident>,
        grantees: Vec<Principal>,
        admin_option: bool,
    ) -> Parse<Box<RoleChange>> {
        let granted_by = self.after(&[GRANTED, BY], Self::grantor)?;
        Ok(Box::new(RoleChange { roles, grantees, admin_option, granted_by, catalog: self.role_catalog()? }))
    }

    fn privilege_change(
        &mut self,
        privileges: Option<Vec<Ident>>,
        preposition: TokenKind,
    ) -> Parse<Box<PrivilegeChange>> {
        self.expect(ON)?;
        let object = self.grant_object(&[TABLE, SCHEMA])?;
        self.expect(preposition)?;
        Ok(Box::new(PrivilegeChange { privileges, object, grantee: self.principal()?, grant_option: false }))
    }

    /// `old_kinds` are those that release 434 takes here.
    pub(super) fn grant_object(&mut self, old_kinds: &[TokenKind]) -> Parse<GrantObject> {
        let start = self.start;
        let mut branch = None;
        if self.at(BRANCH) && self.name_at(1) && self.peek(2) == IN {
            self.advance();
            self.require(Feature::BRANCH)?;
            branch = Some(self.ident()?);
            self.advance();
        }
        // In `ON t TO u`, TO is no name; in `ON SCHEMA to TO u` and `ON SCHEMA to.x TO u`, the first is.
        let name_follows = self.name_at(1)
            && (self.peek(1) != TO || matches!(self.peek(2), Dot | FROM) || (self.peek(2) == TO && self.name_at(3)));
        let kind = if self.eat(TABLE) {
            Some(ObjectKind::Table)
        } else if self.name_at(0) && name_follows {
            if !old_kinds.contains(&self.kind) {
                self.require_at(1, Feature::ANY_OBJECT_KIND)?;
            }
            Some(if self.eat(SCHEMA) { ObjectKind::Schema } else { ObjectKind::Other(self.ident()?) })
        } else {
            None
        };
        Ok(GrantObject { branch, kind, name: self.qualified_name()?, span: self.since(start) })
    }
}
