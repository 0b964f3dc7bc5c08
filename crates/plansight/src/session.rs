//! The session, and the questions that it answers.

use std::fmt;
use std::sync::Arc;

use plansight_base::{Name, fold_case};
use plansight_syntax::ParseOptions;

use crate::compile::Compilation;
use crate::source::Source;
use crate::variables::Expansion;
use crate::{
    Checked, Dialect, Error, ExplainOptions, Explanation, Formatted, Inspection, Policy, Rewritten, Script,
    SessionBuilder, Statement,
};

/// What a statement is compiled against: metadata, a user, and a default catalog and schema.
///
/// Asking about a statement never changes the session. A clone is cheap whatever the size of the metadata, and one
/// session can serve many threads. The default knows the `tpch`, `tpcds` and `system` catalogs.
#[derive(Clone)]
pub struct Session {
    pub(crate) state: plansight_analyzer::Session,
    pub(crate) policy: Option<Policy>,
    pub(crate) source: Option<Arc<str>>,
}

impl Default for Session {
    fn default() -> Self {
        Self { state: plansight_analyzer::Session { strict: false, ..Default::default() }, policy: None, source: None }
    }
}

impl Session {
    /// Starts from the default session.
    pub fn builder<'a>() -> SessionBuilder<'a> {
        SessionBuilder::default()
    }

    /// Sets the catalog of names that leave it out. An empty name unsets it.
    pub fn set_catalog(&mut self, catalog: &str) {
        self.state.catalog = folded(catalog);
        self.state.first_catalog.clone_from(&self.state.catalog);
    }

    /// Sets the schema of names that leave it out. An empty name unsets it.
    pub fn set_schema(&mut self, schema: &str) {
        self.state.schema = folded(schema);
    }

    /// Sets whose SQL the statements are written in.
    pub fn set_dialect(&mut self, dialect: Dialect) {
        self.state.dialect = dialect.inner();
    }

    /// Whose SQL the statements are written in.
    pub fn dialect(&self) -> Dialect {
        Dialect::of(self.state.dialect)
    }

