//! Writes random queries over small VALUES, each with one right result. Every table has the integers `a`, `b` and `c`.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub(crate) fn query(seed: u64) -> String {
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let mut generator = Generator { rng, names: 0, ctes: Vec::new() };
    // Most are shallow, because each further operator is a chance to hide a wrong row.
    let body = generator.query([0, 0, 1, 1, 1, 1, 2, 3][seed as usize % 8], &[]);
    let condition = generator.condition(0, &["a", "b", "c"].map(String::from));
    match generator.below(4) {
        0 => format!("SELECT {} FROM ({body}) ORDER BY 1", generator.pick(&["a", "b", "c"])),
        1 => format!("SELECT c, a, a + b, b, b AS again FROM ({body}) ORDER BY a, b DESC, c"),
        _ => format!("SELECT * FROM ({body}) WHERE {condition} ORDER BY a, b, c"),
    }
}

struct Generator {
    rng: TestRng,
    names: u32,
    ctes: Vec<String>,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.rng.next_u32() as usize % bound
    }

    fn pick(&mut self, choices: &[impl ToString]) -> String {
        choices[self.below(choices.len())].to_string()
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }

    /// `outer` lists the columns of enclosing queries.
    fn query(&mut self, depth: u32, outer: &[String]) -> String {
        match self.below(12) {
            0 | 1 if depth > 0 => {
                let operator = self.pick(&["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "EXCEPT ALL"]);
                format!("({}) {operator} ({})", self.query(depth - 1, outer), self.query(depth - 1, outer))
            }
            2 if depth > 0 => {
                let (name, definition) = (self.name(), self.query(depth - 1, outer));
                self.ctes.push(name.clone());
                let body = self.select(depth, outer);
                self.ctes.pop();
                format!("SELECT * FROM (WITH {name} AS ({definition}) {body})")
            }
            3 => {
                let end = self.pick(&[", b, c LIMIT 2", ", c DESC, b OFFSET 1", " FETCH FIRST 2 ROWS WITH TIES", ""]);
                format!("SELECT * FROM ({}) ORDER BY a{end}", self.select(depth, outer))
            }
            _ => self.select(depth, outer),
        }
    }

    fn select(&mut self, depth: u32, outer: &[String]) -> String {
        let (from, own) = self.from(depth, outer);
        let visible = [&own, &own, outer].concat();
        let filter =
            if self.below(3) > 0 { format!(" WHERE {}", self.condition(depth, &visible)) } else { String::new() };
        let [x, y, z] = [(); 3].map(|()| self.pick(&own));
        let call = self.pick(&["count(*)".into(), format!("sum({z})"), format!("max({z} + 1)"), format!("count({z})")]);
        let (items, grouping) = match self.below(12) {
            0 => ([call, format!("max({x})"), format!("count(*) FILTER (WHERE {y} > 0)")], String::new()),
            1 => ([x.clone(), format!("{y} + 1"), call], " GROUP BY 1, 2".into()),
            2 => {
                let having = self.condition(0, &[x.clone(), y.clone(), call.clone()]);
                ([x.clone(), y.clone(), call], format!(" GROUP BY {x}, {y} HAVING {having}"))
            }
            3 | 4 => {
                let sets = self.pick(&["ROLLUP (X, Y)", "X, ROLLUP (Y)", "GROUPING SETS ((X), (Y))", "CUBE (Y, X)"]);
                let last = self.pick(&[call, format!("grouping({x}, {y})")]);
                ([x.clone(), y.clone(), last], format!(" GROUP BY {}", sets.replace('X', &x).replace('Y', &y)))
            }
            5 | 6 => {
                let over =
                    self.pick(&[format!("PARTITION BY {x}"), format!("PARTITION BY {x} ORDER BY {y}"), String::new()]);
                let second = self.pick(&[y.clone(), y.clone(), format!("count(*) OVER (PARTITION BY {y})")]);
                ([x, second, format!("{call} OVER ({over})")], String::new())
            }
            7 => ([x.clone(), x, y], String::new()),
            _ => ([(); 3].map(|()| self.scalar(depth, &visible)), String::new()),
        };
        let ([a, b, c], distinct) = (items, if self.below(8) == 0 { "DISTINCT " } else { "" });
        format!("SELECT {distinct}{a} AS a, {b} AS b, {c} AS c FROM {from}{filter}{grouping}")
    }

    fn from(&mut self, depth: u32, outer: &[String]) -> (String, Vec<String>) {
        let (mut text, mut all) = self.table(depth, outer);
        // The ON clause of a join sees only the tables since the last comma.
        let mut joined = all.clone();
        for _ in 0..[0, 0, 1, 1, 2][self.below(5)] {
            let kind = self.pick(&[",", ",", " CROSS JOIN", " JOIN", " LEFT JOIN", " RIGHT JOIN", " FULL JOIN"]);
            let may_be_lateral = !kind.contains("RIGHT") && !kind.contains("FULL");
            if kind == "," {
                joined.clear();
            }
            let (table, columns) = match self.below(8) {
                0 if may_be_lateral && depth > 0 && !joined.is_empty() => {
                    let query = self.query(depth - 1, &[&joined, outer].concat());
                    self.aliased(format!("LATERAL ({query})"))
                }
                1 if kind == " CROSS JOIN" => {
                    let (name, element) = (self.name(), self.pick(&joined));
                    (format!("UNNEST(ARRAY[{element}, 1]) {name} (a)"), vec![format!("{name}.a")])
                }
                _ => self.table(depth.saturating_sub(1), outer),
            };
            joined.extend(columns.clone());
            all.extend(columns);
            text += &format!("{kind} {table}");
            if kind != "," && kind != " CROSS JOIN" {
                // Only an inner join may have a correlated subquery there.
                text += &format!(" ON {}", self.condition(if kind == " JOIN" { depth.min(1) } else { 0 }, &joined));
            }
        }
        (text, all)
    }

    fn table(&mut self, depth: u32, outer: &[String]) -> (String, Vec<String>) {
        let source = if !self.ctes.is_empty() && self.below(2) == 0 {
            self.pick(&self.ctes.clone())
        } else if depth > 0 && self.below(5) > 0 {
            format!("({})", self.query(depth - 1, outer))
        } else {
            let first = format!("({}, {}, {})", self.below(3), self.below(3), self.below(3));
            let more = (0..=self.below(3)).map(|_| format!(", ({})", [(); 3].map(|()| self.constant()).join(", ")));
            format!("(VALUES {first}{})", more.collect::<String>())
        };
        self.aliased(source)
    }

    fn aliased(&mut self, source: String) -> (String, Vec<String>) {
        let name = self.name();
        (format!("{source} {name} (a, b, c)"), ["a", "b", "c"].map(|column| format!("{name}.{column}")).into())
    }

    fn constant(&mut self) -> String {
        self.pick(&["0", "1", "2", "CAST(NULL AS integer)"])
    }

    fn scalar(&mut self, depth: u32, columns: &[String]) -> String {
        let [x, y] = [(); 2].map(|()| self.pick(columns));
        match self.below(20) {
            0 => self.constant(),
            1 | 2 => format!("{x} + {y}"),
            3 | 4 => format!("coalesce({x}, 1)"),
            5 => format!("CASE WHEN {} THEN {x} ELSE 1 - {y} END", self.atom(0, columns)),
            6 if depth > 0 => format!("(SELECT max(b) FROM ({}))", self.query(0, columns)),
            _ => x,
        }
    }

    fn condition(&mut self, depth: u32, columns: &[String]) -> String {
        let [p, q, r] = [(); 3].map(|()| self.atom(depth, columns));
        match self.below(10) {
            0 | 1 => format!("{p} AND {q}"),
            2 => format!("{p} OR {q}"),
            3 => format!("({p} AND {q}) OR ({r} AND {p})"),
            4 => format!("{p} OR ({q} AND {p})"),
            _ => p,
        }
    }

    fn atom(&mut self, depth: u32, columns: &[String]) -> String {
        let [x, y] = [(); 2].map(|()| self.pick(columns));
        let comparison = self.pick(&["=", "<>", "<=", ">=", ">", "IS DISTINCT FROM"]);
        let not = self.pick(&["", "NOT "]);
        match self.below(24) {
            0..=2 => format!("{x} IS {not}NULL"),
            3 => format!("{x} {not}IN (0, 2, {y})"),
            4 => format!("{} {comparison} 1", self.below(3)),
            5 if depth > 0 => format!("{not}EXISTS ({})", self.query(depth.min(2) - 1, columns)),
            6 if depth > 0 => format!("{x} {not}IN (SELECT a FROM ({}))", self.query(0, columns)),
            7 if depth > 0 => format!("{x} >= ALL (SELECT c FROM ({}))", self.query(0, columns)),
            8..=14 => format!("{x} {comparison} {y}"),
            _ => format!("{} {comparison} {}", self.scalar(depth, columns), self.below(2)),
        }
    }
}
