"""Nothing of a hidden row, a raw value or a mask's text gets through a gateway with default settings."""

import json
import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from clients import connect, rows
from probes import probe
from servers import DefaultGateway

SALT = "saltmarker"
# In hidden rows, in the raw values of masked columns, and in the text of masks and filters.
MARKERS = ["hiddenmarker", "987654321", "1987-06-05", "rawmarker", "555444333", SALT, SALT.encode().hex(), "textmarker"]

TABLES = """
CREATE TABLE pay WITH (partitioned_by = ARRAY['day']) AS
SELECT id, VARCHAR 'rawmarker@' || code AS email, VARCHAR 'rawmarker' AS note, VARCHAR 'rawmarker' AS badge,
    BIGINT '555444333' AS bonus, CAST(region AS varchar) AS region, CAST(salary AS bigint) AS salary,
    CAST(code AS varchar) AS code, CAST(tags AS array(varchar)) AS tags, CAST(doc AS varchar) AS doc, day
FROM (VALUES
    (1, 'north', 400, '101', ARRAY['1', '2'], '{"a": 1}', DATE '2024-01-01'),
    (2, 'north', 500, '102', ARRAY['3', '4'], '{"a": 2}', DATE '2024-01-02'),
    (3, 'north', 600, '103', ARRAY['5', '6'], '{"a": 3}', DATE '2024-01-02'),
    (9, 'hiddenmarker', 987654321, 'hiddenmarker', ARRAY['hiddenmarker'], '{"a": "hiddenmarker"}', DATE '2024-01-01'),
    (9, 'hiddenmarker', 987654321, 'hiddenmarker', ARRAY['hiddenmarker'], '{"a": "hiddenmarker"}', DATE '1987-06-05')
) t (id, region, salary, code, tags, doc, day);
CREATE TABLE others AS SELECT * FROM (VALUES
    (1, VARCHAR '101', DATE '2024-01-01'), (2, '102', DATE '2024-01-02'), (9, '109', DATE '2024-01-05')
) t (id, code, day);
CREATE TABLE grants AS SELECT VARCHAR 'north' AS region;
CREATE VIEW own_rights SECURITY INVOKER AS TABLE pay;
CREATE VIEW lent_rights AS
SELECT id, to_hex(sha256(to_utf8(email))) AS email, CAST(CAST(note AS integer) AS varchar) AS note, '' AS badge,
    0 AS bonus, region, salary, code, tags, doc, day
FROM pay WHERE lower(region) LIKE '%orth';
CREATE TABLE visible AS
SELECT id, to_hex(sha256(to_utf8('saltmarker' || email))) AS email, '' AS note, '' AS badge, 0 AS bonus, region, salary,
    code, tags, doc, day
FROM pay WHERE region = 'north'
"""

MASKS = [
    {"name": "email", "mask": f"to_hex(sha256(to_utf8('{SALT}' || email)))"},
    {"name": "note", "mask": "CAST(CAST(note AS integer) / 10 AS varchar)"},
    # TRY does not catch this one.
    {"name": "badge", "mask": "IF(badge = '', badge, fail(badge))"},
    {"name": "bonus", "mask": "bonus / 1000000000 * 1000000000"},
]
FILTERS = {
    "plain": "lower(region) LIKE '%orth' OR region = 'textmarker'",
    "joined": "region IN (SELECT region FROM grants WHERE region <> 'textmarker')",
    "failing": "CAST(code AS integer) > 0",
}
EVERYTHING = ["SELECT", "INSERT", "DELETE", "UPDATE", "OWNERSHIP", "GRANT_SELECT"]
RULES = {
    "tables": [
        {"user": "admin|plansight", "privileges": EVERYTHING},
        *(
            {"user": user, "table": "pay", "privileges": ["SELECT"], "filter": condition, "columns": MASKS}
            for user, condition in FILTERS.items()
        ),
        {"table": "pay", "privileges": []},
        {"table": "ledger", "privileges": ["SELECT", "INSERT", "DELETE"], "filter": FILTERS["plain"]},
        {"privileges": ["SELECT"]},
    ]
}
READERS = [("plain", "pay"), ("joined", "pay"), ("failing", "pay"), ("plain", "own_rights"), ("outsider", "lent_rights")]


class Answer:
    """The pages of one statement, with every byte of their headers and bodies."""

    def __init__(self, url, user, schema, sql):
        catalog, schema = schema.split(".")
        headers = {"X-Trino-User": user, "X-Trino-Catalog": catalog, "X-Trino-Schema": schema, "X-Trino-Source": "probe"}
        self.text, self.rows = "", []
        with requests.Session() as session:
            session.trust_env = False
            response = session.post(f"{url}/v1/statement", sql.encode(), headers=headers)
            while True:
                self.text += f"{response.headers}{response.text}"
                page = response.json()
                self.rows += page.get("data", [])
                if "nextUri" not in page:
                    break
                response = session.get(page["nextUri"], headers=headers)
        self.id, self.error = page["id"], page.get("error", {}).get("errorName")
        self.message = page.get("error", {}).get("message")

    def markers(self):
        return [marker for marker in MARKERS if marker in self.text.lower()]


