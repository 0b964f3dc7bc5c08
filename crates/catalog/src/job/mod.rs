//! The built-in functions and types of Hive, Spark and Flink.
//!
//! Their statements are read for what they touch, so nothing here checks an argument or fails. A type is the
//! engine's own, in Trino's spelling, or else [`Type::Unresolved`].

mod arithmetic;
mod named;
mod rule;
mod supertype;

use std::sync::{Arc, LazyLock};

use plansight_base::Dialect;
use rustc_hash::FxHashMap;

pub use arithmetic::{job_arithmetic, job_rounding};
pub use named::job_type;
pub use supertype::job_supertype;

use crate::Type;
use rule::Rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobFunctionKind {
    Scalar,
    /// It may also have OVER.
    Aggregate,
    /// It must have OVER.
    Window,
    /// It gives rows, as `explode` does.
    Generator,
}

#[derive(Debug)]
pub struct JobFunction {
    pub kind: JobFunctionKind,
    /// False if the same arguments may give another value, in the same run or in a later one.
    pub deterministic: bool,
    dialect: Dialect,
    rule: Arc<Rule>,
}

impl JobFunction {
    /// The type of a call, or [`Type::Unresolved`] where the types of the arguments do not decide it.
    pub fn result(&self, arguments: &[Type]) -> Type {
        self.rule.apply(self.dialect, arguments)
    }
}

pub fn job_function(dialect: Dialect, lower_case_name: &str) -> Option<&'static JobFunction> {
    functions(dialect)?.get(lower_case_name)
}

/// In no particular order. Operators and phrases that the parser writes as calls are among them.
pub fn job_function_names(dialect: Dialect) -> impl Iterator<Item = &'static str> {
    functions(dialect).into_iter().flat_map(|functions| functions.keys().copied())
}

type Listing = FxHashMap<&'static str, JobFunction>;

fn functions(dialect: Dialect) -> Option<&'static Listing> {
    static HIVE: LazyLock<Listing> = LazyLock::new(|| read(Dialect::Hive, include_str!("../../data/job/hive.txt")));
    static SPARK: LazyLock<Listing> = LazyLock::new(|| read(Dialect::Spark, include_str!("../../data/job/spark.txt")));
    static FLINK: LazyLock<Listing> = LazyLock::new(|| read(Dialect::Flink, include_str!("../../data/job/flink.txt")));
    match dialect {
        Dialect::Hive => Some(&HIVE),
        Dialect::Spark => Some(&SPARK),
        Dialect::Flink => Some(&FLINK),
        Dialect::Trino | Dialect::Presto => None,
    }
}

/// A listing has `[sections]`, in each of them rules, and indented under each rule the names that follow it.
fn read(dialect: Dialect, text: &'static str) -> Listing {
    let mut listing = Listing::default();
    let (mut kind, mut deterministic) = (JobFunctionKind::Scalar, true);
    let mut rule = Arc::new(Rule::Fixed(Type::Unresolved));
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line {
            "[scalar]" => (kind, deterministic) = (JobFunctionKind::Scalar, true),
            "[nondeterministic]" => (kind, deterministic) = (JobFunctionKind::Scalar, false),
            "[aggregate]" => (kind, deterministic) = (JobFunctionKind::Aggregate, true),
            "[window]" => (kind, deterministic) = (JobFunctionKind::Window, true),
            "[generator]" => (kind, deterministic) = (JobFunctionKind::Generator, true),
            _ if line.starts_with(' ') => {
                for name in line.split(',').map(str::trim) {
                    let earlier =
                        listing.insert(name, JobFunction { kind, deterministic, dialect, rule: rule.clone() });
                    debug_assert!(earlier.is_none(), "{dialect} lists '{name}' twice");
                }
            }
            _ => rule = Arc::new(Rule::parse(line).unwrap_or_else(|| panic!("{dialect} has a malformed rule: {line}"))),
        }
    }
    listing
}

/// The type that a value has in the engine's expressions. Its table may have been declared to another engine.
fn as_read_by(dialect: Dialect, ty: &Type) -> Type {
    match (dialect, ty) {
        (Dialect::Spark, Type::Char(_) | Type::Varchar(_)) => Type::VARCHAR,
        _ => ty.clone(),
    }
}
