//! Times each stage over a folder of `.sql` files, on one thread, beside `sqlparser` and other engines.

use std::error::Error;
use std::hint::black_box;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::Parser;
use plansight_analyzer::{Analysis, Session, analyze};
use plansight_distributed::distribute;
use plansight_optimizer::{Settings, optimize};
use plansight_syntax::{parse_statement, split_script};
use serde_json::{Value, json};
use sqlparser::dialect::GenericDialect;

type Fallible<T> = Result<T, Box<dyn Error>>;

#[derive(Parser)]
struct Options {
    /// A folder of `.sql` files. A relative path starts at the workspace's root.
    folder: PathBuf,
    #[arg(long, default_value = "tpcds")]
    catalog: String,
    #[arg(long, default_value = "sf1")]
    schema: String,
    /// A command that times Trino on the same statements, such as `tools/trino-server time`.
    #[arg(long)]
    trino: Option<String>,
    /// A command that times other planners, such as `python tools/time_planners.py`.
    #[arg(long)]
    planners: Option<String>,
    /// How long each stage runs. Its fastest pass over all statements counts.
    #[arg(long, default_value_t = 3.0)]
    seconds: f64,
    /// Runs only the stages whose name ends with this, for a profiler.
    #[arg(long, default_value = "")]
    only: String,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Fallible<()> {
    let options = Options::parse();
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))?;
    let mut session = Session::default();
    (session.catalog, session.schema) = (Some(options.catalog.as_str().into()), Some(options.schema.as_str().into()));
    let statements = read_statements(&options.folder, &session)?;
    let parse = |sql: &str| parse_statement(sql, &session.parse_options());
    let bind = |sql: &str| -> Fallible<Analysis> { Ok(analyze(sql, &parse(sql)?, &session)?) };

    println!("{} statements; microseconds for each, on average", statements.len());
    let time = |name: &str, stage: &dyn Fn(&str) -> Fallible<()>| -> Fallible<f64> {
        if !name.ends_with(&options.only) {
            return Ok(f64::NAN);
        }
        let micros = fastest_pass(&statements, Duration::from_secs_f64(options.seconds), stage)?;
        println!("{name:<36}{micros:>10.1}");
        Ok(micros)
    };
    let sqlparser = time("sqlparser", &|sql| keep(sqlparser::parser::Parser::parse_sql(&GenericDialect, sql)?))?;
    let parsing = time("plansight: parse", &|sql| keep(parse(sql)?))?;
    let binding = time("plansight: parse, bind", &|sql| keep(bind(sql)?))?;
    let tracing = time("plansight: parse, bind, lineage", &|sql| keep(bind(sql)?.lineage()?))?;
    time("plansight: parse, bind, optimize", &|sql| {
        let Analysis { mut plan, root, .. } = bind(sql)?;
        keep(root.map(|root| optimize(&mut plan, root, &Settings::default())).transpose()?)
    })?;
    let plan = |sql: &str| -> Fallible<()> {
        let Analysis { mut plan, root: Some(root), .. } = bind(sql)? else { return Ok(()) };
        let settings = Settings::default();
        let root = optimize(&mut plan, root, &settings)?.root;
        keep(distribute(&mut plan, root, &settings)?)
    };
    let planning = time("plansight: text to fragments", &plan)?;
    if !planning.is_nan() {
        let alone = |sql: &String| fastest_pass(std::slice::from_ref(sql), Duration::from_millis(20), &plan);
        let slowest = statements.iter().map(alone).try_fold(0.0, |slowest, micros| micros.map(|it| it.max(slowest)))?;
        println!("{:<36}{slowest:>10.1}", "  the slowest statement");
    }

    let mut ratios = vec![format!("parsing is {:.1}x as fast as sqlparser", sqlparser / parsing)];
    let questions =
        || statements.iter().map(|sql| Ok(question(sql, &bind(sql)?, &options))).collect::<Fallible<Vec<_>>>();
    if let Some(command) = &options.trino {
        // The milliseconds of its fastest passes over all statements.
        let answer = ask(command, &questions()?)?;
        let micros =
            |key: &str| answer[key].as_f64().map(|ms| ms * 1e3 / statements.len() as f64).ok_or(format!("no {key}"));
        let trino = micros("analyze_ms")?;
        println!("{:<36}{:>10.1}", "Trino: parse", micros("parse_ms")?);
        println!("{:<36}{trino:>10.1}", "Trino: parse, analyze");
        let (plain, traced) = (trino / binding, trino / tracing);
        ratios.push(format!("parsing and binding is {plain:.1}x as fast as Trino, and {traced:.1}x with lineage"));
    }
    if let Some(command) = &options.planners {
        for (planner, answer) in ask(command, &questions()?)?.as_object().ok_or("no object of planners")? {
            let micros = answer["micros"].as_f64().ok_or("no micros")?;
            println!("{planner:<36}{micros:>10.1}  over the {} that it plans", answer["statements"]);
            ratios.push(format!("text to fragments is {:.1}x as fast as {planner}", micros / planning));
        }
    }
    println!("{}", ratios.join("\n"));
    Ok(())
}

/// Keeps the compiler from skipping the work. The result is freed inside the timed pass.
fn keep<T>(result: T) -> Fallible<()> {
    drop(black_box(result));
    Ok(())
}

fn read_statements(folder: &Path, session: &Session) -> Fallible<Vec<String>> {
    let entries = folder.read_dir().map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Fallible<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql")));
    paths.sort();
    let mut statements = Vec::new();
    for path in paths {
        let text = std::fs::read_to_string(path)?;
        statements.extend(split_script(&text, &session.parse_options()).map(|span| text[span.range()].to_owned()));
    }
    if statements.is_empty() { Err(format!("{} holds no statement", folder.display()).into()) } else { Ok(statements) }
}

fn fastest_pass(statements: &[String], budget: Duration, stage: &dyn Fn(&str) -> Fallible<()>) -> Fallible<f64> {
    let (begun, mut fastest) = (Instant::now(), Duration::MAX);
    while fastest == Duration::MAX || begun.elapsed() < budget {
        let start = Instant::now();
        statements.iter().try_for_each(|sql| stage(black_box(sql)))?;
        fastest = fastest.min(start.elapsed());
    }
    Ok(fastest.as_secs_f64() * 1e6 / statements.len() as f64)
}

/// A statement with all that another engine needs to plan it.
fn question(sql: &str, analysis: &Analysis, options: &Options) -> Value {
    let tables = analysis.facts.references.iter().map(|reference| {
        let columns = reference.table.columns.iter().filter(|column| !column.hidden);
        let columns = columns.map(|column| json!([column.name.as_str(), column.ty.to_string()]));
        (reference.table.name.table.to_string(), columns.collect())
    });
    let tables: serde_json::Map<_, _> = tables.collect();
    json!({"sql": sql, "catalog": options.catalog, "schema": options.schema, "tables": tables})
}

/// Runs a shell command that reads JSON Lines and prints one JSON value.
fn ask(command: &str, questions: &[Value]) -> Fallible<Value> {
    let mut child = Command::new("sh").args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = child.stdin.take().ok_or("the command has no standard input")?;
    questions.iter().try_for_each(|question| writeln!(input, "{question}"))?;
    drop(input);
    Ok(serde_json::from_slice(&child.wait_with_output()?.stdout).map_err(|error| format!("{command}: {error}"))?)
}
