"""Trino's Python client: the session's state, transactions, and ending a query."""

import pytest
import requests
from clients import AMERICAS, column, connect, error_code, failure, rows, running
from servers import eventually
from trino.exceptions import DatabaseError, TrinoQueryError
from trino.transaction import IsolationLevel


def run_time_limit(connection):
    [[_, value, *_]] = rows(connection, "SHOW SESSION LIKE 'query_max_run_time'")
    return value


def test_session_properties(gateway):
    analyst = connect(gateway.url, "analyst", session_properties={"query_max_run_time": "2h"})
    assert run_time_limit(analyst) == "2h"
    rows(analyst, "SET SESSION query_max_run_time = '3h'")
    assert run_time_limit(analyst) == "3h"
    rows(analyst, "RESET SESSION query_max_run_time")
    assert run_time_limit(analyst) == "100.00d"


def test_a_property_needs_the_same_right_in_a_header(gateway, analyst):
    assert failure(analyst, "SET SESSION query_priority = 9").error_name == "PERMISSION_DENIED"
    eager = connect(gateway.url, "analyst", session_properties={"query_priority": "9"})
    assert failure(eager, "SELECT 1").error_name == "PERMISSION_DENIED"


def test_use(gateway):
    analyst = connect(gateway.url, "analyst", catalog=None, schema=None)
    assert failure(analyst, "SELECT name FROM nation").error_name == "MISSING_SCHEMA_NAME"
    rows(analyst, "USE tpch.tiny")
    assert column(analyst, "SELECT name FROM nation ORDER BY 1") == AMERICAS
    rows(analyst, "USE sf1")
    assert failure(analyst, "SELECT name FROM nation").error_name == "PERMISSION_DENIED"
    assert failure(analyst, "USE hive.information_schema").error_name == "PERMISSION_DENIED"


def test_time_zone(gateway):
    analyst = connect(gateway.url, "analyst", timezone="Asia/Tokyo")
    assert column(analyst, "SELECT current_timezone()") == ["Asia/Tokyo"]
    rows(analyst, "SET TIME ZONE '+05:30'")
    assert column(analyst, "SELECT current_timezone()") == ["+05:30"]
    rows(analyst, "SET TIME ZONE LOCAL")
    assert column(analyst, "SELECT current_timezone()") == ["Asia/Tokyo"]


def test_path(gateway, first):
    def rows_on_a_path(url):
        # This client knows nothing of paths, so the test does what the Java client would.
        headers = {"X-Trino-User": "analyst", "X-Trino-Catalog": "tpch", "X-Trino-Client-Capabilities": "PATH"}
        pages = [requests.post(f"{url}/v1/statement", "SET PATH tpch.tiny, sf1", headers=headers)]
        while link := pages[-1].json().get("nextUri"):
            pages.append(requests.get(link, headers=headers))
        [path] = {page.headers.get("X-Trino-Set-Path") for page in pages} - {None}
        analyst = connect(url, "analyst", http_headers={"X-Trino-Path": path})
        return rows(analyst, "SELECT current_path, lower(name) FROM nation WHERE nationkey = 17")

    assert rows_on_a_path(gateway.url) == rows_on_a_path(first) != []


def test_commit_and_rollback(gateway, direct, new_schema):
    table = f"{new_schema('hive')}.names"
    rows(direct, f"CREATE TABLE {table} (name varchar)")
    builder = connect(gateway.url, "builder", isolation_level=IsolationLevel.READ_UNCOMMITTED)

    rows(builder, f"INSERT INTO {table} VALUES 'undone'")
    builder.rollback()

    rows(builder, f"INSERT INTO {table} SELECT name FROM nation")
    assert rows(direct, f"SELECT name FROM {table}") == []
    builder.commit()
    assert column(direct, f"SELECT name FROM {table} ORDER BY 1") == AMERICAS


def test_a_refusal_aborts_the_transaction(gateway, direct, new_schema):
    table = f"{new_schema('hive')}.names"
    rows(direct, f"CREATE TABLE {table} (name varchar)")
    builder = connect(gateway.url, "builder", isolation_level=IsolationLevel.READ_UNCOMMITTED)
    rows(builder, f"INSERT INTO {table} VALUES 'half'")
    assert failure(builder, f"INSERT INTO {table} SELECT name FROM part").error_name == "PERMISSION_DENIED"
    with pytest.raises(DatabaseError, match="TRANSACTION_ALREADY_ABORTED"):
        builder.commit()
    assert rows(direct, f"SELECT name FROM {table}") == []


def test_cancel(analyst, direct):
    cursor = running(analyst)
    assert error_code(direct, cursor.query_id) is None
    cursor.cancel()
    assert eventually(lambda: error_code(direct, cursor.query_id), "the query ends") == "USER_CANCELED"


def test_only_its_owner_kills_a_query(gateway, analyst, direct):
    cursor = running(analyst)
    kill = f"CALL system.runtime.kill_query(query_id => '{cursor.query_id}', message => 'enough')"
    assert failure(connect(gateway.url, "builder"), kill).error_name == "PERMISSION_DENIED"
    assert error_code(direct, cursor.query_id) is None

    rows(connect(gateway.url, "analyst"), kill)
    with pytest.raises(TrinoQueryError, match="ADMINISTRATIVELY_KILLED.*enough"):
        cursor.fetchall()
