//! How Iceberg makes a partition's value from a column's.

use std::fmt;

use plansight_base::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    Identity,
    Year,
    Month,
    Day,
    Hour,
    /// A hash, into so many buckets.
    Bucket(u32),
    /// To so many characters, or to a multiple of so much.
    Truncate(u32),
    /// Always NULL.
    Void,
}

/// One item of a table's `partitioning`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionField {
    pub column: Name,
    pub transform: Transform,
}

impl PartitionField {
    /// Reads `region`, `day(placed)` or `bucket("a, b", 16)`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let Some((function, rest)) = text.split_once('(').filter(|_| !text.starts_with('"')) else {
            return Some(Self { column: column_name(text)?, transform: Transform::Identity });
        };
        let (function, arguments) = (function.trim_end().to_ascii_lowercase(), rest.strip_suffix(')')?);
        let sized = |transform: fn(u32) -> Transform| {
            let (column, size) = arguments.rsplit_once(',')?;
            Some((column, transform(size.trim().parse().ok()?)))
        };
        let (column, transform) = match function.as_str() {
            "year" => (arguments, Transform::Year),
            "month" => (arguments, Transform::Month),
            "day" => (arguments, Transform::Day),
            "hour" => (arguments, Transform::Hour),
            "void" => (arguments, Transform::Void),
            "bucket" => sized(Transform::Bucket)?,
            "truncate" => sized(Transform::Truncate)?,
            _ => return None,
        };
        Some(Self { column: column_name(column.trim())?, transform })
    }
}

fn column_name(written: &str) -> Option<Name> {
    match written.strip_prefix('"') {
        Some(rest) => Some(plansight_base::fold_case(&rest.strip_suffix('"')?.replace("\"\"", "\""))),
        None => is_word(written).then(|| plansight_base::fold_case(written)),
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// As Trino writes it.
impl fmt::Display for PartitionField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.column;
        let column = if is_word(name) { name.to_string() } else { format!("\"{}\"", name.replace('"', "\"\"")) };
        match self.transform {
            Transform::Identity => f.write_str(&column),
            Transform::Year => write!(f, "year({column})"),
            Transform::Month => write!(f, "month({column})"),
            Transform::Day => write!(f, "day({column})"),
            Transform::Hour => write!(f, "hour({column})"),
            Transform::Void => write!(f, "void({column})"),
            Transform::Bucket(count) => write!(f, "bucket({column}, {count})"),
            Transform::Truncate(width) => write!(f, "truncate({column}, {width})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_written_as_it_is_read() {
        for text in ["region", r#""day(x)""#, "hour(ts)", r#"bucket("a, ""b""", 4)"#, "truncate(c, 2)", "void(c)"] {
            assert_eq!(PartitionField::parse(text).unwrap().to_string(), text);
        }
        assert_eq!(PartitionField::parse(" BUCKET( Id ,16 ) ").unwrap().to_string(), "bucket(id, 16)");
    }

    #[test]
    fn other_texts_are_no_field() {
        for text in ["", "\"", "a b", "day(", "day(a, 1)", "bucket(a)", "bucket(a, -1)", "zorder(a)"] {
            assert_eq!(PartitionField::parse(text), None, "{text}");
        }
    }
}
