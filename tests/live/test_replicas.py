"""Gateways share nothing but a secret."""

from clients import column, connect, failure, rows


def test_ddl_through_one_is_seen_at_once_through_another(gateway, own_gateway, new_schema):
    schema = new_schema("hive")
    one, other = connect(gateway.url, "builder"), connect(own_gateway.url, "builder")
    assert failure(other, f"SELECT id FROM {schema}.draft").error_name == "TABLE_NOT_FOUND"

    rows(one, f"CREATE TABLE {schema}.draft AS SELECT 1 id")
    assert rows(other, f"SELECT id FROM {schema}.draft") == [[1]]

    rows(one, f"ALTER TABLE {schema}.draft ADD COLUMN note varchar")
    assert rows(other, f"SELECT id, note FROM {schema}.draft") == [[1, None]]

    rows(one, f"ALTER TABLE {schema}.draft RENAME TO {schema}.final")
    assert rows(other, f"SELECT id FROM {schema}.final") == [[1]]
    assert failure(other, f"SELECT id FROM {schema}.draft").error_name == "TABLE_NOT_FOUND"

    rows(one, f"DROP TABLE {schema}.final")
    rows(other, f"CREATE VIEW {schema}.final AS SELECT 'two' id")
    assert rows(one, f"SELECT upper(id) FROM {schema}.final") == [["TWO"]]


def test_a_restart_in_the_middle_of_a_query_loses_no_row(own_gateway, direct):
    # The padding spreads the rows over many pages.
    query = "SELECT orderkey, rpad(comment, 3000, '.') FROM orders"
    cursor = connect(own_gateway.url, "analyst").cursor().execute(query)
    keys = [cursor.fetchone()[0]]
    own_gateway.kill()
    assert not cursor._query.finished
    own_gateway.start()
    keys += [key for key, _ in cursor.fetchall()]
    assert sorted(keys) == column(direct, "SELECT orderkey FROM orders WHERE orderkey % 2 = 0 ORDER BY 1")
