//! Refuses to read a column that a rule seems to have meant, and misspelled.
//!
//! Loading finds such a rule only with metadata at hand, which a gateway that asks its cluster does not have.

use plansight_analyzer::TableReference;
use plansight_base::{Code, Error, Name, nearest_name};

use super::Reach;
use crate::{Protection, Refusal, Result, Rule};

impl Reach<'_> {
    pub(crate) fn refuse_misspelled(&self, reference: &TableReference, protection: &Protection) -> Result<()> {
        let table = &reference.table;
        let named = || protection.masks.iter().map(|(column, _)| column).chain(&protection.denied);
        let missing: Vec<_> = named().filter(|name| table.column(name).is_none()).collect();
        if missing.is_empty() || !self.is_for_one_table(&protection.rule) {
            return Ok(());
        }
        let open: Vec<_> = reference.columns.iter().filter(|read| named().all(|name| name != *read)).collect();
        let meant =
            |&written: &&Name| Some((written.clone(), nearest_name(written, open.iter().map(|it| it.as_str()))?));
        let Some((written, meant)) = missing.iter().find_map(meant) else { return Ok(()) };
        let message = format!(
            "Access Denied: Cannot select from column {meant} of {}, since rule {} protects {written}, which the table lacks",
            table.name, protection.rule.name
        );
        let hint = "an administrator must correct the name in the rule, or remove it".to_owned();
        let error = Error::unplaced(Code::PermissionDenied, message).with_hint(hint);
        Err(Refusal::by_rule(error, protection, &table.name, &self.user))
    }

    /// A rule for many tables can name columns that some of them lack.
    fn is_for_one_table(&self, rule: &Rule) -> bool {
        let entry = self.policy.rules.iter().flat_map(|rules| &rules.tables.entries).find(|entry| entry.rule == *rule);
        entry.and_then(|entry| entry.object[2].as_ref()?.literals()).is_some_and(|names| names.len() == 1)
    }
}
