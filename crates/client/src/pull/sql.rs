//! Writes names into SQL, and picks facts out of the SQL that `SHOW CREATE` prints.

use plansight_base::{Name, fold_case};
use plansight_catalog::{Security, TableName};

pub(super) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(super) fn string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(super) fn table(name: &TableName) -> String {
    [&name.catalog, &name.schema, &name.table].map(|part| identifier(part)).join(".")
}

/// The `SECURITY` clause of a `CREATE VIEW`.
pub(super) fn security(create_view: &str) -> Option<Security> {
    let header: Vec<_> = tokens(create_view).take_while(|token| *token != "AS").collect();
    header.windows(2).find_map(|pair| match pair {
        ["SECURITY", "DEFINER"] => Some(Security::Definer),
        ["SECURITY", "INVOKER"] => Some(Security::Invoker),
        _ => None,
    })
}

/// The columns in a `CREATE TABLE`'s `partitioned_by` list, or behind the transforms of its `partitioning` list.
pub(super) fn partition_columns(create_table: &str) -> Vec<Name> {
    let all: Vec<_> = tokens(create_table).collect();
    let is_list = |start: &[&str]| matches!(start, ["partitioning" | "partitioned_by", "=", "ARRAY", "["]);
    let Some(start) = all.windows(4).position(is_list) else { return Vec::new() };
    let mut columns = Vec::new();
    for item in all[start + 4..].iter().take_while(|token| **token != "]").filter(|token| token.starts_with('\'')) {
        let item = unquote(item, "'");
        let column = match tokens(&item).collect::<Vec<_>>()[..] {
            [column] | [_, "(", column, ..] if all[start] == "partitioning" => fold_case(&unquote(column, "\"")),
            _ => fold_case(&item),
        };
        if !columns.contains(&column) {
            columns.push(column);
        }
    }
    columns
}

fn unquote(token: &str, quote: &str) -> String {
    let inner = token.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote));
    inner.unwrap_or(token).replace(&quote.repeat(2), quote)
}

/// Words, quoted texts and single marks. This needs no grammar, so it reads any release's output.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let length = match rest.chars().next()? {
            quote @ ('\'' | '"') => {
                let mut end = 0;
                while rest[end..].starts_with(quote) {
                    end = rest[end + 1..].find(quote).map_or(rest.len(), |closing| end + closing + 2);
                }
                end
            }
            first if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            mark => mark.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_is_no_security_clause() {
        let view = r#"CREATE VIEW c.s."SECURITY INVOKER" COMMENT 'it''s SECURITY INVOKER AS' SECURITY DEFINER AS x"#;
        assert_eq!(security(view), Some(Security::Definer));
        assert_eq!(security("CREATE VIEW v AS SELECT SECURITY INVOKER"), None);
        assert_eq!(security("CREATE VIEW v COMMENT 'é"), None);
    }

    #[test]
    fn transforms_give_their_column() {
        let table =
            r#"CREATE TABLE t (a int) WITH (partitioning = ARRAY['day(ts)','hour(ts)','bucket("a, b", 4)','c'])"#;
        assert_eq!(partition_columns(table), ["ts", "a, b", "c"]);
        assert_eq!(partition_columns("WITH (partitioned_by = ARRAY['Price (net)'], x = ARRAY['y'])"), ["price (net)"]);
        assert!(partition_columns("CREATE TABLE t (a int) COMMENT 'partitioning = ARRAY[''a'']'").is_empty());
    }
}
