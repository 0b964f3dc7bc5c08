//! Gathers the inputs of a graph.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::num::NonZeroUsize;

use plansight_base::Name;
use plansight_catalog::{TableName, View};

use super::fingerprint::fingerprint;
use super::world::World;
use super::{Graph, Unresolved, exposures, merge, schedule};
use crate::Session;

/// The inputs of a [`Graph`], in any order. Made by [`Session::lineage`].
///
/// Each input comes with the session that it runs in, of which the dialect, catalog, schema, variables and catalog
/// aliases count. The metadata and the policy are those of the session that made the builder.
#[must_use]
pub struct Builder {
    session: Session,
    pub(super) tasks: Vec<Task>,
    /// The task of each statement of the logs, by its fingerprint.
    logged: HashMap<String, usize>,
    /// Columns that tables are said to have, perhaps among others.
    pub(super) documented: HashMap<TableName, Vec<Name>>,
    pub(super) unresolved: Vec<Unresolved>,
    threads: Option<NonZeroUsize>,
}

/// A job that has not run yet.
pub(super) struct Task {
    pub(super) name: String,
    pub(super) file: String,
    pub(super) text: String,
    pub(super) session: Session,
    pub(super) form: Form,
}

pub(super) enum Form {
    Script,
    Logged { line: u64, runs: u64 },
    Model(Box<Model>),
}

/// A table or view that is defined by a query, if the task has a text.
#[derive(Default)]
pub(super) struct Model {
    pub(super) table: TableName,
    pub(super) view: Option<View>,
    /// The names that a view has stored for the query's columns.
    pub(super) names: Vec<Name>,
    /// Columns beyond the query's, each with those of the query that it is computed from.
    pub(super) added: Vec<(Name, Vec<Name>)>,
    /// The tables that it is said to read, for when the query cannot be followed.
    pub(super) parents: Vec<TableName>,
    /// Whether its rows come from the task's file.
    pub(super) is_seed: bool,
}

impl Task {
    /// The line that stands for all of its text, if the text has none of its own.
    pub(super) fn fixed_line(&self) -> Option<u64> {
        if let Form::Logged { line, .. } = self.form { Some(line) } else { None }
    }
}

impl Session {
    /// Starts a graph of lineage across many statements, over this session's metadata and under its policy.
    pub fn lineage(&self) -> Builder {
        let (tasks, logged, documented, unresolved) = Default::default();
        Builder { session: self.clone(), tasks, logged, documented, unresolved, threads: None }
    }
}

impl Builder {
    /// Adds a script. `file` names it in the graph.
    pub fn script(&mut self, file: &str, text: impl Into<String>, session: &Session) {
        let (name, file) = (file.to_owned(), file.to_owned());
        self.tasks.push(Task { name, file, text: text.into(), session: session.clone(), form: Form::Script });
    }

    /// Adds a statement that has run, from a line of a log.
    ///
    /// One that differs from an earlier one only in its constants is counted, and takes no memory.
    pub fn logged(&mut self, file: &str, line: u64, sql: &str, session: &Session) {
        let task = |runs| Task {
            name: format!("{file}:{line}"),
            file: file.to_owned(),
            text: sql.to_owned(),
            session: session.clone(),
            form: Form::Logged { line, runs },
        };
        let at = *self.logged.entry(fingerprint(sql, &session.state)).or_insert(self.tasks.len());
        let Some(Task { form: Form::Logged { line: first, runs }, file: first_file, .. }) = self.tasks.get_mut(at)
        else {
            return self.tasks.push(task(1));
        };
        *runs += 1;
        if (file, line) < (first_file.as_str(), *first) {
            self.tasks[at] = task(*runs);
        }
    }

    /// Lists an input that could not be read among the graph's [unresolved](Graph::unresolved).
    pub fn unreadable(&mut self, file: &str, line: Option<u64>, message: impl Into<String>) {
        let (file, message) = (file.to_owned(), message.into());
        self.unresolved.push(Unresolved { file, line, name: "UNREADABLE_INPUT", message, is_error: true });
    }

    /// Sets how many threads build the graph. By default there is one for each core.
    pub fn threads(&mut self, threads: NonZeroUsize) {
        self.threads = Some(threads);
    }

    /// Analyzes the inputs, each after those that define what it uses. A fault in one is listed, and stops no other.
    pub fn build(self) -> Graph {
        let Self { session, mut tasks, logged, documented, unresolved, threads } = self;
        drop(logged);
        let mut world = World::of(&session, &mut tasks);
        tasks.sort_by(|a, b| (&a.file, a.fixed_line(), &a.name).cmp(&(&b.file, b.fixed_line(), &b.name)));
        let threads = threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let outcomes = schedule::run_all(&tasks, &mut world, threads);

        let aliases = tasks.iter().flat_map(|task| task.session.state.catalog_aliases.iter());
        let catalog_aliases: BTreeMap<_, _> = aliases.map(|(alias, name)| (alias.clone(), name.clone())).collect();
        let (mut graph, relations) = merge::merge(tasks, outcomes, &world, &documented, unresolved);
        graph.catalog_aliases = catalog_aliases;
        if let Some(policy) = &session.policy {
            (graph.exposures, graph.protected_columns) = exposures::find(&graph, &relations, &policy.0, &session);
        }
        graph
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("jobs", &self.tasks.len()).finish_non_exhaustive()
    }
}
