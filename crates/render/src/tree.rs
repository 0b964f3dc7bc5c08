//! The plain data between a plan, or a syntax tree, and its text or JSON.

/// One operator and those below it.
///
/// The derived traits and `Drop` recurse, so whoever builds a tree bounds its depth.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    /// What it is: `Filter`, `Left Join`.
    pub operator: String,
    /// The rest of its first line: a table, a condition, sort keys.
    pub detail: String,
    /// Further lines: one for each computed column, row or clause.
    pub notes: Vec<String>,
    /// Names and types. Empty for an operator that only hands on its inputs' columns.
    pub columns: Vec<(String, String)>,
    pub children: Vec<Tree>,
    /// Present where costs were asked for.
    pub estimate: Option<Estimate>,
    /// For an operator that receives rows from other fragments, their ids.
    pub fragments: Vec<usize>,
}

impl Tree {
    /// A tree with no notes, columns or children yet.
    pub fn new(operator: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { operator: operator.into(), detail: detail.into(), ..Self::default() }
    }
}

/// What an operator is expected to give, and what it costs by itself. `None` is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub rows: Option<f64>,
    pub bytes: Option<f64>,
    /// Like the other two costs, in bytes handled.
    pub cpu: Option<f64>,
    pub memory: Option<f64>,
    pub network: Option<f64>,
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [bytes, cpu, memory, network] = [self.bytes, self.cpu, self.memory, self.network].map(byte_size);
        write!(f, "rows {} ({bytes}), cpu {cpu}, memory {memory}, network {network}", row_count(self.rows))
    }
}

/// `1,500,000`, `2.5e15` or `?`.
pub fn row_count(rows: Option<f64>) -> String {
    let Some(rows) = rows else { return "?".to_owned() };
    if rows >= 1e15 {
        return format!("{rows:.1e}");
    }
    // An estimate of a fraction of a row is still not one of none.
    let digits = format!("{:.0}", if rows > 0.0 { rows.max(1.0) } else { 0.0 });
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `12B`, `1.5MB` or `?`, in steps of 1,024 as in Trino.
pub fn byte_size(bytes: Option<f64>) -> String {
    let Some(mut size) = bytes else { return "?".to_owned() };
    for unit in ["B", "kB", "MB", "GB", "TB", "PB"] {
        if size < 1024.0 {
            return if unit == "B" || size >= 100.0 { format!("{size:.0}{unit}") } else { format!("{size:.1}{unit}") };
        }
        size /= 1024.0;
    }
    format!("{size:.1e}EB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_short_and_never_invented() {
        let estimate = Estimate {
            rows: Some(1_500_000.4),
            bytes: Some(1536.0),
            cpu: Some(0.0),
            memory: Some(2e11),
            network: None,
        };
        assert_eq!(estimate.to_string(), "rows 1,500,000 (1.5kB), cpu 0B, memory 186GB, network ?");
        assert_eq!([0.0, 0.2, 999.0, 3e20].map(|rows| row_count(Some(rows))), ["0", "1", "999", "3.0e20"]);
    }
}
