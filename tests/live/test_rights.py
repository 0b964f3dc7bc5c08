"""What the gate refuses beyond Trino's own rules, and what the cluster holds afterwards."""

import http.client
import json
import os
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from clients import column, connect, failure, rows
from servers import Gateway, cluster

SCHEMA = f"rights_{uuid.uuid4().hex}"
HIVE, ICEBERG, MEMORY = (f"{catalog}.{SCHEMA}" for catalog in ("hive", "iceberg", "memory"))
EVERY_RIGHT = ["SELECT", "INSERT", "UPDATE", "DELETE", "OWNERSHIP", "GRANT_SELECT"]
RULES = {
    "schemas": [{"user": "admin", "owner": True}],
    "tables": [
        {"user": "admin|plansight", "privileges": EVERY_RIGHT},
        {"user": "reader", "table": "salaries", "privileges": []},
        {"user": "reader", "table": "people", "privileges": ["SELECT"], "columns": [{"name": "ssn", "allow": False}]},
        {"table": "pay_.*|model(__dbt_tmp|__dbt_backup)?", "privileges": EVERY_RIGHT, "filter": "region = 'north'"},
        {"user": "writer", "table": "own_.*", "privileges": EVERY_RIGHT},
        {"privileges": ["SELECT"]},
    ],
    "functions": [{"user": "admin", "privileges": ["EXECUTE"]}, {"function": "shown", "privileges": ["EXECUTE"]}],
    "procedures": [{"privileges": ["EXECUTE"]}],
}
GUARD = '[[guards]]\nname = "pruned"\ntype = "require_partition_filter"\ntables = "*.*.hashed"\n'
TWO_REGIONS = "SELECT * FROM (VALUES ('north', 1), ('south', 1)) t (region, day)"


@pytest.fixture(scope="module")
def around(first):
    """A connection around the gateway, with a schema in each catalog."""
    connection = connect(first, "admin")
    for schema in HIVE, ICEBERG, MEMORY:
        rows(connection, f"CREATE SCHEMA {schema}")
    yield connection
    for schema in HIVE, ICEBERG, MEMORY:
        rows(connection, f"DROP SCHEMA {schema} CASCADE")


def gateway_to(url, folder, *lines):
    gateway = Gateway(folder, f"{cluster('first', url, *lines)}\n{GUARD}")
    gateway.rules.write_text(json.dumps(RULES))
    return gateway


@pytest.fixture(scope="module")
def user(first, tmp_path_factory):
    with gateway_to(first, tmp_path_factory.mktemp("rights")) as gateway:
        yield lambda name: connect(gateway.url, name)


