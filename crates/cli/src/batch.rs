//! Asks one question of every statement in the input, and prints a record for each.

use plansight::internal::Record;
use plansight::{Error, Script, Session, Statement, Warning};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::input::{Entry, InputArguments, Inputs, Item, Line, Origin};
use crate::output::{
    self, Annotation, Diagnostic, Format, Objection, Printer, Progress, Report, Status, Theme, is_denial, printable,
};
use crate::parallel;
use crate::policy::PolicyArguments;
use crate::session::SessionArguments;

/// Threads take this much input at a time, so that handing it over costs little beside the work.
const CHUNK_BYTES: usize = 32 * 1024;
const CHUNK_LENGTH: usize = 64;

pub(crate) type PageItem<Q> = fn(&str, &Statement, &Q, &Result<<Q as Question>::Answer, Error>) -> String;

/// What a command wants to know about a statement.
pub(crate) trait Question: Sync {
    type Answer: Serialize;

    /// Draws an answer in DOT, if the answers are graphs.
    const GRAPH: Option<fn(&Self::Answer) -> String> = None;

    /// Makes a statement's part of an HTML page, if the answers have one.
    const PAGE: Option<PageItem<Self>> = None;

    /// Whether errors and warnings are all that it has to say, so that they can be annotations.
    const ONLY_FINDS: bool = false;

    fn ask(&self, statement: &Statement) -> Result<Self::Answer, Error>;

    /// The answer for people, in whole lines. Empty if there is nothing to say.
    fn describe(&self, answer: &Self::Answer, theme: Theme) -> String;

    fn warnings<'a>(&self, answer: &'a Self::Answer) -> &'a [Warning];

    /// False if only the counts are wanted.
    fn prints_answers(&self) -> bool {
        true
    }
}

#[derive(clap::Args)]
pub(crate) struct BatchArguments {
    /// How to print the answers
    #[arg(long, value_enum, default_value = "text")]
    pub(crate) format: Format,

    /// Refuse tables that have no metadata; check and explain always do
    #[arg(long)]
    pub(crate) strict: bool,

    #[command(flatten)]
    input: InputArguments,

    /// Read every file, and standard input, as a query log; a .jsonl file always is one
    #[arg(long, help_heading = "Input")]
    log: bool,

    #[command(flatten)]
    session: SessionArguments,
}

impl BatchArguments {
    /// Prints every answer. The caller may add to the output, and must finish it.
    ///
    /// A command that takes the flags of a policy is always strict.
    pub(crate) fn run<Q: Question>(&self, question: &Q, policy: Option<&PolicyArguments>) -> Result<Printer, Status> {
        if self.format == Format::Dot && Q::GRAPH.is_none() {
            return Err(output::fail("--format dot needs a graph, which only explain has"));
        }
        if self.format == Format::Html && Q::PAGE.is_none() {
            return Err(output::fail("--format html needs a graph, which only explain and lineage have"));
        }
        if self.format.annotates() && !(Q::ONLY_FINDS && question.prints_answers()) {
            return Err(output::fail("--format github and sarif are only for check, without --summary"));
        }
        let inputs = self.input.find(self.log).map_err(|problem| output::fail(&problem))?;
        let mut session = self.session.open(self.strict || policy.is_some())?;
        policy.map_or(Ok(()), |policy| policy.apply(&mut session))?;
        let batch = Batch::new(question, &session, self.format, &inputs);
        let jobs = inputs.items().flat_map(|item| batch.jobs_of(item));
        let mut printer = Printer::new(if question.prints_answers() { self.format } else { Format::Text });
        work_through(jobs, Job::bytes, |job, report| batch.work(job, report), &inputs, &mut printer);
        Ok(printer)
    }
}

