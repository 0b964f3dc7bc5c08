"""Short forms for Trino's Python client, and what the policy leaves of the data."""

import pytest
import trino

# The nations that the row filter lets through.
AMERICAS = ["ARGENTINA", "BRAZIL", "CANADA", "PERU", "UNITED STATES"]
# Far more than a cluster buffers, so the query runs for as long as its client does not read.
ENDLESS = "SELECT orderkey, comment FROM tpch.sf1000.orders"


def connect(url, user, **options):
    defaults = {"catalog": "tpch", "schema": "tiny", "request_timeout": 180, "timezone": "UTC"}
    return trino.dbapi.connect(url, user=user, **defaults | options)


def rows(connection, sql, parameters=None):
    return connection.cursor().execute(sql, parameters).fetchall()


def column(connection, sql, parameters=None):
    return [row[0] for row in rows(connection, sql, parameters)]


def failure(connection, sql, parameters=None):
    with pytest.raises(trino.exceptions.TrinoQueryError) as caught:
        rows(connection, sql, parameters)
    return caught.value


def running(connection):
    """A cursor in the middle of a query."""
    cursor = connection.cursor().execute(ENDLESS)
    assert cursor.fetchone()
    return cursor


def error_code(cluster, query_id):
    """What the cluster itself says ended a query, or None while it runs."""
    [code] = column(cluster, f"SELECT error_code FROM system.runtime.queries WHERE query_id = '{query_id}'")
    return code
