//! The gateway's verdict on a statement, under any policy.

use crate::inspect::warnings;
use crate::{Checked, Error, Session};

impl Session {
    /// As [`check`](Self::check), and refuses whatever [`rewrite`](Self::rewrite) and the gateway do.
    ///
    /// Under a [`Policy`](crate::Policy) that has a configuration, `check` does the same. With access rules alone,
    /// `check` gives the verdict of a Trino that enforces them, which allows more.
    ///
    /// ```
    /// use plansight::{Policy, Session};
    ///
    /// let rules = r#"{"tables": [{"privileges": ["SELECT", "DELETE"], "filter": "regionkey = 3"}]}"#;
    /// let mut session = Session::builder().user("ana").catalog("tpch").schema("tiny").build()?;
    /// session.set_policy(Policy::builder().rules("rules.json", rules).build()?);
    ///
    /// assert!(session.check("TRUNCATE TABLE nation").is_ok());
    /// assert!(session.check_as_gateway("TRUNCATE TABLE nation").is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn check_as_gateway(&self, sql: &str) -> Result<Checked, Error> {
        if self.policy.is_none() {
            return self.check(sql);
        }
        let compilation = self.compilation(sql);
        compilation.run(|parsed| {
            let verdict = compilation.apply_policy(parsed, true)?.verdict;
            Ok(Checked {
                kind: verdict.analysis.kind.name(),
                warnings: warnings(&verdict.warnings, compilation.source),
            })
        })
    }
}
