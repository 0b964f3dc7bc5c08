//! `plansight rewrite`

use std::io::{self, IsTerminal};

use clap::builder::PossibleValuesParser;
use plansight::{Error, RewriteOptions, Rewritten, Statement, Warning};

use crate::batch::{BatchArguments, Question};
use crate::output::{self, Printer, Status, Theme, printable_lines};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  plansight rewrite --optimize -e 'SELECT name FROM tpch.tiny.nation WHERE regionkey = 1 OR regionkey = 2'
  plansight rewrite --optimize --disable push_predicates --catalog tpch --schema tiny query.sql")]
pub(crate) struct Arguments {
    /// Write each statement anew from its optimized plan
    #[arg(long)]
    optimize: bool,

    /// Leave out a rule of the optimizer; can be repeated
    #[arg(long, value_name = "RULE", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(RewriteOptions::rules()))]
    disable: Vec<String>,

    #[command(flatten)]
    batch: BatchArguments,
}

pub(crate) fn run(arguments: &Arguments) -> Status {
    if !arguments.optimize {
        return output::fail("there is nothing to rewrite yet without --optimize");
    }
    let mut options = RewriteOptions::default();
    options.disabled.clone_from(&arguments.disable);
    arguments.batch.run(&options, true).map_or_else(|status| status, Printer::finish)
}

impl Question for RewriteOptions {
    type Answer = Rewritten;

    fn ask(&self, statement: &Statement) -> Result<Rewritten, Error> {
        statement.optimized_sql(self)
    }

    /// Only a terminal gets control characters escaped, since that changes a quoted name.
    fn describe(&self, answer: &Rewritten, _: Theme) -> String {
        let text = format!("{};\n", answer.sql);
        if io::stdout().is_terminal() { printable_lines(&text) } else { text }
    }

    fn warnings<'a>(&self, answer: &'a Rewritten) -> &'a [Warning] {
        &answer.warnings
    }
}
