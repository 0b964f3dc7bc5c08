//! Local rewrites of relational operators. Each gives exactly the columns of the node that it replaces.

mod distinct;
mod empty;
mod filters;
mod limits;
mod semi_joins;
mod sorts;
mod unions;

use crate::driver::Rule;

macro_rules! rules {
    ($($module:ident::$name:ident),* $(,)?) => {
        &[$(Rule { name: stringify!($name), apply: $module::$name }),*]
    };
}

pub(crate) const RULES: &[Rule] = rules![
    empty::prune_empty,
    filters::merge_filters,
    unions::flatten_unions,
    sorts::remove_sort,
    sorts::remove_repeated_sort_keys,
    limits::merge_limits,
    limits::remove_limit,
    limits::push_limit_through_projection,
    limits::copy_limit_down,
    distinct::remove_distinct,
    distinct::remove_distinct_in_call,
    distinct::remove_inner_distinct,
    distinct::remove_join_under_distinct,
    semi_joins::sink_semi_join,
    semi_joins::sink_scalar_test,
];
