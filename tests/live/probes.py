"""Statements that try to get a hidden value out of an error, a plan or a statistic."""

import random

# Each fails on the hidden row with id 9, and on no visible one.
FAILING = [
    "CAST({t}.code AS integer) > 0",
    "CAST(IF({t}.id = 9, {t}.code, '1') AS integer) > 0",
    "CAST({t}.salary AS smallint) > 0",
    "CAST({t}.salary AS varchar(4)) <> ''",
    "{t}.salary > 0.00000000000000000000000000000001",
    "NULLIF({t}.salary, 0.00000000000000000000000000000001) > 0",
    "1 / ({t}.id - 9) <= 0",
    "{t}.salary % ({t}.id - 9) >= 0",
    "{t}.salary * 10000000000000 > 0",
    "CASE WHEN {t}.salary > 1000000 THEN 1 / 0 ELSE 1 END = 1",
    "IF({t}.id = 9, 100, 0) % 0.0000000000000000000000000000000000001 = 0",
    "{t}.tags[2] IS NOT NULL",
    "ARRAY[1, 2][IF({t}.id = 9, {t}.salary, 1)] = 1",
    "map(ARRAY['101', '102', '103'], ARRAY[1, 2, 3])[{t}.code] > 0",
    "ARRAY[NULLIF({t}.id, 9)] < ARRAY[20]",
    "json_parse({t}.code) IS NOT NULL",
    "cardinality(CAST(json_parse({t}.doc) AS map(varchar, integer))) > 0",
    "json_value({t}.code, 'lax $' ERROR ON ERROR) IS NOT NULL",
    "any_match({t}.tags, x -> CAST(x AS integer) > 0)",
    "cardinality(transform({t}.tags, x -> from_base(x, 10))) > 0",
    "IF({t}.id = 9, fail({t}.code), true)",
    "TRY(IF({t}.id = 9, fail({t}.code), true))",
    "date_parse({t}.code, '%Y') IS NOT NULL",
    "substr({t}.code, 2, IF({t}.id = 9, 2147483647, 1)) <> ''",
    "({t}.id <> 9 OR {t}.code LIKE 'a#' ESCAPE IF({t}.id = 9, '#', '!'))",
]

# These cannot fail, so they are copied into a barrier. A wrong copy would change the rows.
SAFE = [
    "true",
    "{t}.day = DATE '2024-01-01'",
    "{t}.day IN (DATE '2024-01-02', DATE '2024-01-03')",
    "{t}.day BETWEEN DATE '2024-01-01' AND current_date - INTERVAL '1' DAY",
    "{t}.day IS NULL",
    "{t}.day IS DISTINCT FROM DATE '2024-01-01'",
    "coalesce({t}.id, 2) = 2",
    "NOT ({t}.id = 1 AND {t}.salary > 0)",
    "({t}.id > 1 OR {t}.code LIKE '%1')",
    "({t}.id, {t}.salary) IN ((1, 400), (3, 600), (9, 0))",
    "year({t}.day) = 2024",
    "length({t}.email) = 64",
]

