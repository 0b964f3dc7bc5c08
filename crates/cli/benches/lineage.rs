//! Times `plansight lineage` on generated warehouses. Each argument is a number of scripts; by default 1,000 and 10,000.
//!
//! The scripts are for Trino, Hive and Spark in turn, and are named so that each comes before those that it reads.
//! CPU time and peak memory are those that GNU time reports, if it is installed.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

const DIALECTS: [&str; 3] = ["trino", "hive", "spark"];
const COLUMNS: usize = 20;
const SOURCES: usize = 50;
const GNU_TIME: &str = "/usr/bin/time";

fn list(item: impl Fn(usize) -> String) -> String {
    (0..COLUMNS).map(item).collect::<Vec<_>>().join(",\n  ")
}

/// A work table from a join of two earlier tables, and the script's own table from that.
fn script(table: usize) -> String {
    let declared = format!("CREATE TABLE dw.t{table} (\n  {}\n);\n", list(|at| format!("c{at} bigint")));
    if table < SOURCES {
        return declared;
    }
    let (near, far) = (table - 1 - table * 7 % SOURCES, table * 7919 % 10_007 % table);
    let values = list(|at| match at % 4 {
        0 => format!("a.c{at} + coalesce(b.c{at}, 0) AS c{at}"),
        1 => format!("sum(b.c{at}) OVER (PARTITION BY a.c0) AS c{at}"),
        _ => format!("a.c{at}"),
    });
    let work = format!(
        "CREATE TABLE dw.work AS\nWITH recent AS (SELECT * FROM dw.t{near} WHERE c1 > 100)\nSELECT\n  {values}\n\
         FROM recent a\nLEFT JOIN dw.t{far} b ON b.c0 = a.c0;\n"
    );
    match table % 2 {
        0 => format!("{work}CREATE TABLE dw.t{table} AS SELECT * FROM dw.work WHERE c2 <> 0;\nDROP TABLE dw.work;\n"),
        _ => format!("{declared}{work}INSERT INTO dw.t{table} SELECT * FROM dw.work;\nDROP TABLE dw.work;\n"),
    }
}

fn generate(folder: &Path, scripts: usize) -> std::io::Result<()> {
    let mut project = "version = 1\ncatalog = \"lake\"\n".to_owned();
    for dialect in DIALECTS {
        fs::create_dir(folder.join(dialect))?;
        project += &format!("[[inputs]]\npath = \"{dialect}\"\ndialect = \"{dialect}\"\n");
    }
    for table in 0..scripts {
        fs::write(
            folder.join(format!("{}/{:07}.sql", DIALECTS[table % DIALECTS.len()], scripts - table)),
            script(table),
        )?;
    }
    fs::write(folder.join("lineage.toml"), project)
}

fn main() -> std::io::Result<()> {
    let sizes: Vec<usize> = env::args().filter_map(|argument| argument.parse().ok()).collect();
    for scripts in if sizes.is_empty() { vec![1_000, 10_000] } else { sizes } {
        let folder = tempfile::tempdir()?;
        generate(folder.path(), scripts)?;
        for format in ["text", "json", "html", "openlineage"] {
            let measured =
                if Path::new(GNU_TIME).exists() { &[GNU_TIME, "--format=%U s of CPU, %M KB at most"][..] } else { &[] };
            let call =
                [measured, &[env!("CARGO_BIN_EXE_plansight"), "lineage", ".", "--strict", "--format", format]].concat();
            let start = Instant::now();
            let run = Command::new(call[0]).args(&call[1..]).current_dir(&folder).stdout(Stdio::null()).output()?;
            let (seconds, said) = (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&run.stderr));
            assert!(run.status.success(), "{said}");
            println!("{scripts:>6} scripts  {format:<11}  {seconds:6.2} s  {}", said.trim().replace('\n', "; "));
        }
    }
    Ok(())
}
