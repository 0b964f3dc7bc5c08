//! Times a snapshot of N tables: `cargo bench -p plansight-catalog --bench metadata -- N`.

use std::fmt::Write;
use std::hint::black_box;
use std::time::Instant;

use plansight_catalog::{Column, Metadata, Snapshot, Table, TableName, Type};

const COLUMNS: usize = 20;
const TYPES: [&str; 5] = ["bigint", "varchar", "decimal(12,2)", "timestamp(3) with time zone", "array(varchar(10))"];

fn main() {
    let count = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(10_000);
    let text = snapshot_text(count);
    println!("{count} tables of {COLUMNS} columns, {} MB of text", text.len() >> 20);

    let mut metadata = Metadata::builtin();
    time("load", || metadata.merge(Snapshot::parse(&text).expect("the text is a snapshot").into()));
    if let Ok(status) = std::fs::read_to_string("/proc/self/status") {
        println!("{}", status.lines().find(|line| line.starts_with("VmHWM")).unwrap_or_default());
    }

    let names: Vec<_> = (0..count).map(|n| TableName::new("lake", "big", &format!("table_{n}"))).collect();
    time("look up each table", || names.iter().for_each(|name| _ = black_box(metadata.table(name))));
    time("create as many, each while a clone is alive", || {
        for n in 0..count {
            let clone = metadata.clone();
            let name = TableName::new("lake", "big", &format!("new_{n}"));
            metadata.put_table(Table::new(name, vec![Column::new("a", Type::BigInt)]));
            black_box(clone);
        }
    });
}

fn snapshot_text(count: usize) -> String {
    let column = |n: usize| format!(r#"{{"name":"column_{n}","type":"{}"}}"#, TYPES[n % TYPES.len()]);
    let columns = (0..COLUMNS).map(column).collect::<Vec<_>>().join(",");
    let mut text = String::from(r#"{"format":"plansight-snapshot","version":1,"tables":["#);
    for n in 0..count {
        let comma = if n == 0 { "" } else { "," };
        _ = writeln!(text, r#"{comma}{{"catalog":"lake","schema":"big","name":"table_{n}","columns":[{columns}]}}"#);
    }
    text + "]}"
}

fn time(label: &str, work: impl FnOnce()) {
    let started = Instant::now();
    work();
    println!("{label}: {:.1?}", started.elapsed());
}
