//! `plansight check`

use plansight::{Checked, Error, Statement, Warning};

use crate::batch::{BatchArguments, Question};
use crate::output::{Format, Report, Status, Tally, Theme, count};
use crate::policy::PolicyArguments;

#[derive(clap::Args)]
#[command(after_help = "\
Every table must be known: from --metadata, from earlier in the script, or in the tpch, tpcds or system catalog.

Examples:
  plansight check -e 'SELECT totalprcie FROM tpch.tiny.orders'
  plansight check --metadata schema.sql --catalog shop --schema sales queries/
  plansight check --metadata snapshot.json --format jsonl query-log.jsonl")]
pub(crate) struct Arguments {
    #[command(flatten)]
    batch: BatchArguments,

    #[command(flatten)]
    policy: PolicyArguments,
}

pub(crate) fn run(arguments: &Arguments) -> Status {
    let mut printer = match arguments.batch.run(arguments, Some(&arguments.policy)) {
        Ok(printer) => printer,
        Err(status) => return status,
    };
    if arguments.batch.format == Format::Text {
        let mut report = Report::default();
        report.answer(summary(printer.tally, Theme::of_stdout()) + "\n");
        let _closed = printer.print(&report);
    }
    printer.finish()
}

impl Question for Arguments {
    type Answer = Checked;

    fn ask(&self, statement: &Statement) -> Result<Checked, Error> {
        statement.check()
    }

    fn describe(&self, _: &Checked, _: Theme) -> String {
        String::new()
    }

    fn warnings<'a>(&self, answer: &'a Checked) -> &'a [Warning] {
        &answer.warnings
    }
}

fn summary(tally: Tally, theme: Theme) -> String {
    let mut line = format!("Checked {}: {} invalid", count(tally.done, "statement"), tally.invalid);
    if tally.warnings > 0 {
        line += &format!(", {}", count(tally.warnings, "warning"));
    }
    if tally.problems > 0 {
        line += &format!(", {}", count(tally.problems, "unreadable input"));
    }
    if tally.status() == Status::Fine { theme.good(&line) } else { theme.bad(&line) }
}