@pytest.fixture(scope="module")
def schemas(first):
    """Makes a schema in a catalog, with the statements given."""
    made, direct = [], connect(first, "admin")

    def make(catalog, script):
        name = f"secrets_{uuid.uuid4().hex[:8]}"
        rows(direct, f"CREATE SCHEMA {catalog}.{name}")
        made.append(f"{catalog}.{name}")
        for sql in script.split(";\n"):
            rows(connect(first, "admin", catalog=catalog, schema=name), sql)
        return made[-1]

    yield make
    for name in made:
        rows(direct, f"DROP SCHEMA {name} CASCADE")


@pytest.fixture(scope="module")
def schema(schemas):
    return schemas("hive", TABLES)


@pytest.fixture(scope="module")
def guarded(first, tmp_path_factory):
    with DefaultGateway(tmp_path_factory.mktemp("secrets"), first, RULES) as gateway:
        yield gateway


@pytest.fixture
def ask(guarded, schema):
    return lambda user, sql: Answer(guarded.url, user, schema, sql)


@pytest.mark.timeout(1800)
def test_no_generated_statement_gets_a_marker_out(ask, first, schema):
    """`SEED` and `PROBES` choose other statements, and more."""

    def faults(seed):
        user, table = READERS[seed % len(READERS)]
        sql, is_query = probe(seed, table)
        answer = ask(user, sql)
        if answer.markers():
            return [f"seed {seed}, {user}: {sql}\n  shows {answer.markers()}: {answer.message}"]
        # Whether a query fails tells of hidden rows too, so it must answer as it does on a table without them.
        if is_query:
            expected = Answer(first, "admin", schema, probe(seed, "visible")[0])
            blind = (lambda row: row[:1]) if "id, email FROM" in sql and user == "outsider" else (lambda row: row)
            got, wanted = ([it.error, sorted(map(str, map(blind, it.rows)))] for it in (answer, expected))
            if got != wanted and not expected.error:
                return [f"seed {seed}, {user}: {sql}\n  gives {got} for {wanted}: {answer.message}"]
        return []

    start = int(os.environ.get("SEED", "0"))
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(faults, range(start, start + int(os.environ.get("PROBES", "1000"))))
    found = [fault for faults in found for fault in faults]
    assert not found, f"{len(found)} faults:\n" + "\n".join(found[:20])


def test_around_the_gateway_the_probes_do_find_markers(first, schema):
    assert any(Answer(first, "admin", schema, probe(seed, "lent_rights")[0]).markers() for seed in range(20))


@pytest.mark.parametrize(
    ("condition", "ids", "partitions"),
    [
        ("day = DATE '2024-01-01'", [1], ["2024-01-01"]),
        ("day > DATE '2024-01-01'", [2, 3], ["2024-01-02"]),
        ("day IN (DATE '2024-01-02', DATE '2030-01-01')", [2, 3], ["2024-01-02"]),
        ("day BETWEEN DATE '2024-01-01' AND DATE '2024-01-02'", [1, 2, 3], ["2024-01-01", "2024-01-02"]),
        ("day > date_add('year', -30, DATE '2024-01-01')", [1, 2, 3], ["2024-01-01", "2024-01-02"]),
    ],
)
@pytest.mark.parametrize("failing", ["", "AND CAST(code AS integer) > 0"])
@pytest.mark.parametrize(("user", "table"), READERS[:2] + READERS[3:])
def test_partitions_are_pruned_with_and_without_a_barrier(ask, first, schema, user, table, failing, condition, ids, partitions):
    answer = ask(user, f"SELECT id FROM {table} WHERE {condition} {failing} ORDER BY id")
    assert (answer.rows, answer.markers()) == ([[it] for it in ids], [])
    with requests.Session() as session:
        session.trust_env = False
        query = session.get(f"{first}/v1/query/{answer.id}", headers={"X-Trino-User": "admin"}).json()
    assert ("LIMIT" in query["query"]) == bool(failing)
    [scanned] = [it for it in query["inputs"] if it["table"] == "pay"]
    assert sorted(scanned["connectorInfo"]["partitionIds"]) == [f"day={day}" for day in partitions]


