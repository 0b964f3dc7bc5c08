//! Plans for a user who may see neither the policy's text nor the statistics of hidden data.

use std::sync::Arc;

use plansight_analyzer::{Request, analyze};
use plansight_catalog::{Table, TableStatistics};
use plansight_policy::{Hidden, Secrecy};
use plansight_syntax::ast::ExplainType;

use crate::explain::trino_io;
use crate::{Error, Session, Stage};

impl Session {
    /// The same session with no policy, which knows of each protected table only its rough size.
    ///
    /// An estimate tells whether a condition meets a column's range, so repeated plans would give the range away.
    pub(crate) fn concealed(&self, secrecy: &Secrecy) -> Self {
        let mut session = Self { policy: None, ..self.clone() };
        for (name, hidden) in &secrecy.tables {
            let Some(table) = session.state.metadata.table(name) else { continue };
            let statistics = table.statistics.as_ref().map(|statistics| visible_statistics(statistics, hidden));
            session.state.metadata.put_table(Arc::new(Table { statistics, ..(*table).clone() }));
        }
        // A table that redirects has its target's statistics under its own name.
        if let Some(metadata) = session.state.metadata.following_redirects().filter(|_| !secrecy.tables.is_empty()) {
            session.state.metadata = metadata;
        }
        session
    }

    /// What an EXPLAIN answers in the place of the cluster's plan.
    pub(crate) fn concealed_plan(&self, sql: &str, secrecy: &Secrecy) -> Result<String, Error> {
        let session = self.concealed(secrecy);
        let as_trino = session.compilation(sql).run(|parsed| {
            let mut analysis = analyze(sql, parsed, &session.strict_state())?;
            match analysis.request {
                // Superset reads its estimate of cost from this.
                Some(Request::Explain { root: Some(root), kind: ExplainType::Io, .. }) => {
                    Ok(Some(trino_io::json(&mut analysis.plan, root, session.state.limits)?))
                }
                _ => Ok(None),
            }
        })?;
        if let Some(json) = as_trino {
            return Ok(json);
        }
        let explanation = session.explain(sql, Stage::Distributed)?;
        let note =
            "\nThis is the gateway's plan. It leaves out filters and masks, and rounds the size of protected tables.\n";
        Ok(if explanation.is_drawing() { explanation.plan + note } else { explanation.plan })
    }
}

fn visible_statistics(statistics: &TableStatistics, hidden: &Hidden) -> TableStatistics {
    if hidden.rows {
        let magnitude = |rows: f64| 10f64.powf(rows.max(1.0).log10().round());
        return TableStatistics { rows: statistics.rows.map(magnitude), ..TableStatistics::default() };
    }
    let mut visible = statistics.clone();
    visible.columns.retain(|column, _| !hidden.masked.contains(column));
    visible
}
