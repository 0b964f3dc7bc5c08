//! What Trino 434 has and Presto lacks. What Trino gained later is in the table of [`Feature`]s.

use plansight_base::{Code, Error};

use crate::parser::prelude::*;
use crate::token::Token;

pub(super) fn refusal(span: Span, what: &str) -> Error {
    Error::new(Code::SyntaxError, span, format!("Presto does not have {what}"))
}

/// The first of the phrases that a few tokens give away wherever they stand.
pub(super) fn first_phrase(text: &str, tokens: &[Token]) -> Option<Error> {
    let kind = |at: usize| tokens.get(at).map_or(Eof, |token| token.kind);
    tokens.iter().enumerate().find_map(|(at, token)| {
        let previous = at.checked_sub(1).map_or(Eof, kind);
        let is_plain_number = || text[token.span.range()].bytes().all(|byte| b"0123456789.eE+-".contains(&byte));
        // A name of a table, with a list of columns after it.
        let is_listed_name = kind(at + 2).is_name() && matches!(kind(at + 3), Comma | RightParen);
        let names_table = matches!(previous, Dot | INTO | TABLE | EXISTS) || (previous == WITH && is_listed_name);
        let (what, advice) = match [token.kind, kind(at + 1), kind(at + 2), kind(at + 3)] {
            [Integer | Decimal | Double, ..] if !is_plain_number() => {
                ("numbers with underscores or in another base", None)
            }
            [_, LeftParen, ..] if names_table => return None,
            [MATCH_RECOGNIZE, LeftParen, ..] if !is_listed_name => ("MATCH_RECOGNIZE", None),

            [PATTERN, LeftParen, ..] if matches!(previous, FOLLOWING | PRECEDING | ROW | INITIAL | SEEK) => {
                ("row patterns in windows", None)
            }
            [LISTAGG, LeftParen, ..] => ("LISTAGG", Some("write array_join(array_agg(x ORDER BY y), ',')")),
            [JSON_EXISTS | JSON_QUERY | JSON_VALUE, LeftParen, ..] => {
                (token.kind.describe(), Some("json_extract and json_extract_scalar read a path"))
            }
            [JSON_ARRAY | JSON_OBJECT, LeftParen, ..] => {
                (token.kind.describe(), Some("CAST an array or a map AS JSON"))
            }
            [JSON_TABLE, LeftParen, ..] => ("JSON_TABLE", Some("CAST the JSON to an array, and UNNEST that")),
            [TRIM, LeftParen, BOTH | LEADING | TRAILING, Str | FROM] | [TRIM, LeftParen, Str, FROM] => {
                ("TRIM with FROM", Some("write trim(string, characters), or ltrim or rtrim"))
            }
            [RECURSIVE, ..] if previous == WITH => ("WITH RECURSIVE", None),
            [WITH, FUNCTION, name, LeftParen] if name.is_name() => {
                ("WITH FUNCTION", Some("CREATE TEMPORARY FUNCTION defines one for the session"))
            }
            [INTERSECT, ALL, ..] => ("INTERSECT ALL", None),
            [EXCEPT, ALL, ..] => ("EXCEPT ALL", None),
            [LIMIT | OFFSET, Question, ..] | [FETCH, FIRST, Question, _] => ("a parameter as a number of rows", None),
            [FETCH, FIRST, Integer, ROWS] if kind(at + 4) != WITH => return None,
            [FETCH, FIRST | NEXT, ..] => ("this form of FETCH", Some("write LIMIT n or FETCH FIRST n ROWS ONLY")),
            [
                TIME | TIMESTAMP | CURRENT_TIME | CURRENT_TIMESTAMP | LOCALTIME | LOCALTIMESTAMP,
                LeftParen,
                Integer,
                _,
            ] => ("a precision for times", Some("leave it out: times have three digits")),
            [WITHOUT, TIME, ZONE, _] => ("WITHOUT TIME ZONE", Some("leave it out")),
            [Dot, Star, ..] if matches!(previous, RightParen | RightBracket) => {
                (".* on a row", Some("name each field"))
            }
            [Dot, Star, AS, _] => ("aliases after .*", None),
            _ => return None,
        };
        Some(refusal(token.span, what).with_hint(advice.map(str::to_owned)))
    })
}

/// What is Trino's alone in a statement that has parsed. Its queries are not looked into.
pub(super) fn in_statement(statement: &StatementKind) -> Option<&'static str> {
    use StatementKind as K;
    Some(match statement {
        K::CreateCatalog(_) | K::DropCatalog { .. } => "statements that create or drop a catalog",
        K::Comment { .. } => "COMMENT ON",
        K::Deny(_) => "DENY",
        K::SetPath(_) => "SET PATH",
        K::SetSessionAuthorization { .. } | K::ResetSessionAuthorization => "SESSION AUTHORIZATION",
        K::ExecuteImmediate { .. } => "EXECUTE IMMEDIATE",
        K::CreateSchema(create) if create.owner.is_some() => "AUTHORIZATION",
        K::CreateTable(create) if create.or_replace => "CREATE OR REPLACE TABLE",
        K::CreateTableAs(create) if create.or_replace => "CREATE OR REPLACE TABLE",
        K::CreateView(create) if create.comment.is_some() => "COMMENT on a view",
        K::CreateMaterializedView(create) if create.or_replace => "CREATE OR REPLACE MATERIALIZED VIEW",
        K::CreateMaterializedView(create) if create.grace_period.is_some() => "GRACE PERIOD",
        K::CreateRole { catalog: Some(_), .. }
        | K::DropRole { catalog: Some(_), .. }
        | K::SetRole { catalog: Some(_), .. } => "a role IN a catalog",
        K::GrantRoles(change) | K::RevokeRoles(change) if change.catalog.is_some() => "a role IN a catalog",
        K::Grant(change) | K::Revoke(change) if change.object.kind == Some(ObjectKind::Schema) => {
            "privileges on a schema"
        }
        K::Alter(alter) => match alter.action {
            AlterAction::SetAuthorization(_) => "SET AUTHORIZATION",
            AlterAction::Execute { .. } => "ALTER TABLE with EXECUTE",
            _ => return None,
        },
        K::Show(show) => match **show {
            Show::Columns { like: Some(_), .. } => "SHOW COLUMNS with LIKE",
            Show::Functions { schema: Some(_), .. } => "SHOW FUNCTIONS with FROM",
            _ => return None,
        },
        _ => return None,
    })
}
