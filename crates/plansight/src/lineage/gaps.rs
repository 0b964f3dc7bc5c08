//! What a valid statement can do to tables without any edge to show for it.

use plansight_base::Span;
use plansight_syntax::ast::{AlterAction, CommandKind, DialectStatement, ObjectKind, Statement, StatementKind};
use plansight_syntax::{TokenKind, tokenize};

/// What the statement does that is not followed, if anything.
pub(super) fn of_statement(statement: &Statement, sql: &str) -> Option<String> {
    let text = &sql[statement.span.range()];
    match &statement.kind {
        StatementKind::Call { procedure, .. } => {
            Some(format!("What the procedure {procedure} reads and writes is not known"))
        }
        StatementKind::Alter(alter) if alter.kind == ObjectKind::Schema => {
            matches!(alter.action, AlterAction::RenameTo(_))
                .then(|| "The tables of a renamed schema are not linked to their new names".to_owned())
        }
        StatementKind::Dialect(statement) => match &**statement {
            DialectStatement::Command { kind, .. } => of_command(*kind, text),
            DialectStatement::ChangeTable { .. } => {
                let mut pairs = tokenize(text).zip(tokenize(text).skip(1));
                let is_location = |span: Span| text[span.range()].eq_ignore_ascii_case("location");
                pairs
                    .any(|(word, path)| is_location(word.span) && text[path.span.range()].starts_with(['\'', '"']))
                    .then_some("The table is not linked to what writes the location that it is given here")
            }
            _ => None,
        }
        .map(str::to_owned),
        _ => None,
    }
}

fn of_command(kind: CommandKind, text: &str) -> Option<&'static str> {
    let text = text.to_ascii_lowercase().replacen('!', "! ", 1);
    match text.split_whitespace().take(2).collect::<Vec<_>>()[..] {
        ["!", "echo"] => None,
        ["dfs", "-cp" | "-mv" | "-put" | "-copyfromlocal" | "-movefromlocal" | "-appendtofile"] => {
            Some("Files that dfs copies or moves are not followed")
        }
        _ => (kind == CommandKind::Script).then_some("What this file or command runs is not followed"),
    }
}

/// The first `${name}` that stands for a whole item or condition. After an operator it is taken for a constant.
pub(super) fn opaque_variable(sql: &str) -> Option<Span> {
    use TokenKind::*;
    if !sql.contains("${") {
        return None;
    }
    let (mut previous, mut is_in_range) = (Eof, false);
    for token in tokenize(sql).filter(|token| !matches!(token.kind, LineComment | BlockComment)) {
        let starts_item = matches!(previous, SELECT | DISTINCT | Comma | WHERE | HAVING | ON | BY | OR | AND);
        if starts_item && sql[token.span.start as usize..].starts_with("${") {
            return Some(token.span);
        }
        previous = token.kind;
        match token.kind {
            BETWEEN => is_in_range = true,
            AND if is_in_range => (previous, is_in_range) = (BETWEEN, false),
            _ => {}
        }
    }
    None
}
