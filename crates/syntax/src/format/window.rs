//! Windows and row patterns.

use super::expr::{continued, other_than};
use super::prelude::*;

impl Print for Window {
    fn print(&self, out: &mut Document<'_>) {
        match self {
            Self::Named(name) => out.put(name),
            Self::Spec(spec) => out.put(spec),
        }
    }
}

impl Print for WindowDefinition {
    fn print(&self, out: &mut Document<'_>) {
        out.put((&self.name, "AS", &self.spec));
    }
}

impl Print for WindowSpec {
    fn print(&self, out: &mut Document<'_>) {
        let Self { base, partition_by, order_by, frame, .. } = self;
        if base.is_none() && partition_by.is_empty() && order_by.is_none() && frame.is_none() {
            return out.put("( )");
        }
        out.put(parens((base, clause("PARTITION BY", partition_by), after(Break::Line, order_by), frame)));
    }
}

impl Print for Frame {
    fn print(&self, out: &mut Document<'_>) {
        out.put((clause("MEASURES", &self.measures), Break::Line, self.unit));
        out.put((when(self.end.is_some(), "BETWEEN"), &self.start, after("AND", &self.end)));
        out.put(matching(&self.skip_to, &self.search, self.pattern.as_ref(), &self.subsets, &self.definitions));
    }
}

impl Print for FrameBound {
    fn print(&self, out: &mut Document<'_>) {
        match &self.kind {
            FrameBoundKind::UnboundedPreceding => out.put("UNBOUNDED PRECEDING"),
            FrameBoundKind::Preceding(offset) => out.put((other_than("unbounded", offset), "PRECEDING")),
            FrameBoundKind::CurrentRow => out.put("CURRENT ROW"),
            FrameBoundKind::Following(offset) => out.put((other_than("unbounded", offset), "FOLLOWING")),
            FrameBoundKind::UnboundedFollowing => out.put("UNBOUNDED FOLLOWING"),
        }
    }
}

/// What follows the input.
impl Print for MatchRecognize {
    fn print(&self, out: &mut Document<'_>) {
        let clauses = (
            clause("PARTITION BY", &self.partition_by),
            after(Break::Line, &self.order_by),
            clause("MEASURES", &self.measures),
            after(Break::Line, &self.rows_per_match),
            matching(&self.skip_to, &self.search, Some(&self.pattern), &self.subsets, &self.definitions),
        );
        out.put(("MATCH_RECOGNIZE", block(clauses)));
    }
}

/// The clauses that MATCH_RECOGNIZE and a frame both end with.
fn matching(
    skip_to: &Option<SkipTo>,
    search: &Option<PatternSearch>,
    pattern: Option<&RowPattern>,
    subsets: &[Subset],
    definitions: &[VariableDefinition],
) -> impl Print {
    (
        after(Break::Line, skip_to),
        after(Break::Line, search),
        pattern.map(|pattern| (Break::Line, "PATTERN", parens(pattern))),
        clause("SUBSET", subsets),
        clause("DEFINE", definitions),
    )
}

impl Print for Measure {
    fn print(&self, out: &mut Document<'_>) {
        out.put((&self.value, "AS", &self.name));
    }
}

impl Print for SkipTo {
    fn print(&self, out: &mut Document<'_>) {
        out.put("AFTER MATCH SKIP");
        match &self.target {
            SkipTarget::PastLastRow => out.put("PAST LAST ROW"),
            SkipTarget::NextRow => out.put("TO NEXT ROW"),
            SkipTarget::First(label) => out.put(("TO FIRST", label)),
            SkipTarget::Last(label) => out.put(("TO LAST", label)),
        }
    }
}

impl Print for PatternSearch {
    fn print(&self, out: &mut Document<'_>) {
        out.put(if self.seek { "SEEK" } else { "INITIAL" });
    }
}

impl Print for Subset {
    fn print(&self, out: &mut Document<'_>) {
        out.put((&self.name, "=", tuple(&self.labels)));
    }
}

impl Print for VariableDefinition {
    fn print(&self, out: &mut Document<'_>) {
        out.put((&self.name, "AS", continued(&self.condition)));
    }
}

/// A pattern as part of one that binds as tightly as `level`.
fn part(pattern: &RowPattern, level: u8) -> impl Print {
    let own = match &pattern.kind {
        RowPatternKind::Alternation(_) => 0,
        RowPatternKind::Concatenation(_) => 1,
        RowPatternKind::Quantified { .. } => 2,
        // A parenthesis after this name would start a permutation.
        RowPatternKind::Variable(name) if !name.quoted && name.is("permute") => 1,
        _ => 3,
    };
    parens_if(own <= level, pattern)
}

impl Print for RowPattern {
    fn print(&self, out: &mut Document<'_>) {
        with_stack(|| match &self.kind {
            RowPatternKind::Variable(name) => out.put(name),
            RowPatternKind::Empty => out.put("( )"),
            RowPatternKind::PartitionStart => out.put("^"),
            RowPatternKind::PartitionEnd => out.put("$"),
            RowPatternKind::Alternation(parts) => {
                out.put(group(separated(parts.iter().map(|each| part(each, 0)), (Break::Line, "|"))));
            }
            RowPatternKind::Concatenation(parts) => {
                out.put(separated(parts.iter().map(|each| part(each, 1)), Break::Fill));
            }
            RowPatternKind::Permutation(parts) => out.put(call("PERMUTE", list(parts))),
            RowPatternKind::Excluded(pattern) => out.put(("{-", pattern, "-}")),
            RowPatternKind::Quantified { pattern, quantifier } => {
                out.put((part(pattern, 2), tight(quantifier.repetition), when(quantifier.reluctant, tight("?"))));
            }
        });
    }
}

impl Print for Repetition {
    fn print(&self, out: &mut Document<'_>) {
        match self {
            Self::ZeroOrMore => out.put("*"),
            Self::OneOrMore => out.put("+"),
            Self::ZeroOrOne => out.put("?"),
            Self::Exactly(count) => out.put(("{", tight(count), tight("}"))),
            Self::Range { at_least, at_most } => out.put(("{", tight(at_least), ",", tight(at_most), tight("}"))),
        }
    }
}

keywords! {
    FrameUnit { Rows => "ROWS", Range => "RANGE", Groups => "GROUPS" }
    RowsPerMatch {
        One => "ONE ROW PER MATCH", All => "ALL ROWS PER MATCH", AllShowEmpty => "ALL ROWS PER MATCH SHOW EMPTY MATCHES",
        AllOmitEmpty => "ALL ROWS PER MATCH OMIT EMPTY MATCHES",
        AllWithUnmatched => "ALL ROWS PER MATCH WITH UNMATCHED ROWS",
    }
}
