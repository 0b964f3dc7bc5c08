//! `plansight explain`

use plansight::{Error, Explanation, Statement, Warning};

use super::inspect::read_rows;
use crate::batch::{BatchArguments, Question};
use crate::output::{Printer, Sections, Status, Theme};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  plansight explain -e 'SELECT name FROM tpch.tiny.nation WHERE regionkey = 1'
  plansight explain --stage logical --metadata schema.sql --catalog shop --schema sales query.sql
  plansight explain --stage ast -e 'SELECT a + b * c FROM t'")]
pub(crate) struct Arguments {
    /// How far to compile
    #[arg(long, value_enum, default_value = "optimized")]
    stage: Stage,

    #[command(flatten)]
    batch: BatchArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Stage {
    /// The syntax tree, which needs no metadata
    Ast,
    /// The typed plan, as the statement is written
    Logical,
    /// The plan after the optimizer
    Optimized,
}

pub(crate) fn run(arguments: &Arguments) -> Status {
    arguments.batch.run(arguments, true).map_or_else(|status| status, Printer::finish)
}

impl Question for Arguments {
    type Answer = Explanation;

    fn ask(&self, statement: &Statement) -> Result<Explanation, Error> {
        statement.explain(match self.stage {
            Stage::Ast => plansight::Stage::Ast,
            Stage::Logical => plansight::Stage::Logical,
            Stage::Optimized => plansight::Stage::Optimized,
        })
    }

    fn describe(&self, answer: &Explanation, theme: Theme) -> String {
        let mut sections = Sections::default();
        sections.add("reads", read_rows(&answer.reads));
        let gap = if answer.reads.is_empty() { "" } else { "\n" };
        let plan = if theme.has_color { &answer.colored_plan() } else { &answer.plan };
        format!("{}{gap}{}\n", sections.render(theme), plan.trim_end())
    }

    fn warnings<'a>(&self, answer: &'a Explanation) -> &'a [Warning] {
        &answer.warnings
    }
}
