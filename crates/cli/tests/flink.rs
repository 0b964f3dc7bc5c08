//! Compares `explain --dialect flink` with the real Flink's answers in `tests/flink/`, which needs no JVM.
//!
//! The verdict, the root's changelog, the ship strategies, and each operator with its changelog mode must be Flink's,
//! but for what a set's `-differences.txt` lists. `REWRITE=1` refreshes that list.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::{Run, program};

#[test]
fn streaming_plans_are_those_of_flink() {
    compare("streaming", "streaming");
}

#[test]
fn plans_at_the_edges_of_the_rules_are_those_of_flink() {
    compare("edges", "streaming");
}

#[test]
fn batch_plans_are_those_of_flink() {
    compare("batch", "batch");
}

fn compare(set: &str, schema: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/flink");
    let file = |ending: &str| folder.join(format!("{set}{ending}"));
    let answers = fs::read_to_string(file(".jsonl")).unwrap();
    let answers: Vec<Value> = answers.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut script = fs::read_to_string(folder.join(format!("{schema}-schema.sql"))).unwrap();
    script.extend(answers.iter().map(|answer| format!("{};\n", answer["sql"].as_str().unwrap())));
    let explain = |stage| {
        let mut command = program(&["explain", "--dialect", "flink", "--format", "jsonl", "--stage", stage]);
        let Value::Array(mut records) = Run::of(&mut command, &script).each("") else { panic!("no records") };
        records.split_off(records.len() - answers.len())
    };

    let mut differences = String::new();
    for ((flink, job), plan) in answers.iter().zip(explain("job")).zip(explain("optimized")) {
        let id = flink["id"].as_str().unwrap();
        let mut expect = |what, theirs: &Value, ours: Value| {
            if ours != *theirs {
                differences += &format!("{id}: {what}\n  Flink:     {theirs}\n  plansight: {ours}\n");
            }
        };
        expect("valid", &json!(flink["error"].is_null()), json!(job["error"].is_null()));
        if flink["error"].is_null() && job["error"].is_null() {
            expect("changelog", &flink["changelog"], job["changelog"].clone());
            expect("ship strategies", &flink["ship_strategies"], json!(ship_strategies(&job["job"])));
            expect("operators", &flink["operators"], json!(operators(plan["plan"].as_str().unwrap())));
        }
    }
    if std::env::var_os("REWRITE").is_some() {
        fs::write(file("-differences.txt"), &differences).unwrap();
    }
    let known = fs::read_to_string(file("-differences.txt")).unwrap();
    assert!(differences.lines().eq(known.lines()), "the differences from Flink are now:\n{differences}");
}

fn ship_strategies(job: &Value) -> BTreeSet<&str> {
    let edges = job["nodes"].as_array().unwrap().iter().filter_map(|node| node["predecessors"].as_array()).flatten();
    edges.map(|edge| edge["ship_strategy"].as_str().unwrap()).filter(|&strategy| strategy != "FORWARD").collect()
}

/// The depth, name and changelog mode of each physical operator, as `tools/flink_plans.py` records them.
fn operators(plan: &str) -> Vec<String> {
    let section = plan.split("== Optimized Physical Plan ==\n").nth(1).unwrap().split("\n== ").next().unwrap();
    let operator = |line: &str| {
        let text = line.trim_start_matches([' ', ':', '+', '-']);
        let (depth, name) = ((line.len() - text.len()) / 3, text.split('(').next().unwrap());
        match text.rsplit_once("changelogMode=[") {
            Some((_, mode)) => format!("{depth} {name} {}", mode.trim_end_matches("])")),
            None => format!("{depth} {name}"),
        }
    };
    section.lines().filter(|line| !line.is_empty()).map(operator).collect()
}