/// Does the jobs on all cores, and prints their reports in order. Jobs that fit in one chunk start no thread.
pub(crate) fn work_through<J: Send>(
    jobs: impl Iterator<Item = J> + Send,
    bytes_of: fn(&J) -> usize,
    work: impl Fn(J, &mut Report) + Sync,
    inputs: &Inputs,
    printer: &mut Printer,
) {
    let mut jobs = jobs.fuse();
    let mut chunks = std::iter::from_fn(|| {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        while bytes < CHUNK_BYTES
            && chunk.len() < CHUNK_LENGTH
            && let Some(job) = jobs.next()
        {
            bytes += bytes_of(&job);
            chunk.push(job);
        }
        (!chunk.is_empty()).then_some((chunk, bytes))
    });
    let opening: Vec<_> = chunks.by_ref().take(2).collect();
    let threads = if opening.len() < 2 { 1 } else { inputs.threads() };
    let mut progress = Progress::new();
    parallel::map_in_order(
        opening.into_iter().chain(chunks),
        threads,
        |(chunk, bytes)| {
            let mut report = Report::default();
            chunk.into_iter().for_each(|job| work(job, &mut report));
            (report, bytes)
        },
        |(report, bytes)| {
            progress.advance(bytes, || inputs.total_bytes());
            if printer.would_show(&report) { progress.aside(|| printer.print(&report)) } else { printer.print(&report) }
        },
    );
}

enum Job {
    Item(Item),
    /// One statement of a script that is too long to leave to a single thread.
    Statement(Origin, Box<Statement>),
}

impl Job {
    fn bytes(&self) -> usize {
        match self {
            Self::Item(item) => item.bytes(),
            Self::Statement(_, statement) => statement.sql().len(),
        }
    }
}

/// Where a statement stands in the input.
struct Place<'a> {
    origin: &'a Origin,
    line: u64,
    id: Option<&'a RawValue>,
    is_in_log: bool,
    /// The only statement of the call needs no heading.
    is_alone: bool,
}

impl Place<'_> {
    fn heading(&self) -> String {
        let id = self.id.map(|id| format!(" (id {id})")).unwrap_or_default();
        format!("{}:{}{id}", self.origin, self.line)
    }

    /// Names the text that the diagnostic's position refers to.
    fn source_of(&self, diagnostic: &Diagnostic<'_>) -> String {
        match (diagnostic.has_position(), self.is_in_log) {
            (false, _) => self.heading(),
            (true, false) => self.origin.to_string(),
            (true, true) => format!("{}, sql", self.heading()),
        }
    }
}

struct Batch<'a, Q> {
    question: &'a Q,
    session: &'a Session,
    format: Format,
    theme: Theme,
    has_one_input: bool,
}

impl<'a, Q: Question> Batch<'a, Q> {
    fn new(question: &'a Q, session: &'a Session, format: Format, inputs: &Inputs) -> Self {
        Self { question, session, format, theme: Theme::of_stdout(), has_one_input: inputs.is_one() }
    }

    fn script(&self, origin: &Origin, text: String) -> Script {
        let mut session = self.session.clone();
        session.set_dialect(origin.dialect(session.dialect()));
        session.script(text)
    }

    fn jobs_of(&self, item: Item) -> Box<dyn Iterator<Item = Job> + Send> {
        match item {
            Item::Script(origin, text) if text.len() > CHUNK_BYTES => Box::new(
                self.script(&origin, text).map(move |statement| Job::Statement(origin.clone(), statement.into())),
            ),
            item => Box::new(std::iter::once(Job::Item(item))),
        }
    }

    fn work(&self, job: Job, report: &mut Report) {
        match job {
            Job::Statement(origin, statement) => self.answer_statement(&origin, &statement, false, report),
            Job::Item(Item::Script(origin, text)) => {
                let script = self.script(&origin, text);
                let is_alone = self.has_one_input && script.len() == 1;
                script.for_each(|statement| self.answer_statement(&origin, &statement, is_alone, report));
            }
            Job::Item(Item::Line(line)) => self.answer_line(&line, report),
            Job::Item(Item::Problem(problem)) => report.problem(&problem),
        }
    }

    fn answer_statement(&self, origin: &Origin, statement: &Statement, is_alone: bool, report: &mut Report) {
        let place = Place { origin, line: statement.line().into(), id: None, is_in_log: false, is_alone };
        self.record(self.question.ask(statement), &place, statement, report);
    }

