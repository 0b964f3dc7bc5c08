//! `explain --dialect flink`

use serde_json::{Value, json};

use crate::{Folder, Run};

const COUNT: &str = "SELECT page, COUNT(*) AS views FROM clicks GROUP BY page";

fn explain(flags: &[&str]) -> Run {
    let folder = Folder::new()
        .with("tables.sql", "CREATE TABLE clicks (page STRING) WITH ('connector' = 'datagen', 'number-of-rows' = '9')");
    folder.run(&[&["explain", "--dialect", "flink", "--metadata", "tables.sql", "-e", COUNT], flags].concat())
}

#[test]
fn the_record_of_a_job_has_its_graph_changelog_and_state() {
    let run = explain(&["--stage", "job", "--format", "jsonl", "--var", "parallelism.default=3"]);
    let record: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(record["changelog"], json!(["I", "UA"]));
    assert_eq!(record["job"]["nodes"][1]["predecessors"], json!([{"id": 1, "ship_strategy": "HASH"}]));
    assert_eq!(record["job"]["nodes"][1]["parallelism"], 3);
    assert_eq!((&record["state"][0]["operator"], &record["state"][0]["bound"]), (&json!(0), &json!("unbounded")));
    assert_eq!(record["operators"][1]["changelog"], json!(["I"]));
}

#[test]
fn a_job_is_a_graph_of_chains() {
    let graph = explain(&["--stage", "job", "--format", "dot"]).stdout;
    assert!(
        graph.contains("label=\"Chain 2, parallelism 1\"") && graph.contains("n1 -> n2 [label=\" HASH\"]"),
        "{graph}"
    );
}

#[test]
fn a_batch_job_has_no_changelog_modes() {
    assert!(explain(&[]).stdout.contains("changelogMode"));
    let batch = explain(&["--mode", "batch"]);
    assert!(batch.status == 0 && !batch.stdout.contains("changelogMode"), "{batch:?}");
}

#[test]
fn only_flink_has_a_mode() {
    let run = Folder::new().run(&["explain", "--mode", "batch", "-e", "SELECT 1"]);
    assert!(run.status == 2 && run.stderr.contains("--mode needs --dialect flink"), "{run:?}");
}
