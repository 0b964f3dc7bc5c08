//! A policy, and what it says when it denies.

use std::fmt;
use std::sync::Arc;

use plansight_base::Code;
use plansight_policy::{AccessRules, Config, Groups, NamedFile};
use serde::Serialize;

use crate::{BuildError, Error, Fault};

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

    /// Reads the texts. Any fault in them is an error, so a broken policy never lets a statement through.
    pub fn build(self) -> Result<Policy, BuildError> {
        let mut faults = Vec::new();
        let parse_config = |text: &str| {
            let config = Config::parse(text)?;
            require_supplied(&config.rules, self.rules.is_some(), "rules")?;
            require_supplied(&config.groups, self.groups.is_some(), "groups")?;
            if self.groups.is_none() {
                config.guards.require_no_groups()?;
            }
            Ok(config)
        };
        let config = read(self.config, parse_config, &mut faults).unwrap_or_default();
        let rules = read(self.rules, AccessRules::parse, &mut faults);
        let groups = read(self.groups, Groups::parse, &mut faults);
        if !faults.is_empty() {
            return Err(BuildError { faults });
        }
        Ok(Policy(Arc::new(plansight_policy::Policy::new(rules, groups, config.settings).with_guards(config.guards))))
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
    file: Option<(String, &str)>,
    parse: impl FnOnce(&str) -> Result<T, plansight_policy::Fault>,
    faults: &mut Vec<Fault>,
) -> Option<T> {
    let (file, text) = file?;
    parse(text).map_err(|fault| faults.push(Fault { file, error: placed(fault, text) })).ok()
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
