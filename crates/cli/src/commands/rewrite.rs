//! `plansight rewrite`

use std::io::{self, IsTerminal};

use plansight::{Error, OptimizerOptions, Rewritten, Statement, Warning};

use crate::batch::{BatchArguments, Question};
use crate::optimizer::OptimizerArguments;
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

    #[command(flatten)]
    batch: BatchArguments,

    #[command(flatten)]
    optimizer: OptimizerArguments,
}

pub(crate) fn run(arguments: &Arguments) -> Status {
    if !arguments.optimize {
        return output::fail("rewrite needs --optimize");
    }
    arguments.batch.run(&arguments.optimizer.options(), true).map_or_else(|status| status, Printer::finish)
}

impl Question for OptimizerOptions {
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
