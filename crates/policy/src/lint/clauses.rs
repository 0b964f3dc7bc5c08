//! A table rule's columns, filter and masks, against each table for which the rule decides.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use plansight_base::{Code, Error, fold_case};
use plansight_catalog::{Metadata, Table, TableName};
use plansight_syntax::parse_expression;

use super::known::{Matches, table_name};
use super::likeness::{Alike, Words};
use super::shadow::Shadows;
use super::{About, Budget, Level, Linter};
use crate::access::grants::{ColumnRule, Privilege, TableGrant};
use crate::access::section::Entry;
use crate::reach::{BoundClause, Purpose, Reach};
use crate::samples::samples;
use crate::{AccessRules, Actor, Denial, Expression, Identity};

/// Each pair of a rule and a table is a step.
const MOST_STEPS: u64 = 1_000_000;
/// What binding an expression counts for.
const BINDING: usize = 10;
/// Of the users that a rule is for, this many stand for the rest.
const MOST_READERS: usize = 8;

type TableRule = Entry<TableGrant>;

/// Many rules have the same expression for the same table.
struct Bindings {
    errors: HashMap<(TableName, Arc<str>, Purpose), Option<Error>>,
    budget: Budget,
}

impl Linter<'_> {
    pub(super) fn tables(&mut self, rules: &AccessRules, live: &[usize]) {
        let shadows = Shadows::new(&rules.tables, self.policy, |_, _| true);
        let mut bindings = Bindings { errors: HashMap::new(), budget: Budget::new(MOST_STEPS) };
        for &at in live {
            let entry = &rules.tables.entries[at];
            let is_bare = entry.grant.columns.is_empty() && entry.grant.protection.is_none();
            let patterns = entry.object.each_ref().map(Option::as_deref);
            if is_bare && patterns[1..].iter().all(Option::is_none) {
                continue;
            }
            let matches = self.known.tables(patterns);
            self.table_names(entry, &matches);
            if !is_bare {
                let readers = self.readers(entry);
                let is_open = |catalog: &str| readers.open_to_some(rules, catalog);
                let decides = |name: &&[&str; 3]| {
                    bindings.budget.spend(1) && is_open(name[0]) && shadows.over(at, Some(**name)).is_none()
                };
                let names = meant(entry, &matches).filter(decides);
                let tables: Vec<_> = names.filter_map(|&name| self.session.metadata.table(&table_name(name))).collect();
                let words = Words::of(&entry.grant);
                let sorts = words.sort(&tables);
                self.columns(entry, &tables, matches.is_complete && !tables.is_empty() && !bindings.budget.is_spent());
                let may_fail = words.may_reach_out() || entry.grant.columns.iter().any(|column| !column.allow);
                if self.expressions(entry, &sorts, &mut bindings) && may_fail && self.is_whole {
                    self.rights(rules, entry, &sorts, &readers, &bindings.budget);
                }
            }
            if bindings.budget.is_spent() || self.known.budget.is_spent() {
                return self.report(entry, None, About::incomplete("comparing rules with tables"));
            }
        }
    }

    /// `are_all` says that the rule decides for no other table.
    fn columns(&mut self, entry: &TableRule, tables: &[Arc<Table>], are_all: bool) {
        let listed: HashSet<_> = entry.grant.columns.iter().map(|column| column.name.as_str()).collect();
        let exists = |name: &str| !are_all || tables.iter().any(|table| table.column(name).is_some());
        for (column, [place, _]) in entry.grant.columns.iter().zip(self.places.columns(&entry.rule)) {
            let folded = fold_case(&column.name);
            let is_missing = if folded == column.name { !exists(&folded) } else { !listed.contains(folded.as_str()) };
            if is_missing {
                self.report_at(entry, place, self.missing_column(column, tables, exists(&folded)));
            }
        }
    }

    /// False if one is invalid.
    fn expressions(&mut self, entry: &TableRule, sorts: &[Alike<'_>], bindings: &mut Bindings) -> bool {
        let mut are_valid = true;
        if let Some(filter) = entry.grant.protection.as_ref().and_then(|protection| protection.filter.as_ref()) {
            let place = self.places.of(&entry.rule, Some("filter"));
            are_valid &= self.expression(entry, place, filter, Purpose::Filter, sorts, bindings);
        }
        for (column, [_, place]) in entry.grant.columns.iter().zip(self.places.columns(&entry.rule)) {
            if let Some(mask) = &column.mask {
                are_valid &= self.expression(entry, place, mask, Purpose::Mask(column.name.clone()), sorts, bindings);
            }
        }
        are_valid
    }

    fn missing_column(&self, column: &ColumnRule, tables: &[Arc<Table>], has_folded: bool) -> About {
        let (level, effect) = match (column.allow, &column.mask) {
            (false, _) => (Level::Error, ", so nothing is denied"),
            (true, Some(_)) => (Level::Error, ", so nothing is masked"),
            (true, None) => (Level::Warning, ""),
        };
        let name = &column.name;
        if has_folded {
            let folded = fold_case(name);
            let message = format!("'{name}' matches no column because of its letter case{effect}");
            return About::new(level, "UNKNOWN_COLUMN", message).hint(format!("write '{folded}'"));
        }
        let message = match tables {
            [table] => format!("{} has no column '{name}'{effect}", table.name),
            _ => format!("None of the rule's {} tables has a column '{name}'{effect}", tables.len()),
        };
        let columns = tables.iter().flat_map(|table| &table.columns).map(|column| column.name.as_str());
        About::new(level, "UNKNOWN_COLUMN", message).suggest(self.known.suggest(name, columns))
    }

    /// Reports it once, however many tables it fails on.
    fn expression(
        &mut self,
        entry: &TableRule,
        range: Range<usize>,
        Expression { sql, .. }: &Expression,
        purpose: Purpose,
        sorts: &[Alike<'_>],
        Bindings { errors, budget }: &mut Bindings,
    ) -> bool {
        let (name, what) = match purpose {
            Purpose::Filter => ("INVALID_ROW_FILTER", "filter"),
            Purpose::Mask(_) => ("INVALID_COLUMN_MASK", "mask"),
        };
        if let Err(error) = parse_expression(sql, &self.session.parse_options()) {
            let range = error.span().map_or(range.clone(), |span| self.places.inside(range, span.range()));
            let about = About::new(Level::Error, name, format!("The {what} is no expression: {}", error.message()));
            self.report_at(entry, range, About { hint: error.hint().map(Into::into), ..about });
            return false;
        }
        let applies = |Alike { table, .. }: &&Alike<'_>| match &purpose {
            Purpose::Filter => true,
            Purpose::Mask(column) => table.column(column).is_some(),
        };
        let mut failures =
            sorts.iter().filter(applies).take_while(|_| !budget.is_spent()).filter_map(|Alike { table, count }| {
                let bind = || {
                    budget.spend(BINDING);
                    BoundClause::new(sql, table, &purpose, self.session).err()
                };
                let error = errors.entry((table.name.clone(), sql.clone(), purpose.clone())).or_insert_with(bind);
                error.clone().zip(Some(*count))
            });
        let Some((error, alike)) = failures.next() else { return true };
        let more = match alike - 1 + failures.map(|(_, count)| count).sum::<usize>() {
            0 => String::new(),
            1 => " (it fails on 1 more table)".to_owned(),
            others => format!(" (it fails on {others} more tables)"),
        };
        // Without metadata, it may read a table that is merely not known.
        if self.known.has_metadata || !error.message().contains("Catalog '") {
            let about = About::new(Level::Error, name, format!("{}{more}", error.message()));
            self.report_at(entry, range, About { hint: error.hint().map(Into::into), ..about });
        }
        false
    }

    /// A filter or a mask runs with its reader's rights, unless it has an environment.
    fn rights(
        &mut self,
        rules: &AccessRules,
        entry: &TableRule,
        sorts: &[Alike<'_>],
        readers: &Readers,
        budget: &Budget,
    ) {
        let Some(protection) =
            entry.grant.protection.as_ref().filter(|_| entry.grant.privileges.allow(Privilege::Select))
        else {
            return;
        };
        let refusal = |&Alike { table, .. }: &Alike<'_>| {
            let decides = |reader: &&Arc<Identity>| {
                rules.check_catalog(reader, &table.name.catalog).is_ok()
                    && rules.table_rule(reader, &table.name).is_ok_and(|first| first.rule == entry.rule)
            };
            let reader = readers.some.iter().find(decides)?;
            let actor = Actor { identity: reader.clone(), lends_rights: false };
            let refusal = Reach::new(self.policy, self.session, actor).written(table).err()?;
            Some((reader, table.name.clone(), refusal.denial?, refusal.error))
        };
        let cost = BINDING * (protection.masks.len() + usize::from(protection.filter.is_some()));
        let found = sorts.iter().take_while(|_| budget.spend(cost)).find_map(refusal);
        let Some((reader, table, Denial { object, columns, .. }, error)) = found else { return };
        let whose = if readers.are_real { format!("'{}'", reader.user) } else { "some users".to_owned() };
        let about = |cause| {
            About::new(Level::Error, "PROTECTION_FAILS", format!("Every query of {whose} on {table} fails: {cause}"))
        };
        let about = if error.code() == Code::PermissionDenied {
            let object = columns.iter().take(1).fold(object, |object, column| format!("{object}.{column}"));
            let hint = "its filter_environment or mask_environment can name a user who may";
            about(format!("a filter or mask may not read {object}")).hint(hint)
        } else {
            about(error.message().to_owned())
        };
        self.report(entry, None, about);
    }

    fn readers(&self, entry: &TableRule) -> Readers {
        let listed = entry.user.as_ref().and_then(|user| user.literals());
        let users: Vec<String> = match (listed, &entry.group, &self.known.groups) {
            (Some(users), ..) => users.iter().take(MOST_READERS + 1).map(ToString::to_string).collect(),
            (None, Some(group), Some(groups)) => {
                let members =
                    groups.matching(Some(group), &self.known.budget).into_iter().flat_map(|(_, users)| *users);
                members.take(MOST_READERS + 1).cloned().collect()
            }
            (None, ..) => samples(entry.user.as_ref()).into_iter().take(MOST_READERS).map(|it| it.example).collect(),
        };
        let are_real = listed.is_some() || (entry.group.is_some() && self.known.groups.is_some());
        let are_all = are_real && (1..=MOST_READERS).contains(&users.len());
        Readers { some: users.iter().map(|user| self.policy.identity(user)).collect(), are_real, are_all }
    }
}

/// Users that a rule is for.
struct Readers {
    some: Vec<Arc<Identity>>,
    /// False if they only stand for those whom a pattern matches.
    are_real: bool,
    are_all: bool,
}

impl Readers {
    fn open_to_some(&self, rules: &AccessRules, catalog: &str) -> bool {
        !self.are_all || self.some.iter().any(|reader| rules.check_catalog(reader, catalog).is_ok())
    }
}

/// A cluster may have no `tpch`, so the built-in catalogs count only for a rule that names them.
fn meant<'m, 'a>(entry: &TableRule, matches: &'m Matches<'a>) -> impl Iterator<Item = &'m [&'a str; 3]> {
    let is_named = entry.object[0].as_ref().is_some_and(|catalog| catalog.heads().are_whole);
    let builtin = Metadata::builtin();
    matches.tables.iter().filter(move |[catalog, ..]| is_named || !builtin.has_catalog(catalog))
}
