//! `plansight fmt`

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use plansight::{Dialect, Session};

use crate::batch::work_through;
use crate::input::{InputArguments, Item, Origin};
use crate::output::{self, Diagnostic, Format, Printer, Report, Status, Theme, printable, printable_lines};

#[derive(clap::Args)]
#[command(after_help = "\
A statement that does not parse is reported, and stays as it is written.

Examples:
  plansight fmt -e 'select a,b from t where a>1 -- why'
  plansight fmt --check queries/
  plansight fmt --write queries/")]
pub(crate) struct Arguments {
    /// Only name the inputs that would change, and exit with 1 if there are any
    #[arg(long, conflicts_with = "write")]
    check: bool,

    /// Replace each file that would change, unless it has an error
    #[arg(long)]
    write: bool,

    #[command(flatten)]
    input: InputArguments,
}

pub(crate) fn run(arguments: &Arguments) -> Status {
    let inputs = match arguments.input.find(false) {
        Ok(inputs) => inputs,
        Err(problem) => return output::fail(&problem),
    };
    if let Some(log) = inputs.first_log() {
        return output::fail(&format!("{log}: fmt lays out scripts, and this is a query log"));
    }
    if arguments.write && !inputs.are_all_files() {
        return output::fail("--write needs files or folders, not -e or standard input");
    }
    let session = Session::default();
    let work = |item, report: &mut Report| match item {
        // A folder may hold Hive's scripts beside Trino's.
        Item::Script(origin, _) if origin.dialect(Dialect::Trino) != Dialect::Trino => {
            report.message(format!("Skipped {}: only Trino's SQL is laid out\n", printable(&origin.to_string())))
        }
        Item::Script(origin, text) => arguments.format(&session, &origin, &text, report),
        Item::Problem(problem) => report.problem(&problem),
        Item::Line(_) => unreachable!("logs were refused"),
    };
    // Scripts stand a blank line apart, and names one to a line.
    let mut printer = Printer::new(if arguments.check || arguments.write { Format::Jsonl } else { Format::Text });
    work_through(inputs.items(), Item::bytes, work, &inputs, &mut printer);
    printer.finish()
}

impl Arguments {
    fn format(&self, session: &Session, origin: &Origin, text: &str, report: &mut Report) {
        let formatted = session.format(text);
        let name = origin.to_string();
        for error in &formatted.errors {
            report.tally.invalid += 1;
            report.message(Diagnostic::error(error).render(&name, text, Theme::of_stderr()) + "\n");
        }
        if !self.check && !self.write {
            let is_shown = io::stdout().is_terminal();
            return report.answer(if is_shown { printable_lines(&formatted.text) } else { formatted.text });
        }
        // A checkout with CRLF line ends is as well laid out as any other.
        if formatted.text.lines().eq(text.lines()) {
            return;
        }
        if self.check {
            report.tally.invalid += 1;
            report.answer(format!("Would reformat {}\n", printable(&name)));
        } else if let Origin::File(path) = origin
            && formatted.errors.is_empty()
        {
            // This goes to standard error, where a closed pipe cannot stop the other files from being written.
            match replace(path, &formatted.text) {
                Ok(()) => report.message(format!("Reformatted {}\n", printable(&name))),
                Err(error) => report.problem(&format!("{name}: cannot write: {error}")),
            }
        }
    }
}

/// Whatever happens, the file is left with its old text or its new one. A link to it stays a link.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let about = fs::metadata(&path)?;
    if !about.is_file() || about.permissions().readonly() {
        return Err(io::Error::other("it is read-only, or no regular file"));
    }
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(about.permissions())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
