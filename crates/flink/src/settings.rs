//! The options of a Flink session that change its plans.

use plansight_analyzer::Session;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Streaming,
    Batch,
}

/// What `SET` has given the options, or their defaults.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobSettings {
    pub mode: Mode,
    pub parallelism: u32,
    /// How long idle state is kept, as it was written. `None` keeps it for ever.
    pub state_ttl: Option<String>,
    pub mini_batch: bool,
    /// Whether a sink puts the changes of each primary key in order, where the query does not.
    pub materializes_upserts: bool,
    /// Whether the statement must then say which row wins.
    pub requires_on_conflict: bool,
}

impl JobSettings {
    pub fn of(session: &Session) -> Self {
        let option = |name: &str| session.variable(name).map(str::trim);
        let is = |name: &str, value: &str| option(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
        let count = |name: &str| option(name)?.parse().ok().filter(|&count| count > 0);
        let is_zero = |duration: &&str| !duration.contains(|digit| matches!(digit, '1'..='9'));
        Self {
            mode: if is("execution.runtime-mode", "batch") { Mode::Batch } else { Mode::Streaming },
            parallelism: count("table.exec.resource.default-parallelism").or(count("parallelism.default")).unwrap_or(1),
            state_ttl: option("table.exec.state.ttl").filter(|ttl| !is_zero(ttl)).map(str::to_owned),
            mini_batch: is("table.exec.mini-batch.enabled", "true"),
            materializes_upserts: !is("table.exec.sink.upsert-materialize", "none"),
            requires_on_conflict: !is("table.exec.sink.require-on-conflict", "false"),
        }
    }
}
