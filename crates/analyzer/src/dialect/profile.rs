//! How each engine's names and rules differ.

use plansight_base::{Dialect, Name};

pub(crate) struct Profile {
    pub(crate) dialect: Dialect,
    /// Whether types, and what the engine supports, are left to the engine to check.
    pub(crate) is_loose: bool,
    /// The schema of a session that has none.
    pub(crate) default_schema: &'static str,
    /// The engine's name for the catalog that a session starts in, if it has one.
    pub(crate) own_catalog: &'static str,
    /// The same for the schema.
    pub(crate) own_schema: &'static str,
    /// What comes before the place of an output without a name. `None` names it by its text.
    pub(crate) output_prefix: Option<&'static str>,
    /// Whether that place counts each `*` before it as one.
    pub(crate) numbers_items: bool,
    /// Whether the output `f(x).a` is called `a`.
    pub(crate) names_outputs_after_fields: bool,
    /// What comes before the place of a column of VALUES, and the number of the first.
    pub(crate) values_prefix: (&'static str, usize),
    /// Whether the type of a literal has the size that is written: the length of a string, the digits of a timestamp.
    pub(crate) has_sized_literals: bool,
    /// Where the aliases of a select list can be read, besides QUALIFY and ORDER BY.
    pub(crate) aliases_in: &'static [Clause],
    /// Whether an integer in GROUP BY means an output.
    pub(crate) groups_by_position: bool,
    /// What every table has without declaring it, and no table would declare.
    pub(crate) virtual_columns: &'static [&'static str],
    /// Functions without parentheses, which a column of the same name hides.
    pub(crate) bare_functions: &'static [&'static str],
    /// Whether a temporary view belongs to no schema.
    pub(crate) has_bare_temporaries: bool,
    /// Whether a table keeps its partition columns last, wherever they were declared.
    pub(crate) moves_partition_columns: bool,
    /// Whether RENAME TO completes the new name from the session, and not from the old one.
    pub(crate) renames_into_session: bool,
    /// Whether dropping a table that does not exist is no error.
    pub(crate) drops_missing_tables: bool,
    /// Whether the bare names before `AS query` put its columns in order, and do not rename them.
    pub(crate) orders_by_column_list: bool,
    /// Whether `struct(a)` names its field after the column.
    pub(crate) names_fields: bool,
    /// Whether the alias of PIVOT's only aggregate is part of each column's name.
    pub(crate) suffixes_pivots: bool,
    /// Whether a string keeps its quotes in the name of a column of PIVOT.
    pub(crate) quotes_pivot_values: bool,
    /// Whether a view's list of columns leaves out the partition columns at its end.
    pub(crate) lists_no_view_partitions: bool,
    /// Whether a column that is selected twice can still be read by its name.
    pub(crate) merges_equal_outputs: bool,
    /// Whether `t.*` starts with the columns of USING.
    pub(crate) leads_with_join_keys: bool,
    /// Whether a lasting view can read what is temporary.
    pub(crate) views_read_temporaries: bool,
    /// Whether UNNEST calls its columns `key` and `value`, or after the alias.
    pub(crate) names_unnested: bool,
    /// Whether the second output called `a` becomes `a0`.
    pub(crate) numbers_repeated_names: bool,
    /// Whether a named query can read one that follows it in the same WITH.
    pub(crate) reads_later_ctes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clause {
    Select,
    GroupBy,
    Having,
    Qualify,
}

const TRINO: Profile = Profile {
    dialect: Dialect::Trino,
    is_loose: false,
    default_schema: "",
    own_catalog: "",
    own_schema: "",
    output_prefix: Some("_col"),
    numbers_items: false,
    names_outputs_after_fields: false,
    values_prefix: ("_col", 0),
    has_sized_literals: true,
    aliases_in: &[],
    groups_by_position: true,
    virtual_columns: &[],
    bare_functions: &[],
    has_bare_temporaries: false,
    moves_partition_columns: false,
    renames_into_session: false,
    drops_missing_tables: false,
    orders_by_column_list: false,
    names_fields: false,
    suffixes_pivots: false,
    quotes_pivot_values: false,
    lists_no_view_partitions: false,
    merges_equal_outputs: false,
    leads_with_join_keys: false,
    views_read_temporaries: false,
    names_unnested: false,
    numbers_repeated_names: false,
    reads_later_ctes: false,
};

const PRESTO: Profile = Profile { dialect: Dialect::Presto, ..TRINO };

const HIVE: Profile = Profile {
    dialect: Dialect::Hive,
    is_loose: true,
    default_schema: "default",
    output_prefix: Some("_c"),
    numbers_items: true,
    names_outputs_after_fields: true,
    values_prefix: ("col", 1),
    has_sized_literals: false,
    aliases_in: &[Clause::Having, Clause::Qualify],
    virtual_columns: &[
        "input__file__name",
        "block__offset__inside__file",
        "row__offset__inside__block",
        "raw__data__size",
        "row__id",
        "row__is__deleted",
        "grouping__id",
    ],
    bare_functions: &["current_database", "default"],
    moves_partition_columns: true,
    renames_into_session: true,
    drops_missing_tables: true,
    lists_no_view_partitions: true,
    reads_later_ctes: true,
    ..TRINO
};

const SPARK: Profile = Profile {
    dialect: Dialect::Spark,
    own_catalog: "spark_catalog",
    output_prefix: None,
    aliases_in: &[Clause::Select, Clause::GroupBy, Clause::Having, Clause::Qualify],
    virtual_columns: &["_metadata", "grouping__id"],
    bare_functions: &["user", "session_user", "default"],
    has_bare_temporaries: true,
    renames_into_session: false,
    drops_missing_tables: false,
    names_fields: true,
    lists_no_view_partitions: false,
    merges_equal_outputs: true,
    leads_with_join_keys: true,
    reads_later_ctes: false,
    ..HIVE
};

const FLINK: Profile = Profile {
    dialect: Dialect::Flink,
    is_loose: true,
    own_catalog: "default_catalog",
    own_schema: "default_database",
    output_prefix: Some("EXPR$"),
    values_prefix: ("EXPR$", 0),
    aliases_in: &[Clause::Qualify],
    groups_by_position: false,
    orders_by_column_list: true,
    suffixes_pivots: true,
    quotes_pivot_values: true,
    views_read_temporaries: true,
    names_unnested: true,
    numbers_repeated_names: true,
    bare_functions: &["current_database", "pi", "user", "session_user", "system_user"],
    ..TRINO
};

impl Profile {
    pub(crate) const fn of(dialect: Dialect) -> &'static Self {
        match dialect {
            Dialect::Trino => &TRINO,
            Dialect::Presto => &PRESTO,
            Dialect::Hive => &HIVE,
            Dialect::Spark => &SPARK,
            Dialect::Flink => &FLINK,
        }
    }

    pub(crate) fn values_name(&self, at: usize) -> Name {
        let (prefix, first) = self.values_prefix;
        format!("{prefix}{}", first + at).into()
    }
}