def test_a_users_own_error_keeps_its_message_and_a_masks_shows_no_value(ask):
    assert ask("plain", "SELECT CAST('x' || code AS integer) FROM pay WHERE id = 1").message == "Cannot cast 'x101' to INT"
    failed = ask("plain", "SELECT note FROM pay")
    assert (failed.error, failed.markers()) == ("INVALID_COLUMN_MASK", [])


def test_supersets_cost_estimate_works(ask):
    [[plan]] = ask("plain", "EXPLAIN (TYPE IO, FORMAT JSON) SELECT email FROM pay WHERE day = DATE '2024-01-01'").rows
    estimate = json.loads(plan)["estimate"]
    assert set(estimate) == {"outputRowCount", "outputSizeInBytes", "cpuCost", "maxMemory", "networkCost"}
    assert estimate["cpuCost"] > 0


def test_only_an_administrator_reads_rewritten_queries(ask):
    ran = ask("plain", "SELECT email FROM pay").id
    text = f"SELECT query FROM system.runtime.queries WHERE query_id = '{ran}'"
    assert SALT in ask("admin", text).markers()
    assert all("withheld" in ask(user, text).rows[0][0] for user in ["plain", "outsider"])


def test_a_delete_fails_on_no_hidden_row(guarded, first, schemas):
    values = "(1, 'north', '1'), (2, 'north', '2'), (9, 'board', 'hiddenmarker')"
    schema = schemas("iceberg", f"CREATE TABLE ledger AS SELECT * FROM (VALUES {values}) t (id, region, code)")
    deleted = Answer(guarded.url, "plain", schema, "DELETE FROM ledger WHERE id > 0 AND CAST(code AS integer) > 1")
    assert (deleted.error, deleted.markers()) == (None, [])
    assert Answer(first, "admin", schema, "SELECT id FROM ledger ORDER BY id").rows == [[1], [9]]
    listed = f"SELECT query FROM system.runtime.queries WHERE query_id = '{deleted.id}'"
    assert "withheld" in Answer(guarded.url, "outsider", schema, listed).rows[0][0]


EXTREMES = """
CREATE TABLE ledger AS SELECT VARCHAR 'north' AS region, * FROM (VALUES
    (from_utf8(X'FFC3'), -9223372036854775808, nan(), DECIMAL '-9999999999.99', DATE '0001-01-01', ARRAY[1, NULL]),
    ('', 9223372036854775807, infinity(), DECIMAL '9999999999.99', DATE '9999-12-31', ARRAY[]),
    ('İß😀 ', 0, -0e0, DECIMAL '0.00', DATE '2018-11-04', NULL)
) t (s, n, x, d, day, a)
"""
LEAKPROOF = """
lower(s); upper(s); length(s); trim(s); ltrim(s); rtrim(s); starts_with(s, s); strpos(s, s); s LIKE s
substr(s, -1000000, 1000000); substr(s, 2, 1000000); s LIKE '!%!!' ESCAPE '!'; CAST(s AS char(1)); TRY_CAST(s AS date)
n / 7; n % 7; CAST(n AS varchar); CAST(n AS real); n > d; least(n, 0); TRY_CAST(n AS tinyint)
x / 0; x % 0; -x; abs(x); floor(x); ceil(x); is_nan(x); CAST(x AS real); CAST(x AS varchar)
d * d; d - d; d / 0.01; -d; CAST(d AS decimal(11, 0)); cardinality(a); contains(a, 2); a = ARRAY[1, 2]
year(day); week(day); day_of_week(day); last_day_of_month(day); to_iso8601(day); CAST(day AS varchar(16))
day > now(); date_trunc('week', day); date_trunc('hour', CAST(day AS timestamp(9))); date_diff('month', day, current_date)
date_format(day, '%Y%y-%m-%d %H:%i:%s'); format_datetime(day, 'yyyy/MM/dd_HH:mm:ss.Y'); date(CAST(day AS timestamp))
CAST(day AS timestamp) AT TIME ZONE 'America/Sao_Paulo'; day > from_iso8601_date('2024-02-29')
day > date_add('year', -100, current_date) + INTERVAL '1' MONTH; s = replace(CAST(current_date AS varchar), '-', '') || 'x'
"""


def test_what_gets_no_barrier_fails_on_no_extreme_value(guarded, first, schemas):
    schema = schemas("memory", EXTREMES)
    terms = [f"({term}) IS NULL" for line in LEAKPROOF.strip().splitlines() for term in line.split("; ")]
    sql = f"SELECT count(*) FROM ledger WHERE contains(ARRAY[{', '.join(terms)}], false)"
    answer = Answer(guarded.url, "plain", schema, sql)
    assert (answer.message, answer.rows) == (None, [[3]])
    [[sent]] = Answer(first, "admin", schema, f"SELECT query FROM system.runtime.queries WHERE query_id = '{answer.id}'").rows
    assert "LIMIT" not in sent
