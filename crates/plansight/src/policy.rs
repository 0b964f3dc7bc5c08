//! A policy, and what it says when it denies.

use std::fmt;
use std::sync::Arc;

use plansight_base::{Code, Dialect};
use plansight_catalog::Metadata;
use plansight_policy::lint::{self, Finding, Texts};
use plansight_policy::{AccessRules, Config, Groups, NamedFile};
use serde::Serialize;

use crate::{BuildError, Error, Fault, Session};

/// Who may run what, and which rows and values they see. A clone is cheap, and one policy can serve many sessions.
///
/// ```
/// use plansight::{Policy, Session};
///
/// let rules = r#"{"tables": [{
///     "user": "ana", "table": "nation", "privileges": ["SELECT"],
///     "filter": "regionkey = 3", "columns": [{"name": "comment", "allow": false}]
/// }]}"#;
/// let mut session = Session::builder().user("ana").catalog("tpch").schema("tiny").build()?;
/// session.set_policy(Policy::builder().rules("rules.json", rules).build()?);
///
/// assert!(session.rewrite("SELECT name FROM nation")?.sql.contains("regionkey = 3"));
/// let denial = session.check("SELECT * FROM nation").unwrap_err().denial.unwrap();
/// assert_eq!((denial.columns, denial.rule), (vec!["comment".to_owned()], "tables[0]".to_owned()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Policy(pub(crate) Arc<plansight_policy::Policy>);

impl Policy {
    /// Starts from a policy that allows everything.
    pub fn builder<'a>() -> PolicyBuilder<'a> {
        PolicyBuilder::default()
    }
}

/// Leaves out the rules, which may be many.
impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Policy").finish_non_exhaustive()
    }
}

