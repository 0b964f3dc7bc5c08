//! Functions and operators: what exists, and which overload a call means.

mod bind;
mod cache;
mod choose;
mod formula;
mod operator;
mod signature;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, OnceLock};

use plansight_base::{Code, Dialect, Name, Result, fold_case};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Type;
pub use operator::{Operator, resolve_operator};
use signature::{Pattern, Signature};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FunctionKind {
    Scalar,
    Aggregate,
    Window,
}

impl FunctionKind {
    /// As SHOW FUNCTIONS prints it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Aggregate => "aggregate",
            Self::Window => "window",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Scalar, Self::Aggregate, Self::Window].into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }
}

/// What is known of an argument before the call is resolved.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    Value(Type),
    Lambda { arity: usize },
}

/// Gives the type of the body of the lambda at an argument's index, for the given types of its parameters.
pub type LambdaTyper<'a> = dyn FnMut(usize, &[Type]) -> Result<Type> + 'a;

/// The overload that a call means, with its variables filled in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    /// What each argument is coerced to. For a lambda it is a [`Type::Function`], whose result is the type of the body.
    pub parameters: SmallVec<[Type; 4]>,
    pub result: Type,
    pub kind: FunctionKind,
    /// Trino also marks `transform`, `reduce` and several other functions of lambdas as not deterministic.
    pub deterministic: bool,
    /// Whether a NULL in any argument is known to make the result NULL.
    pub propagates_null: bool,
    /// Whether the result can be NULL when no argument is.
    pub may_return_null: bool,
}

/// One row of SHOW FUNCTIONS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedFunction {
    pub name: Name,
    pub kind: FunctionKind,
    /// The parameter types with commas between them: `array(T), varchar(x)`.
    pub arguments: String,
    pub result: String,
    pub deterministic: bool,
}

/// The functions that can be called without a catalog and schema.
#[derive(Debug, Default)]
pub struct Functions {
    /// What a cluster has beyond the built-in functions.
    added: HashMap<Name, Overloads>,
    is_presto: bool,
    /// The cluster's own rows, kept to be laid over Presto's functions if those are asked for.
    listed: Vec<ListedFunction>,
    for_presto: OnceLock<Box<Functions>>,
}

impl Functions {
    /// Those of Trino itself, without plugins.
    pub fn builtin() -> &'static Functions {
        static NONE_ADDED: LazyLock<Functions> = LazyLock::new(Functions::default);
        &NONE_ADDED
    }

    /// The built-in functions and those of a cluster's SHOW FUNCTIONS.
    ///
    /// A listed overload is added unless a built-in one has the same parameters. The listing does not show
    /// constraints, formulas or repeated parameters, so a computed result type is [`Type::Unresolved`], as is a type
    /// that cannot be read.
    pub fn with_listing(listing: impl IntoIterator<Item = ListedFunction>) -> Functions {
        let listed: Vec<_> = listing.into_iter().collect();
        Functions { added: Self::additions(&BUILTIN, &listed), listed, ..Functions::default() }
    }

    /// Presto has built-in functions of its own. The same cluster's are added to them.
    #[inline]
    pub fn in_dialect(&self, dialect: Dialect) -> &Functions {
        if dialect != Dialect::Presto || self.is_presto {
            return self;
        }
        self.for_presto.get_or_init(|| {
            Box::new(Functions { added: Self::additions(&PRESTO, &self.listed), is_presto: true, ..Self::default() })
        })
    }

    fn index(&self) -> &'static Index {
        if self.is_presto { &PRESTO } else { &BUILTIN }
    }

    fn additions(index: &'static Index, listing: &[ListedFunction]) -> HashMap<Name, Overloads> {
        let mut groups: HashMap<Name, (FunctionKind, Vec<Signature>)> = HashMap::new();
        for listed in listing {
            let name = fold_case(&listed.name);
            let builtin = index.get(&name);
            let known = builtin.map_or(&[][..], Overloads::signatures);
            let signature = Signature::listed(listed);
            if builtin.is_some_and(|builtin| builtin.kind != listed.kind)
                || known.iter().any(|known| known.parameters == signature.parameters)
            {
                continue;
            }
            let (_, signatures) = groups.entry(name).or_insert_with(|| (listed.kind, known.to_vec()));
            if signatures.iter().all(|earlier| earlier.parameters != signature.parameters) {
                signatures.push(signature);
            }
        }
        let added = groups.into_iter().map(|(name, (kind, signatures))| {
            let overloads = Overloads::new(Cow::Owned(name.to_string()), kind, "", signatures.into());
            let extends = index.get(&name);
            (name, Overloads { extends, ..overloads })
        });
        added.collect()
    }

    /// The overloads under a lower-case name or alias.
    pub fn get(&self, name: &str) -> Option<&Overloads> {
        self.added.get(name).or_else(|| self.index().get(name))
    }

    /// The names and aliases that SHOW FUNCTIONS lists, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let all = self.index();
        let builtin = all.by_name.iter().filter(|&(name, &index)| {
            !name.starts_with('$') && all.overloads[index].source.lines().any(|line| !line.contains("; hidden"))
        });
        let mut names: Vec<&str> = builtin.map(|(&name, _)| name).chain(self.added.keys().map(Name::as_str)).collect();
        names.sort_unstable();
        names.dedup();
        names.into_iter()
    }

    /// The rows of SHOW FUNCTIONS, by name.
    pub fn listing(&self) -> impl Iterator<Item = ListedFunction> {
        self.names().filter_map(|name| Some((name, self.get(name)?))).flat_map(|(name, overloads)| {
            overloads.signatures().iter().filter(|signature| !signature.hidden).map(move |signature| ListedFunction {
                name: name.into(),
                kind: overloads.kind,
                arguments: as_listed(&signature.parameters_text),
                result: as_listed(&signature.result_text),
                deterministic: signature.deterministic,
            })
        })
    }
}

