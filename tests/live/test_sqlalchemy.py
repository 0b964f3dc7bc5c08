"""Reflection, as Superset does it, shows only what the rules allow."""

import pytest
import sqlalchemy
from clients import AMERICAS, rows


def engine(gateway, user, catalog):
    url = f"trino://{user}@127.0.0.1:{gateway.port}/{catalog}"
    return sqlalchemy.create_engine(url, connect_args={"request_timeout": 180})


@pytest.fixture
def tpch(gateway):
    return engine(gateway, "analyst", "tpch/tiny")


def test_catalogs(tpch):
    with tpch.connect() as connection:
        assert sorted(tpch.dialect.get_catalog_names(connection)) == ["memory", "system", "tpch"]


def test_schemas(gateway, new_schema):
    _, own = new_schema("memory").split(".")
    names = sqlalchemy.inspect(engine(gateway, "builder", "memory")).get_schema_names()
    assert own in names
    assert "default" not in names


def test_tables(tpch):
    inspector = sqlalchemy.inspect(tpch)
    assert sorted(inspector.get_table_names("tiny")) == ["customer", "nation", "orders"]
    assert inspector.get_table_names("sf1") == ["orders"]
    assert inspector.has_table("nation")
    assert not inspector.has_table("part")
    with pytest.raises(sqlalchemy.exc.NoSuchTableError):
        inspector.get_columns("part")


def test_columns(tpch):
    columns = {column["name"]: str(column["type"]) for column in sqlalchemy.inspect(tpch).get_columns("customer")}
    assert list(columns) == ["custkey", "name", "address", "nationkey", "phone", "mktsegment", "comment"]
    assert (columns["custkey"], columns["phone"]) == ("BIGINT", "VARCHAR(15)")


def test_a_reflected_table_can_be_queried(tpch):
    nation = sqlalchemy.Table("nation", sqlalchemy.MetaData(), autoload_with=tpch)
    query = sqlalchemy.select(nation.c.name).where(nation.c.name != "PERU").order_by(nation.c.name).limit(3)
    with tpch.connect() as connection:
        assert connection.scalars(query).all() == AMERICAS[:3]


def test_views_comments_and_partitions(gateway, direct, new_schema):
    name = new_schema("hive")
    _, schema = name.split(".")
    rows(direct, f"CREATE TABLE {name}.events (id int, day date) COMMENT 'By day' WITH (partitioned_by = ARRAY['day'])")
    rows(direct, f"CREATE VIEW {name}.days AS SELECT day FROM {name}.events")
    inspector = sqlalchemy.inspect(engine(gateway, "builder", "hive"))
    assert inspector.get_view_names(schema) == ["days"]
    assert "events" in inspector.get_view_definition("days", schema)
    assert inspector.get_table_comment("events", schema) == {"text": "By day"}
    assert [index["column_names"] for index in inspector.get_indexes("events", schema)] == [["day"]]
