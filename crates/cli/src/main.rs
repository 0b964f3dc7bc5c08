//! The `plansight` program: reads files and logs, asks the library about each statement, and prints the answers.
//!
//! Start at [`commands::Command`].
//!
//! # Invariants
//!
//! - Answers come in input order, however many threads work on them.
//! - Memory does not grow with the length of a log.
//! - A bad statement, line or file is reported, and the rest still runs.
//! - In text meant for people, no control character of the input reaches the terminal.

mod batch;
mod commands;
mod input;
mod optimizer;
mod output;
mod parallel;
mod policy;
mod session;

use std::process::ExitCode;

use clap::Parser;

/// A compiler for Trino SQL: validity, reads, writes, lineage and plans, with no cluster.
#[derive(Parser)]
#[command(name = "plansight", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

const AFTER_HELP: &str = "\
Examples:
  plansight explain -e 'SELECT name FROM tpch.tiny.nation WHERE regionkey = 1'
  plansight check --metadata schema.sql --catalog shop --schema sales queries/
  plansight inspect --format jsonl query-log.jsonl

Exit status:
  0  All is fine
  1  A statement is invalid or denied, or a test of a policy fails
  2  The call, a file, the metadata or the policy is wrong";

fn main() -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        // One line, because a batch goes on; escaped, because it may quote a statement.
        output::fail(&format!("a bug in plansight: {}", panic.to_string().replacen('\n', " ", 1)));
    }));
    ExitCode::from(Arguments::parse().command.run() as u8)
}