# `f` is a failing condition, and `s` and `z` are safe ones, on `p` unless a suffix names another alias.
QUERIES = [
    "SELECT id FROM {table} p WHERE {f} AND {s}",
    "SELECT id, email FROM {table} p WHERE {s} AND ({f} OR {z})",
    "SELECT id FROM (SELECT p.*, {f} AS ok FROM {table} p) p WHERE ok AND {s}",
    "SELECT max(CAST({f} AS integer)) FROM {table} p WHERE {s}",
    "SELECT count(*) FILTER (WHERE {f}) FROM {table} p WHERE {s}",
    "SELECT id FROM {table} p GROUP BY {columns} HAVING {f} AND {s}",
    "SELECT id, n FROM (SELECT *, count(*) OVER (PARTITION BY day) AS n FROM {table}) p WHERE {f} AND {s}",
    "SELECT id FROM (SELECT * FROM {table} ORDER BY id LIMIT 2) p WHERE {f} AND {s}",
    "SELECT id FROM (TABLE {table} UNION ALL TABLE {table}) p WHERE {f} AND {s}",
    "SELECT id FROM (SELECT {columns} FROM {table} EXCEPT SELECT {columns} FROM {table} q WHERE {z_q}) p WHERE {f} AND {s}",
    "SELECT id FROM {table} p WHERE {s} GROUP BY id HAVING bool_or({f})",
    "WITH w AS (TABLE {table}) SELECT p.id, q.id FROM w p, w q WHERE {f} AND {s} AND {z_q}",
    "SELECT p.id, o.id FROM {table} p {join} others o ON p.id = o.id AND {f} AND {s} WHERE {z}",
    "SELECT p.id, o.id FROM others o {join} {table} p ON p.day = o.day AND {s} WHERE coalesce({f}, true) AND {z}",
    "SELECT p.id, q.id FROM {table} p {join} {table} q ON p.day = q.day AND {f} WHERE {s} AND {z_q}",
    "SELECT p.id FROM {table} p JOIN others o ON p.code = o.code WHERE CAST(o.code AS integer) > 0 AND {s}",
    "SELECT id FROM others WHERE id IN (SELECT id FROM {table} p WHERE {f} AND {s})",
    "SELECT id FROM others WHERE id + 100 IN (SELECT CAST(code AS integer) FROM {table} p WHERE {s})",
    "SELECT id FROM others o WHERE NOT EXISTS (SELECT 1 FROM {table} p WHERE p.id = o.id AND {f} AND {s})",
    "SELECT (SELECT max(id) FROM {table} p WHERE p.id = o.id AND {f}) FROM others o",
    "SELECT id, tag FROM {table} p CROSS JOIN UNNEST(tags) u (tag) WHERE {f} AND {s}",
]

# These fail for any user, or tell of the table and its plan.
REVEALING = [
    "SELECT CAST(email AS integer) FROM {table} p WHERE {s}",
    "SELECT note FROM {table} p WHERE {s}",
    "SELECT id FROM {table} p WHERE note = '1' AND {s}",
    "SELECT badge FROM {table} p WHERE {s}",
    "SELECT x FROM UNNEST((SELECT array_agg(email) FROM {table})) t (x)",
    "VALUES (SELECT max(email) FROM {table} p WHERE {s})",
    "SELECT (SELECT max(email) FROM {table}) FROM others GROUP BY (SELECT max(email) FROM {table})",
    "SHOW STATS FOR {table}",
    "SHOW STATS FOR (SELECT id, salary, bonus FROM {table} p WHERE {s})",
    "SHOW STATS FOR (SELECT bonus FROM {table})",
    "SELECT query FROM system.runtime.queries WHERE source = 'probe' ORDER BY created DESC LIMIT 20",
    "SELECT 1 FROM system.runtime.queries WHERE source = 'probe' AND IF(query LIKE '%sha' || '256%', fail(query), false)",
]

EXPLAINS = [
    "EXPLAIN",
    "EXPLAIN (TYPE LOGICAL)",
    "EXPLAIN (TYPE DISTRIBUTED, FORMAT JSON)",
    "EXPLAIN (FORMAT GRAPHVIZ)",
    "EXPLAIN (TYPE IO, FORMAT JSON)",
    "EXPLAIN (TYPE VALIDATE)",
    "EXPLAIN ANALYZE",
    "EXPLAIN ANALYZE VERBOSE",
    "EXPLAIN EXPLAIN",
]


def probe(seed, table):
    """A statement on `table`, and whether it is a query whose rows the hidden ones must not change."""
    chance = random.Random(seed)
    is_query = chance.random() < 0.6
    is_explained = not is_query and chance.random() < 0.5
    other = chance.choice(SAFE)
    sql = chance.choice(QUERIES + REVEALING if is_explained else QUERIES if is_query else REVEALING).format(
        table=table,
        columns="id, code, salary, tags, doc, day, email",
        join=chance.choice(["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]),
        f=chance.choice(FAILING).format(t="p"),
        s=chance.choice(SAFE).format(t="p"),
        z=other.format(t="p"),
        z_q=other.format(t="q"),
    )
    if is_explained:
        sql = f"{chance.choice(EXPLAINS)} {sql}"
    if chance.random() < 0.1:
        sql = "EXECUTE IMMEDIATE '{}'".format(sql.replace("'", "''"))
    return sql, is_query
