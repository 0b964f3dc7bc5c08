//! The terms of MATCH_RECOGNIZE. The pattern stands as SQL, which is easier to read than Flink's nested calls.

use plansight_plan::{Node, Op};

use super::writer::Writer;

/// The words that open a clause, the key of its term, and the words that close it.
const CLAUSES: [(&str, &str, &str); 4] = [
    ("AFTER MATCH ", "after", ""),
    ("PATTERN (", "pattern", ")"),
    ("SUBSET ", "subset", ""),
    ("DEFINE ", "define", ""),
];

impl Writer<'_> {
    pub(super) fn row_pattern(&mut self, node: Node) {
        let plan = self.plan;
        let Node::Match { columns, clauses, .. } = node else { return };
        let measures = plan[columns].iter().filter(|&&column| !plan.is_pass_through(column));
        self.term("measures", |writer| {
            writer.join(measures, ", ", |writer, measure| {
                writer.expr(measure.expr);
                writer.put(" AS ");
                writer.put(&plan[measure.column].name);
            })
        });
        for &clause in &plan[clauses] {
            let Op::Template(template) = plan.op(clause) else {
                // WITHIN is the only clause that is a call.
                self.term("interval", |writer| writer.template(&[""], plan.args(clause)));
                continue;
            };
            let mut words: Vec<_> = plan[template].iter().map(|word| word.as_str()).collect();
            let known = CLAUSES.into_iter().find(|clause| words[0].starts_with(clause.0));
            let (opening, key, closing) = known.unwrap_or(("", "rowsPerMatch", ""));
            words[0] = &words[0][opening.len()..];
            words[0] = words[0].strip_suffix(closing).unwrap_or(words[0]);
            self.term(key, |writer| writer.template(&words, plan.args(clause)));
        }
    }
}
