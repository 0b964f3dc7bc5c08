//! The statements of `tests/flink`, mutated and put together at random, give an error or a consistent plan.

use plansight::{Dialect, Explanation, Session, Stage};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::mutations::{parts, tokens};

/// What is done with the mutated query `$1`, and another `$2`.
const FRAMES: [&str; 8] = [
    "$1",
    "$1",
    "$1",
    "SELECT DISTINCT * FROM ($1)",
    "SELECT * FROM ($1) LIMIT 3",
    "SELECT * FROM ($1) AS a LEFT JOIN ($2) AS b ON TRUE",
    "SELECT COUNT(*) FROM ($1) UNION ALL SELECT 1 FROM ($2)",
    "INSERT INTO console SELECT 'n', COUNT(*) FROM ($1) WHERE EXISTS ($2)",
];

fn statements(script: &str) -> Vec<Vec<String>> {
    let lines: Vec<_> = script.lines().filter(|line| !line.starts_with("--")).collect();
    let all = lines.join("\n").split(';').map(tokens).collect::<Vec<_>>();
    all.into_iter().filter(|tokens| !parts(tokens).is_empty()).collect()
}

fn check_modes(explanation: &Explanation, is_batch: bool) -> Result<(), String> {
    let mode = |at: usize| explanation.operators[at].changelog.clone().unwrap();
    for (at, operator) in explanation.operators.iter().enumerate() {
        let (own, inputs) = (mode(at), Vec::from_iter(operator.inputs.iter().map(|&input| mode(input))));
        let all_append = inputs.iter().all(|input| input == &["I"]);
        let holds = match operator.name.as_str() {
            "Sink" => own.is_empty(),
            _ if is_batch => own == ["I"],
            _ if own.contains(&"UB") && !own.contains(&"UA") => false,
            "Calc" | "Exchange" | "Expand" | "Correlate" | "WatermarkAssigner" => own == inputs[0],
            "Union" => inputs.iter().flatten().all(|kind| own.contains(kind)) && all_append == (own == ["I"]),
            "DropUpdateBefore" => inputs[0].contains(&"UB") && !own.contains(&"UB"),
            // It takes a row out of its accumulators before it puts the new one in.
            "GroupAggregate" => inputs[0].contains(&"UB") == inputs[0].contains(&"UA"),
            "IntervalJoin" | "WindowJoin" | "WindowRank" | "Match" => all_append && own == ["I"],
            _ => !own.is_empty(),
        };
        if !holds {
            return Err(format!("{} gives {own:?} from {inputs:?}", operator.name));
        }
    }
    Ok(())
}

fn mutate(schema: &str, script: &str, mode: &str, cases: u32) {
    let all = statements(script);
    let mut session = Session::builder().dialect(Dialect::Flink).ddl("schema.sql", schema).build().unwrap();
    session.set_variable("execution.runtime-mode", mode);
    let planned = std::cell::Cell::new(0);
    let config = ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() };
    let outcome = TestRunner::new(config).run(&any::<[Index; 5]>(), |[host, donor, hole, graft, frame]| {
        let (mut tokens, donor) = (host.get(&all).clone(), donor.get(&all));
        // A graft from the statement itself is more often valid.
        let source = if frame.index(3) == 0 { donor } else { host.get(&all) };
        tokens.splice(hole.get(&parts(&tokens)).clone(), source[graft.get(&parts(source)).clone()].iter().cloned());
        let sql = frame.get(&FRAMES).replace("$1", &tokens.join(" ")).replace("$2", &donor.join(" "));
        match session.explain(&sql, if frame.index(16) % 2 == 0 { Stage::Optimized } else { Stage::Job }) {
            Ok(explanation) => {
                planned.set(planned.get() + 1);
                prop_assert_eq!(check_modes(&explanation, mode == "batch"), Ok(()), "{}", sql);
            }
            Err(error) => {
                prop_assert!(error.name != "GENERIC_INTERNAL_ERROR", "{sql}: {error}");
                prop_assert!(error.line.is_some(), "{sql}: {error} has no position");
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(planned.get() > cases / 10, "only {} statements were planned", planned.get());
}

#[test]
fn mutated_streaming_statements_are_answered() {
    let script = [include_str!("../../../tests/flink/streaming.sql"), include_str!("../../../tests/flink/edges.sql")];
    mutate(include_str!("../../../tests/flink/streaming-schema.sql"), &script.concat(), "streaming", 3000);
}

#[test]
fn mutated_batch_statements_are_answered() {
    mutate(
        include_str!("../../../tests/flink/batch-schema.sql"),
        include_str!("../../../tests/flink/batch.sql"),
        "batch",
        1000,
    );
}