/// Types as SHOW FUNCTIONS spells them: without our marks, and with no space after a comma inside parentheses.
fn as_listed(types: &str) -> String {
    let mut depth = 0;
    let pieces = types.split_inclusive(", ").map(|piece| {
        depth += piece.matches('(').count() as isize - piece.matches(')').count() as isize;
        if depth > 0 { piece.trim_end() } else { piece }
    });
    pieces.collect::<String>().replace('?', "").replace("...", "")
}

/// The signatures that share a name.
pub struct Overloads {
    /// Unique in the process; it keys the cache.
    id: u64,
    name: Cow<'static, str>,
    kind: FunctionKind,
    /// The lines of the data file, which are parsed on first use.
    source: &'static str,
    signatures: OnceLock<Vec<Signature>>,
    /// The built-in overloads that a listing added to. They decide a call that the additions make ambiguous,
    /// since another release may list an old overload in a new spelling.
    extends: Option<&'static Overloads>,
}

impl Overloads {
    fn new(
        name: Cow<'static, str>,
        kind: FunctionKind,
        source: &'static str,
        signatures: OnceLock<Vec<Signature>>,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), name, kind, source, signatures, extends: None }
    }

    /// The overloads of a SQL routine, each as its parameters, its result and whether it is deterministic.
    pub fn declared<'a>(name: &str, routines: impl IntoIterator<Item = (&'a [Type], &'a Type, bool)>) -> Self {
        let signatures = routines
            .into_iter()
            .map(|(parameters, result, deterministic)| Signature::declared(parameters, result, deterministic));
        Self::new(Cow::Owned(name.into()), FunctionKind::Scalar, "", signatures.collect::<Vec<_>>().into())
    }

    /// The main name: `ceiling` for `ceil`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn kind(&self) -> FunctionKind {
        self.kind
    }

    /// Chooses the overload that Trino would.
    ///
    /// `type_lambda` is called once for each list of parameter types that is tried, always with as many types as the
    /// lambda's arity; its errors are passed on. The last call need not be for the chosen overload.
    /// A lambda of the wrong arity is `INVALID_PARAMETER_USAGE`, which Trino places at the lambda: see
    /// [`Overloads::lambda_of_wrong_arity`].
    ///
    /// Where an argument is [`Type::Unresolved`] and several overloads apply, no argument is coerced, and the
    /// result is `Unresolved` unless they all agree on it.
    pub fn resolve(&self, arguments: &[Argument], type_lambda: &mut LambdaTyper<'_>) -> Result<Resolved> {
        cache::get_or_resolve(self.id, arguments, || {
            match (choose::resolve(self, arguments, type_lambda), self.extends) {
                (Err(error), Some(builtin)) if error.code() == Code::AmbiguousFunctionCall => {
                    choose::resolve(builtin, arguments, type_lambda)
                }
                (resolved, _) => resolved,
            }
        })
    }

    /// The index of the first lambda whose arity no overload takes there.
    pub fn lambda_of_wrong_arity(&self, arguments: &[Argument]) -> Option<usize> {
        let takes = |signature: &Signature, index: usize, arity: usize| {
            signature.accepts_count(arguments.len())
                && matches!(signature.parameter(index), Pattern::Lambda(parameters, _) if parameters.len() == arity)
        };
        (0..arguments.len()).find(|&index| match arguments[index] {
            Argument::Lambda { arity } => !self.signatures().iter().any(|signature| takes(signature, index, arity)),
            Argument::Value(_) => false,
        })
    }

    /// [`Overloads::resolve`] for a call without lambdas.
    pub fn resolve_values(&self, types: &[Type]) -> Result<Resolved> {
        let arguments: SmallVec<[Argument; 4]> = types.iter().cloned().map(Argument::Value).collect();
        self.resolve(&arguments, &mut |_, _| Ok(Type::Unresolved))
    }

    fn signatures(&self) -> &[Signature] {
        self.signatures.get_or_init(|| {
            let parse = |line| Signature::parse(line).unwrap_or_else(|| panic!("bad line in a function file: {line}"));
            self.source.lines().map(parse).collect()
        })
    }
}

