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
    /// How long a mini-batch is gathered.
    pub mini_batch_millis: u64,
    pub chains_operators: bool,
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

        Self {
            mode: if is("execution.runtime-mode", "batch") { Mode::Batch } else { Mode::Streaming },
            parallelism: count("table.exec.resource.default-parallelism").or(count("parallelism.default")).unwrap_or(1),
            state_ttl: option("table.exec.state.ttl").filter(|ttl| !is_zero(ttl)).map(str::to_owned),
            mini_batch: is("table.exec.mini-batch.enabled", "true"),
            mini_batch_millis: option("table.exec.mini-batch.allow-latency").and_then(millis).unwrap_or(0),
            chains_operators: !is("pipeline.operator-chaining.enabled", "false")
                && !is("pipeline.operator-chaining", "false"),
            materializes_upserts: !is("table.exec.sink.upsert-materialize", "none"),
            requires_on_conflict: !is("table.exec.sink.require-on-conflict", "false"),
        }
    }
}

pub(crate) fn is_zero(duration: &str) -> bool {
    !duration.contains(|digit| matches!(digit, '1'..='9'))
}

/// A duration as an option has it: `500`, `5 s`, `1min`.
fn millis(duration: &str) -> Option<u64> {
    let unit = duration.trim_start_matches(|next: char| next.is_ascii_digit());
    let size = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => 1,
        "s" | "sec" | "secs" | "second" | "seconds" => 1_000,
        "m" | "min" | "minute" | "minutes" => 60_000,
        "h" | "hour" | "hours" => 3_600_000,
        "d" | "day" | "days" => 86_400_000,
        _ => return None,
    };
    duration[..duration.len() - unit.len()].parse::<u64>().ok()?.checked_mul(size)
}
