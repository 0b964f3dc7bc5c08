"""Presto's Python client in front of Trino, which by itself answers its headers with a 401."""

import prestodb
import pytest
from clients import AMERICAS, error_code, running
from prestodb.exceptions import HttpError, PrestoUserError
from prestodb.transaction import IsolationLevel
from servers import eventually


def connect(gateway, user, **options):
    return prestodb.dbapi.connect(
        "127.0.0.1", gateway.port, user, catalog="tpch", schema="tiny", request_timeout=180, **options
    )


def column(connection, sql, parameters=None):
    cursor = connection.cursor()
    cursor.execute(sql, parameters)
    return [row[0] for row in cursor.fetchall()]


def test_filters_and_denials(gateway):
    analyst = connect(gateway, "analyst")
    assert column(analyst, "SELECT name FROM nation ORDER BY 1") == AMERICAS
    with pytest.raises(PrestoUserError, match="PERMISSION_DENIED"):
        column(analyst, "SELECT acctbal FROM customer")


def test_parameters(gateway):
    assert column(connect(gateway, "analyst"), "SELECT name FROM nation WHERE name > ?", ["Q"]) == ["UNITED STATES"]


def test_session_properties_go_both_ways(gateway):
    analyst = connect(gateway, "analyst", session_properties={"query_max_run_time": "2h"})
    column(analyst, "SET TIME ZONE 'Asia/Tokyo'")
    assert column(analyst, "SELECT current_timezone()") == ["Asia/Tokyo"]


def test_a_transaction(gateway, new_schema):
    table = f"{new_schema('hive')}.names"
    plain = connect(gateway, "builder")
    column(plain, f"CREATE TABLE {table} (name varchar)")
    builder = connect(gateway, "builder", isolation_level=IsolationLevel.READ_UNCOMMITTED)
    column(builder, f"INSERT INTO {table} SELECT name FROM nation")
    assert column(plain, f"SELECT name FROM {table}") == []
    builder.commit()
    assert column(plain, f"SELECT name FROM {table} ORDER BY 1") == AMERICAS


def test_only_its_owner_cancels_a_query(gateway, analyst, direct):
    query_id = running(analyst).query_id

    def cancel(user):
        # This client's execute() holds on until the last row, so it is given another client's query to cancel.
        query = prestodb.client.PrestoQuery(connect(gateway, user)._create_request(), "")
        query.query_id = query_id
        query.cancel()

    with pytest.raises(HttpError, match="403"):
        cancel("builder")
    assert error_code(direct, query_id) is None
    cancel("analyst")
    assert eventually(lambda: error_code(direct, query_id), "the query ends") == "USER_CANCELED"