    fn answer_line(&self, line: &Line, report: &mut Report) {
        let Entry { id, sql, user, catalog, schema, source, dialect, prepared } = match line.entry() {
            Ok(Some(entry)) => entry,
            Ok(None) => return,
            Err(problem) => return report.problem(&problem),
        };
        let mut session = self.session.clone();
        user.inspect(|user| session.set_user(user));
        catalog.inspect(|catalog| session.set_catalog(catalog));
        schema.inspect(|schema| session.set_schema(schema));
        source.inspect(|source| session.set_source(source));
        for (name, text) in prepared.into_iter().flatten() {
            plansight::internal::state_mut(&mut session).prepared.insert_mut(name.into(), text.into());
        }
        let known = dialect.map_or(Ok(()), |name| name.parse().map(|dialect| session.set_dialect(dialect)));
        let statement = session.statement(sql);
        let result = known.and_then(|()| self.question.ask(&statement));
        let place = Place { origin: &line.origin, line: line.number, id, is_in_log: true, is_alone: false };
        self.record(result, &place, &statement, report);
    }

    fn tally(&self, result: &Result<Q::Answer, Error>, place: &Place<'_>, user: Option<&str>, report: &mut Report) {
        let place = || format!("{}:{}", place.origin, place.line);
        report.tally.done += 1;
        match result {
            Ok(answer) => {
                let warnings = self.question.warnings(answer);
                report.tally.warnings += warnings.len() as u64;
                report.objections.extend(Objection::of_warnings(warnings, user, place));
            }
            Err(error) if is_denial(error) => {
                report.tally.denied += 1;
                report.objections.push(Objection::of_error(error, user, place()));
            }
            Err(_) => report.tally.invalid += 1,
        }
    }

    fn record(&self, result: Result<Q::Answer, Error>, place: &Place<'_>, statement: &Statement, report: &mut Report) {
        self.tally(&result, place, statement.user(), report);
        if !self.question.prints_answers() {
            return;
        }
        let source = statement.source();
        if self.format == Format::Text {
            return self.describe(&result, place, source, report);
        }
        if self.format.annotates() {
            let warnings = result.iter().flat_map(|answer| self.question.warnings(answer)).map(Diagnostic::warning);
            for diagnostic in warnings.chain(result.as_ref().err().map(Diagnostic::error)) {
                report.annotate(
                    &Annotation::new(&diagnostic, place.origin.file(), place.line, place.is_in_log),
                    self.format,
                );
            }
            return;
        }
        if let (Format::Html, Some(item)) = (self.format, Q::PAGE) {
            if let Err(error) = &result {
                Self::complain(error, place, source, report);
            }
            return report.answer(item(&place.heading(), statement, self.question, &result));
        }
        if let (Format::Dot, Some(graph)) = (self.format, Q::GRAPH) {
            return match &result {
                Ok(answer) => report.answer(graph(answer)),
                Err(error) => Self::complain(error, place, source, report),
            };
        }
        let mut record = Record::new(place.id, result);
        (record.file, record.line) = (place.origin.file(), Some(place.line));
        report.record(&record, self.format);
    }

    /// For a format that goes to a file or a program, where a person would not see the error.
    fn complain(error: &Error, place: &Place<'_>, source: &str, report: &mut Report) {
        let diagnostic = Diagnostic::error(error);
        report.message(diagnostic.render(&place.source_of(&diagnostic), source, Theme::of_stderr()))
    }

    fn describe(&self, result: &Result<Q::Answer, Error>, place: &Place<'_>, source: &str, report: &mut Report) {
        let draw = |diagnostic: Diagnostic<'_>| diagnostic.render(&place.source_of(&diagnostic), source, self.theme);
        let answer = match result {
            Ok(answer) => answer,
            Err(error) => return report.answer(draw(Diagnostic::error(error))),
        };
        match self.question.describe(answer, self.theme) {
            text if text.is_empty() => {}
            text if place.is_alone => report.answer(text),
            text => report.answer(format!("{}\n{text}", self.theme.strong(&printable(&place.heading())))),
        }
        for warning in self.question.warnings(answer) {
            report.answer(draw(Diagnostic::warning(warning)));
        }
    }
}
