//! What the grammar gained after release 434, and which of it Presto has.

use super::cursor::{Parse, Parser};

/// The oldest release that the parser knows.
pub(super) const BASELINE: u32 = 434;

#[derive(Clone, Copy)]
pub(super) struct Feature {
    name: &'static str,
    /// `None` if all that is known is that the baseline lacks it. Every later release is then taken to have it.
    since: Option<u32>,
    in_presto: bool,
}

impl Feature {
    pub(super) const FUNCTION_DEFINITION: Self = Self::since(468, "a function body between $$");
    pub(super) const FUNCTION_PROPERTIES: Self = Self::since(468, "WITH on a function");
    pub(super) const CORRESPONDING: Self = Self::since(475, "CORRESPONDING");
    pub(super) const GROUP_BY_AUTO: Self = Self::since(475, "GROUP BY AUTO");
    pub(super) const NEAREST: Self = Self::since(481, "NEAREST");
    pub(super) const DESCRIBE_QUERY: Self = Self::since(481, "DESCRIBE OUTPUT of a query");
    pub(super) const SYMMETRIC: Self = Self::since(482, "BETWEEN SYMMETRIC or ASYMMETRIC");
    pub(super) const TRUTH_TEST: Self = Self::since(482, "IS TRUE, FALSE or UNKNOWN");
    pub(super) const MATCH: Self = Self::since(482, "the MATCH predicate");
    pub(super) const UNIQUE: Self = Self::since(482, "the UNIQUE predicate");
    pub(super) const PARTIAL_WHEN: Self = Self::since(482, "a predicate after WHEN");
    pub(super) const AT_LOCAL: Self = Self::since(482, "AT LOCAL");
    pub(super) const OVERLAY: Self = Self::since(482, "OVERLAY with PLACING");
    pub(super) const NAMED_ARGUMENT: Self = Self::since(482, "a named argument");
    pub(super) const INTERVAL_PAIRS: Self = Self::since(482, "checking the fields of an interval");

    pub(super) const WITH_SESSION: Self = Self::later("WITH SESSION");
    pub(super) const METHOD: Self = Self::later("a method call");
    pub(super) const ROW_FIELD_NAME: Self = Self::later("a field name in ROW").and_presto();
    pub(super) const BARE_ARRAY: Self = Self::later("an array without ARRAY");
    pub(super) const LISTAGG_OVER: Self = Self::later("LISTAGG with OVER");
    pub(super) const INTERVAL_PRECISION: Self = Self::later("the precision of an interval");
    pub(super) const SHOW_CREATE_FUNCTION: Self = Self::later("SHOW CREATE FUNCTION").and_presto();
    pub(super) const BRANCH: Self = Self::later("a branch");
    pub(super) const COLUMN_DEFAULT: Self = Self::later("a column's default").and_presto();
    pub(super) const ALTER_COLUMN_DROP: Self = Self::later("ALTER COLUMN with DROP");
    pub(super) const COLUMN_POSITION: Self = Self::later("the position of a new column").and_presto();
    pub(super) const VIEW_PROPERTIES: Self = Self::later("WITH on a view");
    pub(super) const VIEW_REFRESH: Self = Self::later("ALTER VIEW with REFRESH");
    pub(super) const WHEN_STALE: Self = Self::later("WHEN STALE");
    pub(super) const ANY_OBJECT_KIND: Self = Self::later("ownership or a privilege on this kind of object");
    pub(super) const ANY_PRIVILEGE: Self = Self::later("this privilege").and_presto();
    pub(super) const KEYWORD_ROLE: Self = Self::later("a role named as a privilege").and_presto();
    pub(super) const DROP_ROLE_IF_EXISTS: Self = Self::later("DROP ROLE IF EXISTS");
    pub(super) const UNRESERVED_EXECUTE: Self = Self::later("EXECUTE as a name");

    const fn since(release: u32, name: &'static str) -> Self {
        Self { name, since: Some(release), in_presto: false }
    }

    const fn later(name: &'static str) -> Self {
        Self { name, since: None, in_presto: false }
    }

    const fn and_presto(self) -> Self {
        Self { in_presto: true, ..self }
    }

    pub(super) fn is_in(self, release: u32) -> bool {
        release >= self.since.unwrap_or(BASELINE + 1)
    }
}

impl Parser<'_> {
    pub(super) fn has(&self, feature: Feature) -> bool {
        if self.is_presto { feature.in_presto } else { self.release.is_none_or(|release| feature.is_in(release)) }
    }

    /// Fails at the current token if the release lacks `feature`.
    pub(super) fn require(&mut self, feature: Feature) -> Parse<()> {
        self.require_at(0, feature)
    }

    /// Fails at the token `ahead` of this one, where a release that lacks `feature` would.
    pub(super) fn require_at(&mut self, ahead: usize, feature: Feature) -> Parse<()> {
        if self.is_presto && !feature.in_presto {
            return Err(self.refuse(self.token_at(ahead).span, format!("Presto does not have {}", feature.name), None));
        }
        let Some(release) = self.release.filter(|&release| !feature.is_in(release)) else { return Ok(()) };
        let message = match feature.since {
            Some(since) => format!("{} needs Trino {since} or later, and this is release {release}", feature.name),
            None => format!("{} needs a later Trino than release {release}", feature.name),
        };
        Err(self.refuse(self.token_at(ahead).span, message, None))
    }
}