@pytest.fixture(scope="module")
def with_path(first):
    """The URL of the first cluster as it would be with `sql.path`, which is the path of a request that has none."""

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            if "X-Trino-Path" not in self.headers:
                self.headers["X-Trino-Path"] = MEMORY
            upstream = http.client.HTTPConnection(urlsplit(first).netloc)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            page = answer.read()
            upstream.close()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() not in ("transfer-encoding", "content-length"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(page)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(page)

        do_GET = do_POST = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def denied(connection, sql):
    error = failure(connection, sql)
    assert error.error_name == "PERMISSION_DENIED", error
    return error.message


def plansight(*arguments):
    return subprocess.run([os.environ["PLANSIGHT"], *arguments], capture_output=True, text=True, check=False)


def test_a_column_keeps_its_denial(around, user):
    rows(around, f"CREATE TABLE {HIVE}.people AS SELECT 'abc' AS note, '123' AS ssn, 'xyz' AS city")
    message = denied(user("admin"), f"ALTER TABLE {HIVE}.people RENAME COLUMN ssn TO national_id")
    assert '{"name": "national_id", "allow": false}' in message
    # Hive would then read the values of ssn as those of city.
    denied(user("admin"), f"ALTER TABLE {HIVE}.people DROP COLUMN note")
    assert rows(user("reader"), f"SELECT note, city FROM {HIVE}.people") == [["abc", "xyz"]]


def test_a_table_keeps_its_filter(around, user):
    rows(around, f"CREATE TABLE {MEMORY}.pay_moved AS {TWO_REGIONS}")
    assert '"table": "pay_moved|opened"' in denied(user("admin"), f"ALTER TABLE {MEMORY}.pay_moved RENAME TO opened")
    rows(user("admin"), f"ALTER TABLE {MEMORY}.pay_moved RENAME TO pay_kept")
    assert column(user("reader"), f"SELECT region FROM {MEMORY}.pay_kept") == ["north"]


def test_dbts_steps_pass_where_the_rule_covers_its_names(around, user):
    rows(around, f"CREATE TABLE {HIVE}.model AS {TWO_REGIONS}")
    rows(user("admin"), f"CREATE TABLE {HIVE}.model__dbt_tmp AS SELECT region, day + 1 AS day FROM {HIVE}.model")
    rows(user("admin"), f"ALTER TABLE {HIVE}.model RENAME TO {HIVE}.model__dbt_backup")
    assert column(user("reader"), f"SELECT region FROM {HIVE}.model__dbt_backup") == ["north"]
    rows(user("admin"), f"ALTER TABLE {HIVE}.model__dbt_tmp RENAME TO {HIVE}.model")
    rows(user("admin"), f"DROP TABLE IF EXISTS {HIVE}.model__dbt_backup")
    assert rows(user("reader"), f"TABLE {HIVE}.model") == [["north", 2]]


@pytest.mark.parametrize(
    "statement",
    [
        f"CALL hive.system.unregister_partition('{SCHEMA}', '{{table}}', ARRAY['day'], ARRAY['1'])",
        f"ANALYZE {HIVE}.{{table}}",
        f"DROP TABLE {HIVE}.{{table}}",
    ],
    ids=["unregister_partition", "analyze", "drop"],
)
def test_hidden_rows_stay(around, user, statement):
    table = f"pay_{uuid.uuid4().hex}"
    rows(around, f"CREATE TABLE {HIVE}.{table} WITH (partitioned_by = ARRAY['day']) AS {TWO_REGIONS}")
    denied(user("writer"), statement.format(table=table))
    assert column(around, f"SELECT count(*) FROM {HIVE}.{table}") == [2]


def test_a_cluster_that_enforces_the_rules_is_spared_the_same(around, first, tmp_path):
    rows(around, f"CREATE TABLE {MEMORY}.pay_elsewhere AS {TWO_REGIONS}")
    with gateway_to(first, tmp_path, "enforces_rules = true", 'rules_token = { env = "RULES_TOKEN" }') as gateway:
        denied(connect(gateway.url, "writer"), f"DROP TABLE {MEMORY}.pay_elsewhere")
        denied(connect(gateway.url, "admin"), f"ALTER TABLE {MEMORY}.pay_elsewhere RENAME TO elsewhere")


def test_procedures_need_a_right_to_write(around, user):
    rows(around, f"CREATE TABLE {ICEBERG}.own_log AS SELECT 1 AS id")
    [snapshot] = column(around, f'SELECT snapshot_id FROM {ICEBERG}."own_log$snapshots"')
    rows(around, f"INSERT INTO {ICEBERG}.own_log VALUES 2")
    rollback = f"CALL iceberg.system.rollback_to_snapshot('{SCHEMA}', 'own_log', {snapshot})"
    for statement in f"ALTER TABLE {ICEBERG}.own_log EXECUTE optimize", rollback:
        denied(user("reader"), statement)
        rows(user("writer"), statement)
    assert column(around, f"TABLE {ICEBERG}.own_log") == [1]


def test_no_table_goes_over_the_files_of_another(around, user):
    rows(around, f"CREATE TABLE {HIVE}.pay_files AS {TWO_REGIONS}")
    folder = column(around, f'SELECT "$path" FROM {HIVE}.pay_files')[0].rsplit("/", 1)[0]
    create = f"CREATE TABLE {HIVE}.own_copy (region varchar) WITH (external_location = '{folder}')"
    denied(user("writer"), create)
    rows(user("admin"), create)
    assert column(around, f"SELECT region FROM {HIVE}.own_copy ORDER BY 1") == ["north", "south"]


def test_a_side_table_needs_the_right_to_read_its_table(around, user):
    rows(around, f"CREATE TABLE {ICEBERG}.hidden AS SELECT 987654 AS salary")
    assert rows(user("reader"), f'SELECT lower_bounds FROM {ICEBERG}."hidden$files"') == [[{1: "987654"}]]
    rows(around, f"ALTER TABLE {ICEBERG}.hidden RENAME TO salaries")
    denied(user("reader"), f'SELECT lower_bounds FROM {ICEBERG}."salaries$files"')


def test_a_range_prunes_no_bucket(around, user, first, tmp_path):
    rows(around, f"CREATE TABLE {ICEBERG}.hashed WITH (partitioning = ARRAY['bucket(id, 4)']) AS SELECT 1 AS id")
    assert failure(user("admin"), f"SELECT id FROM {ICEBERG}.hashed WHERE id > 0").error_name == "QUERY_REJECTED"
    assert column(user("admin"), f"SELECT id FROM {ICEBERG}.hashed WHERE id = 1") == [1]

    pulled = plansight("pull", "--server", first, "--user", "admin", "--catalog", "iceberg", "--schema", SCHEMA)
    [table] = [table for table in json.loads(pulled.stdout)["tables"] if table["name"] == "hashed"]
    assert table["partitioning"] == ["bucket(id, 4)"]


def test_functions_on_the_clusters_path_come_under_the_rules(around, with_path, tmp_path):
    for name in "shown", "shielded":
        rows(around, f"CREATE FUNCTION {MEMORY}.{name}(x bigint) RETURNS bigint RETURN x + 1")
    with gateway_to(with_path, tmp_path) as gateway:
        reader = connect(gateway.url, "reader")
        denied(reader, "SELECT shielded(1)")
        assert rows(reader, "SELECT shown(1), abs(-1)") == [[2, 1]]
        assert column(connect(gateway.url, "admin"), "SELECT shielded(1)") == [2]
        listed = set(column(reader, "SHOW FUNCTIONS"))
        assert {"abs", "shown"} <= listed and "shielded" not in listed

    snapshot = tmp_path / "snapshot.json"
    plansight("pull", "--server", with_path, "--user", "admin", "--catalog", "hive", "--schema", SCHEMA, "-o", snapshot)
    script = "SELECT shown(1); SELECT shielded(1)"
    checked = plansight(
        "check", "--metadata", snapshot, "--rules", gateway.rules, "--user", "reader", "--format", "jsonl", "-e", script
    )
    errors = [json.loads(line).get("error", {}).get("name") for line in checked.stdout.splitlines()]
    assert errors == [None, "PERMISSION_DENIED"]