/// The texts of a [`Policy`]. In each method, `file` names the text in errors.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PolicyBuilder<'a> {
    config: Option<(String, &'a str)>,
    rules: Option<(String, &'a str)>,
    groups: Option<(String, &'a str)>,
    sessions: Vec<&'a Session>,
}

impl<'a> PolicyBuilder<'a> {
    /// Sets the guards and settings, in the format of `plansight.toml`.
    ///
    /// No file is opened. If the text names a rules or group file, pass that to [`rules`](Self::rules) or
    /// [`groups`](Self::groups), or else building fails.
    pub fn config(mut self, file: &str, text: &'a str) -> Self {
        self.config = Some((file.to_owned(), text));
        self
    }

    /// Sets the access rules, in the format of Trino's file-based system access control.
    pub fn rules(mut self, file: &str, text: &'a str) -> Self {
        self.rules = Some((file.to_owned(), text));
        self
    }

    /// Sets who is in which group, in the format of Trino's file group provider.
    pub fn groups(mut self, file: &str, text: &'a str) -> Self {
        self.groups = Some((file.to_owned(), text));
        self
    }

    /// Has [`build`](Self::build) compare the rules with the tables that a session knows. Repeatable.
    ///
    /// ```
    /// use plansight::{Policy, Session};
    ///
    /// let session = Session::builder().ddl("schema.sql", "CREATE TABLE c.s.people (email varchar)").build()?;
    /// let rules = r#"{"tables": [{"privileges": ["SELECT"], "columns": [{"name": "emial", "allow": false}]}]}"#;
    /// let error = Policy::builder().rules("rules.json", rules).metadata(&session).build().unwrap_err();
    /// assert_eq!(error.faults[0].error.name, "UNKNOWN_COLUMN");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn metadata(mut self, session: &'a Session) -> Self {
        self.sessions.push(session);
        self
    }

    /// Reads the texts. Whatever `plansight policy lint` calls an error is one here, so a broken policy never lets a
    /// statement through.
    pub fn build(self) -> Result<Policy, BuildError> {
        let policy = self.read(AccessRules::parse)?;
        let bare = Session::default();
        let sessions = if self.sessions.is_empty() { &[&bare][..] } else { &self.sessions };
        let faults = sessions.iter().map(|session| self.lint(&policy, session)).find(|faults| !faults.is_empty());
        faults.map_or(Ok(policy), |faults| Err(BuildError { faults }))
    }

    /// Takes the rules as Trino does, with every mistake that it overlooks. Only to foretell Trino's verdicts.
    #[doc(hidden)]
    pub fn build_as_trino(self) -> Result<Policy, BuildError> {
        self.read(AccessRules::parse_as_trino)
    }

    fn read(
        &self,
        parse_rules: fn(&str) -> Result<AccessRules, plansight_policy::Fault>,
    ) -> Result<Policy, BuildError> {
        let mut faults = Vec::new();
        let groups = Groups::parse(self.groups.as_ref().map_or("", |(_, text)| text));
        let parse_config = |text: &str| {
            let config = Config::parse(text)?;
            require_supplied(&config.rules, self.rules.is_some(), "rules")?;
            require_supplied(&config.groups, self.groups.is_some(), "groups")?;
            if groups.as_ref().is_ok_and(Groups::is_empty) {
                config.guards.require_no_groups().map_err(|mut fault| {
                    if self.groups.is_some() {
                        (fault.message, fault.hint) = (fault.message + " with a group in it", None);
                    }
                    fault
                })?;
            }
            Ok(config)
        };
        let config = read(&self.config, parse_config, &mut faults).unwrap_or_default();
        let rules = read(&self.rules, parse_rules, &mut faults);
        let groups = read(&self.groups, |_| groups, &mut faults);
        if !faults.is_empty() {
            return Err(BuildError { faults });
        }
        Ok(Policy(Arc::new(plansight_policy::Policy::new(rules, groups, config.settings).with_guards(config.guards))))
    }

    fn lint(&self, policy: &Policy, session: &Session) -> Vec<Fault> {
        let mut state = plansight_analyzer::Session { strict: true, ..session.state.clone() };
        // Filters and masks are a cluster's SQL, whatever the statements are.
        if state.dialect.runs_jobs() {
            state.dialect = Dialect::Trino;
        }
        let has_metadata = state.metadata.catalogs().any(|catalog| !Metadata::builtin().has_catalog(catalog));
        let [config, rules, groups] = [&self.config, &self.rules, &self.groups]
            .map(|file| file.as_ref().map(|(_, text)| text.trim_start_matches('\u{feff}')));
        let fault = |Finding { file, name, position, range, message, hint, .. }| {
            let source = match file {
                lint::File::Config => &self.config,
                lint::File::Rules => &self.rules,
                lint::File::Groups => &self.groups,
            };
            let (file, text) = source.clone().expect("a finding is in a text that was given");
            let marked = text.len() - text.trim_start_matches('\u{feff}').len();
            let (line, column) = (Some(position.line), Some(position.column));
            let range = Some(marked + range.start..marked + range.end);
            Fault { file, error: Error { line, column, range, hint, ..Error::new(name, message) } }
        };
        lint::errors(&policy.0, Texts { config, rules, groups }, &state, has_metadata).into_iter().map(fault).collect()
    }
}

fn require_supplied(named: &Option<NamedFile>, is_supplied: bool, method: &str) -> Result<(), plansight_policy::Fault> {
    let Some(NamedFile { path, position }) = named.as_ref().filter(|_| !is_supplied) else { return Ok(()) };
    Err(plansight_policy::Fault {
        position: *position,
        message: format!("The text of '{}' was not supplied", path.escape_debug()),
        hint: Some(format!("read that file and pass it to PolicyBuilder::{method}")),
    })
}

fn read<T>(
    file: &Option<(String, &str)>,
    parse: impl FnOnce(&str) -> Result<T, plansight_policy::Fault>,
    faults: &mut Vec<Fault>,
) -> Option<T> {
    let (file, text) = file.as_ref()?;
    parse(text).map_err(|fault| faults.push(Fault { file: file.clone(), error: placed(fault, text) })).ok()
}

fn placed(plansight_policy::Fault { position, message, hint }: plansight_policy::Fault, text: &str) -> Error {
    let marked = text.len() - text.trim_start_matches('\u{feff}').len();
    let line =
        marked + text[marked..].split_inclusive('\n').take(position.line as usize - 1).map(str::len).sum::<usize>();
    let at = line + text[line..].chars().take(position.column as usize - 1).map(char::len_utf8).sum::<usize>();
    let (line, column) = (Some(position.line), Some(position.column));
    Error { line, column, hint, range: Some(at..at), ..Error::new(Code::ConfigurationInvalid.name(), message) }
}

/// Who was denied what, and by which rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Denial {
    /// Whose rights fell short. Inside a definer view that is its owner.
    pub user: String,
    /// A table, schema, function or the like. Empty if the denial is about the whole statement.
    pub object: String,
    /// Only those at fault.
    pub columns: Vec<String>,
    /// Such as `tables[3]`, counted from 0, or a guard's name. A section's name alone says that no rule of it matched.
    pub rule: String,
    /// The line of its file on which the rule starts.
    pub rule_line: Option<u32>,
}

impl Denial {
    pub(crate) fn of(plansight_policy::Denial { user, object, columns, rule }: plansight_policy::Denial) -> Self {
        let columns = columns.into_iter().map(String::from).collect();
        Self { user, object, columns, rule: rule.name.to_string(), rule_line: rule.line }
    }
}