impl fmt::Debug for Overloads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.name(), self.name)
    }
}

static BUILTIN: LazyLock<Index> = LazyLock::new(|| Index::new(include_str!("../../data/functions.txt")));

static PRESTO: LazyLock<Index> = LazyLock::new(|| Index::new(include_str!("../../data/presto_functions.txt")));

/// The blocks of the data file by name. No user's text is inserted, so the fast hash is safe.
struct Index {
    overloads: Vec<Overloads>,
    by_name: FxHashMap<&'static str, usize>,
}

impl Index {
    fn new(text: &'static str) -> Self {
        const ROOM: usize = 440;
        let mut overloads = Vec::with_capacity(ROOM);
        let mut by_name = FxHashMap::with_capacity_and_hasher(ROOM, Default::default());
        let mut lines = text.split_inclusive('\n').peekable();
        let mut end = 0;
        while let Some(header) = lines.next() {
            end += header.len();
            let start = end;
            while let Some(line) = lines.next_if(|line| line.starts_with(' ')) {
                end += line.len();
            }
            let mut words = header.split_ascii_whitespace().peekable();
            if let (Some(kind), Some(&name)) = (words.next().and_then(FunctionKind::from_name), words.peek()) {
                by_name.extend(words.map(|alias| (alias, overloads.len())));
                overloads.push(Overloads::new(Cow::Borrowed(name), kind, &text[start..end], OnceLock::new()));
            }
        }
        Self { overloads, by_name }
    }

    fn get(&self, name: &str) -> Option<&Overloads> {
        self.by_name.get(name).map(|&index| &self.overloads[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_signature_parses_and_names_only_known_types() {
        for overloads in &BUILTIN.overloads {
            let signatures = format!("{:?}", overloads.signatures());
            assert!(signatures != "[]" && !signatures.contains("Foreign"), "{overloads:?}: {signatures}");
        }
    }

    #[test]
    fn presto_has_two_types_that_trino_lacks() {
        for overloads in &PRESTO.overloads {
            let signatures = format!("{:?}", overloads.signatures());
            let others = signatures.replace("Foreign(\"ipprefix\")", "").replace("Foreign(\"KHyperLogLog\")", "");
            assert!(signatures != "[]" && !others.contains("Foreign"), "{overloads:?}: {signatures}");
        }
    }
}
