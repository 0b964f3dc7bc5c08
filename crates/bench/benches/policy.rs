//! Times checking and rewriting TPC-DS queries under a small and a large policy, beside parsing and binding alone.

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Parser;
use plansight::{Policy, Session};
use serde_json::{Value, json};

type Fallible<T> = Result<T, Box<dyn Error>>;
type Question = fn(&Session, &str) -> Result<(), plansight::Error>;

const SIZES: [usize; 2] = [10, 10_000];
/// They only warn, so that every query is judged to its end.
const SHAPE_GUARDS: [&str; 5] = [
    "type = 'read_only'",
    "type = 'max_joins', max = 12",
    "type = 'no_cross_join'",
    "type = 'no_select_star'",
    "type = 'require_limit'",
];
const SCAN_GUARD: &str = "type = 'max_scan_bytes', max = '1 GB', unknown = 'deny'";

#[derive(Parser)]
struct Options {
    /// A folder with the TPC-DS queries as `.sql` files. A relative path starts at the workspace's root.
    folder: PathBuf,
    /// How often each statement runs in each case. Its fastest run counts.
    #[arg(long, default_value_t = 50)]
    passes: usize,
    /// Runs only the cases whose name starts with this, for a profiler.
    #[arg(long, default_value = "")]
    only: String,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Case {
    name: String,
    session: Session,
    question: Question,
    /// By statement.
    fastest: Vec<Duration>,
}

fn main() -> Fallible<()> {
    let options = Options::parse();
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))?;
    let open = Session::builder().catalog("tpcds").schema("sf1").user("analyst").strict(true).build()?;
    let statements = read_statements(&options.folder, &open)?;
    let check: Question = |session, sql| session.check(sql).map(|answer| drop(black_box(answer)));
    let rewrite: Question = |session, sql| session.rewrite(sql).map(|answer| drop(black_box(answer)));
    let case = |name: String, session: &Session, question| Case {
        name,
        session: session.clone(),
        question,
        fastest: vec![Duration::MAX; statements.len()],
    };

    let mut cases = vec![case("parse and bind".into(), &open, check)];
    for size in SIZES {
        let (rules, guards) = (under(&open, size, &[])?, under(&open, size, &SHAPE_GUARDS)?);
        for (verb, question) in [("check", check), ("rewrite", rewrite)] {
            cases.push(case(format!("{verb}, {size} rules"), &rules, question));
            cases.push(case(format!("{verb}, {size} guards and as many rules"), &guards, question));
        }
    }
    let weighing = under(&open, SIZES[0], &[SCAN_GUARD])?;
    cases.push(case("rewrite, with a guard on scans".into(), &weighing, rewrite));
    cases.retain(|case| case.name.starts_with(&options.only));

    let changed = statements.iter().filter(|&sql| weighing.rewrite(sql).is_ok_and(|it| it.sql != *sql)).count();
    println!(
        "{} statements, of which the policy changes {changed}; microseconds for each, on average",
        statements.len()
    );
    // The cases take turns, so that a busy moment of the machine slows them alike.
    for _ in 0..options.passes {
        cases.iter_mut().try_for_each(|case| case.pass(&statements))?;
    }
    let micros =
        |case: &Case| case.fastest.iter().map(Duration::as_secs_f64).sum::<f64>() * 1e6 / statements.len() as f64;
    for case in &cases {
        println!("{:<44}{:>8.1}{:>7.2}x", case.name, micros(case), micros(case) / micros(&cases[0]));
    }
    Ok(())
}

impl Case {
    /// A profiler can collect just this function.
    #[inline(never)]
    fn pass(&mut self, statements: &[String]) -> Fallible<()> {
        for (sql, fastest) in statements.iter().zip(&mut self.fastest) {
            let start = Instant::now();
            (self.question)(&self.session, black_box(sql))?;
            *fastest = start.elapsed().min(*fastest);
        }
        Ok(())
    }
}

/// A session under `size` rules and, unless `guards` is empty, as many guards. Those that apply come last.
fn under(open: &Session, size: usize, guards: &[&str]) -> Fallible<Session> {
    let own = own_rules();
    let tables: Vec<_> = (own.len()..size).map(other_rule).chain(own).collect();
    let others = (guards.len()..size).filter(|_| !guards.is_empty()).map(|at| match at % 3 {
        0 => format!("type = 'no_join', users = 'user{at}'"),
        1 => format!("type = 'no_join', groups = 'team{at}'"),
        _ => format!("type = 'no_join', tables = 'tpcds.*.table{at}'"),
    });
    let guards = others.chain(guards.iter().map(|&guard| guard.to_owned())).enumerate();
    let guards: Vec<_> =
        guards.map(|(at, guard)| format!("{{name = 'guard{at}', action = 'warn', {guard}}}")).collect();
    let (rules, config) =
        (json!({"tables": tables}).to_string(), format!("version = 1\nguards = [{}]", guards.join(",\n")));
    let groups: String = (0..size).map(|at| format!("team{at}:\nteam{at}_all:\n")).collect();
    let groups = groups + "analysts:analyst";
    let policy = Policy::builder().rules("rules", &rules).groups("groups", &groups);
    // Under a configuration, `check` also rewrites.
    let policy = if guards.is_empty() { policy } else { policy.config("config", &config) };
    let mut session = open.clone();
    session.set_policy(policy.build()?);
    Ok(session)
}

fn own_rules() -> Vec<Value> {
    let masks = json!([
        {"name": "c_email_address", "mask": "CAST(NULL AS char(50))"},
        {"name": "c_last_name", "mask": "CAST(substr(c_last_name, 1, 1) AS char(30))"}
    ]);
    let limits = [
        ("store_sales", "filter", json!("ss_store_sk BETWEEN 1 AND 6")),
        ("store", "filter", json!("s_state IN ('TN', 'SD')")),
        ("customer_address", "filter", json!("ca_country = 'United States'")),
        ("customer", "columns", masks),
        (".*", "columns", json!([])),
    ];
    let rule = |(table, key, limit): (&str, &str, Value)| json!({"group": "analysts", "table": table, "privileges": ["SELECT"], key: limit});
    limits.map(rule).into()
}

/// For another user, group or table, by a name or by a pattern.
fn other_rule(at: usize) -> Value {
    let (key, pattern, table) = match at % 4 {
        0 => ("user", format!("user{at}"), "store_sales".to_owned()),
        1 => ("group", format!("team{at}_.*"), ".*".to_owned()),
        2 => ("group", "analysts".to_owned(), format!("table{at}")),
        _ => ("schema", "sf[0-9]+".to_owned(), format!("(raw|clean){at}_[a-z]+")),
    };
    json!({key: pattern, "table": table, "privileges": ["SELECT"], "filter": format!("id = {at}")})
}

fn read_statements(folder: &Path, session: &Session) -> Fallible<Vec<String>> {
    let mut statements = Vec::new();
    for entry in folder.read_dir().map_err(|error| format!("{}: {error}", folder.display()))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql")) {
            statements.extend(session.script(std::fs::read_to_string(path)?).map(|it| it.sql().to_owned()));
        }
    }
    if statements.is_empty() { Err(format!("{} holds no statement", folder.display()).into()) } else { Ok(statements) }
}
