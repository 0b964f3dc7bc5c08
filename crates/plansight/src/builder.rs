//! Puts a session together.

use plansight_base::{Code, Span};
use plansight_catalog::{Snapshot, SnapshotError};

use crate::source::Source;
use crate::{BuildError, Dialect, Error, Fault, Session, ddl};

/// The settings of a [`Session`], in any order. It borrows the metadata's text until [`build`](Self::build).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SessionBuilder<'a> {
    session: Session,
    snapshots: Vec<(String, &'a str)>,
    ddl: Vec<ddl::File<'a>>,
}

impl<'a> SessionBuilder<'a> {
    /// The catalog of names that leave it out, in statements and in DDL.
    pub fn catalog(mut self, catalog: &str) -> Self {
        self.session.set_catalog(catalog);
        self
    }

    /// The schema of names that leave it out, in statements and in DDL.
    pub fn schema(mut self, schema: &str) -> Self {
        self.session.set_schema(schema);
        self
    }

    /// Whose SQL the statements and the DDL are written in.
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.session.set_dialect(dialect);
        self
    }

    /// As [`Session::set_variable`], for the DDL too.
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.session.set_variable(name, value);
        self
    }

    /// The user who runs the statements.
    pub fn user(mut self, user: &str) -> Self {
        self.session.set_user(user);
        self
    }

    /// Whether [`Session::inspect`] refuses a table in a catalog without metadata. By default it goes on.
    pub fn strict(mut self, strict: bool) -> Self {
        self.session.state.strict = strict;
        self
    }

    /// The owner of definer views, where the metadata names none.
    pub fn view_owner(mut self, user: &str) -> Self {
        self.session.state.view_owner = Some(user.into());
        self
    }

    /// The Trino release whose grammar to follow.
    ///
    /// By default a snapshot says. Without one, the syntax of every release from 434 to 482 is accepted.
    pub fn trino_release(mut self, release: u32) -> Self {
        self.session.state.release = Some(release);
        self
    }

    /// Adds the tables, views and functions that a script of DDL defines. `file` names the text in errors.
    ///
    /// A statement may use what a later one defines, in this text or in another. Statements that define nothing are
    /// passed over. A `USE` lasts to the end of its own text.
    pub fn ddl(mut self, file: &str, text: &'a str) -> Self {
        self.ddl.push(ddl::File { name: file.to_owned(), text, dialect: None });
        self
    }

    /// As [`ddl`](Self::ddl), for a text in another dialect than the session's.
    ///
    /// ```
    /// use plansight::{Dialect, Session};
    ///
    /// let ddl = "CREATE TABLE web.hits (url STRING) PARTITIONED BY (day DATE) STORED AS ORC";
    /// let session = Session::builder().catalog("hive").ddl_in(Dialect::Hive, "hits.hql", ddl).build()?;
    /// assert_eq!(session.inspect("SELECT max(day) FROM web.hits")?.output[0].data_type, "date");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn ddl_in(mut self, dialect: Dialect, file: &str, text: &'a str) -> Self {
        self.ddl.push(ddl::File { name: file.to_owned(), text, dialect: Some(dialect.inner()) });
        self
    }

    /// Adds a snapshot of a cluster's metadata. `file` names the text in errors.
    ///
    /// Where two snapshots have a table, the later wins. DDL applies after all of them.
    pub fn snapshot(mut self, file: &str, text: &'a str) -> Self {
        self.snapshots.push((file.to_owned(), text));
        self
    }

    /// Loads the metadata.
    ///
    /// ```
    /// let ddl = "CREATE VIEW c.s.v AS SELECT b FROM c.s.t;\nCREATE TABLE c.s.t (a bigint);";
    /// let error = plansight::Session::builder().ddl("schema.sql", ddl).build().unwrap_err();
    /// assert_eq!(error.to_string(), "schema.sql: COLUMN_NOT_FOUND 1:29: Column 'b' cannot be resolved");
    /// ```
    pub fn build(self) -> Result<Session, BuildError> {
        let Self { mut session, snapshots, ddl } = self;
        let mut faults = Vec::new();
        for (file, text) in snapshots {
            match Snapshot::parse(text) {
                Ok(snapshot) => session.state.metadata.merge(snapshot.into()),
                Err(error) => faults.push(Fault { file, error: snapshot_error(error, text) }),
            }
        }
        // DDL may rest on a snapshot, and its errors would then bury the cause.
        if faults.is_empty() {
            faults = ddl::load(&ddl, &mut session.state);
        }
        if faults.is_empty() { Ok(session) } else { Err(BuildError { faults }) }
    }
}

fn snapshot_error(error: SnapshotError, text: &str) -> Error {
    let source = Source::whole(text);
    let line_start: usize = source.sql.split_inclusive('\n').take(error.line - 1).map(str::len).sum();
    let offset = u32::try_from(line_start + error.column - 1).unwrap_or(u32::MAX);
    source.error(&plansight_base::Error::new(Code::ConfigurationInvalid, Span::new(offset, offset), error.message))
}