    /// Gives `${name}` and `${hivevar:name}` a value, in Hive, Spark and Flink.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.state.set_variable(name, Some(value.into()));
    }

    /// Makes `alias` another name for a catalog, as where Flink knows a metastore by another name than Trino does.
    pub fn set_catalog_alias(&mut self, alias: &str, catalog: &str) {
        self.state.catalog_aliases.insert_mut(fold_case(alias), fold_case(catalog));
    }

    /// Sets the user who runs the statements.
    pub fn set_user(&mut self, user: &str) {
        self.state.user = Some(user.to_owned());
    }

    /// Sets the client's name for itself, as in Trino's `X-Trino-Source` header. Guards can be scoped by it.
    pub fn set_source(&mut self, source: &str) {
        self.source = Some(source.into());
    }

    /// Puts [`check`](Self::check), [`explain`](Self::explain) and [`rewrite`](Self::rewrite) under a policy.
    pub fn set_policy(&mut self, policy: Policy) {
        self.policy = Some(policy);
    }

    /// Finds what one statement reads, writes and returns.
    ///
    /// Unless the session is [strict](SessionBuilder::strict), a table in a catalog without metadata is no error.
    ///
    /// ```
    /// let query = plansight::Session::default().inspect("SELECT kind FROM lake.web.events LIMIT 5")?;
    /// assert_eq!(query.reads[0].columns, ["kind"]);
    /// assert_eq!((query.complete, query.limit), (false, Some(5)));
    /// # Ok::<(), plansight::Error>(())
    /// ```
    pub fn inspect(&self, sql: &str) -> Result<Inspection, Error> {
        self.with_variables(sql, |compilation| compilation.inspect())
    }

    /// Decides whether Trino's analyzer would accept one statement, and whether the [`Policy`] lets the user run it.
    ///
    /// Every table must be known.
    pub fn check(&self, sql: &str) -> Result<Checked, Error> {
        self.with_variables(sql, |compilation| compilation.check())
    }

    /// Draws one statement as it stands after a [`Stage`](crate::Stage). Past the syntax tree, every table must be known.
    ///
    /// ```
    /// use plansight::{Session, Stage};
    ///
    /// let explanation = Session::default().explain("SELECT name FROM tpch.tiny.nation", Stage::Optimized)?;
    /// assert!(explanation.plan.contains("Scan tpch.tiny.nation"));
    /// # Ok::<(), plansight::Error>(())
    /// ```
    pub fn explain(&self, sql: &str, options: impl Into<ExplainOptions>) -> Result<Explanation, Error> {
        self.with_variables(sql, |compilation| compilation.explain(&options.into()))
    }

    /// Writes a query, INSERT or CREATE TABLE AS anew from its optimized plan. Every table must be known.
    ///
    /// ```
    /// use plansight::{OptimizerOptions, Session};
    ///
    /// let sql = "SELECT name FROM (SELECT * FROM tpch.tiny.nation) WHERE regionkey = 1";
    /// let rewritten = Session::default().optimized_sql(sql, &OptimizerOptions::default())?;
    /// assert_eq!(rewritten.sql, "SELECT n.name\nFROM tpch.tiny.nation AS n\nWHERE n.regionkey = 1");
    /// # Ok::<(), plansight::Error>(())
    /// ```
    pub fn optimized_sql(&self, sql: &str, options: &crate::OptimizerOptions) -> Result<crate::Rewritten, Error> {
        self.compilation(sql).optimized_sql(options)
    }

    /// The text to send to a cluster that enforces nothing: the user's own, with the [`Policy`]'s filters and masks.
    ///
    /// It refuses what [`check`](Self::check) does, and what cannot be rewritten safely.
    pub fn rewrite(&self, sql: &str) -> Result<Rewritten, Error> {
        self.compilation(sql).rewrite()
    }

    /// Lays out every statement of a script, keeping its comments. One that does not parse stays as written, and so
    /// does all of a script for Hive, Spark or Flink.
    ///
    /// ```
    /// let formatted = plansight::Session::default().format("select 1+2 /* three */");
    /// assert!(formatted.text.starts_with("SELECT 1 + 2") && formatted.text.contains("/* three */"));
    /// assert!(formatted.errors.is_empty());
    /// ```
    pub fn format(&self, script: &str) -> Formatted {
        Formatted::of(script, &self.parse_options())
    }

    /// Splits a script into statements. Each sees the effects of the valid ones before it, and this session none.
    ///
    /// ```
    /// let script = "USE tpch.tiny;\nSELECT nope FROM nation;\nSELECT name FROM nation;";
    /// let errors: Vec<_> = plansight::Session::default()
    ///     .script(script)
    ///     .filter_map(|statement| statement.check().err())
    ///     .collect();
    /// assert_eq!(errors.len(), 1);
    /// assert_eq!((errors[0].line, errors[0].column), (Some(2), Some(8)));
    /// ```
    pub fn script(&self, text: impl Into<String>) -> Script {
        Script::new(text.into(), self.clone())
    }

    /// Takes the whole text as one statement, for code that also handles the statements of scripts.
    pub fn statement(&self, sql: impl Into<String>) -> Statement {
        Statement::new(sql.into(), self.clone())
    }

    pub(crate) fn parse_options(&self) -> ParseOptions {
        self.state.parse_options()
    }

    fn with_variables<T>(&self, sql: &str, ask: impl FnOnce(Compilation<'_>) -> T) -> T {
        let source = Source::whole(sql);
        let expansion = Expansion::of(source.sql, &self.state);
        ask(Compilation { source: source.expanded(expansion.as_ref()), session: self })
    }

    pub(crate) fn compilation<'a>(&'a self, sql: &'a str) -> Compilation<'a> {
        Compilation { source: Source::whole(sql), session: self }
    }
}

/// Leaves out the metadata, which may be huge.
impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("catalog", &self.state.catalog)
            .field("schema", &self.state.schema)
            .field("user", &self.state.user)
            .field("strict", &self.state.strict)
            .finish_non_exhaustive()
    }
}

fn folded(name: &str) -> Option<Name> {
    (!name.is_empty()).then(|| fold_case(name))
}
