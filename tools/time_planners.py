"""Times the planners of DuckDB and DataFusion on one thread, for the `stages` benchmark.

Reads JSON Lines, each with a statement's `sql`, its `catalog` and `schema`, and the `tables` that it reads. Prints each
planner's microseconds for each statement's fastest run, or null where it refuses one. The tables are empty.
"""

import json
import re
import sys
import time
from collections.abc import Callable

import datafusion
import duckdb

SECONDS = 10.0

Run = Callable[[str], object]


def create_table(name: str, columns: list[list[str]]) -> str:
    def portable(trino_type: str) -> str:
        return re.sub(r"^(var)?char\(\d+\)$", "varchar", trino_type).replace("time(3)", "time")

    listed = ", ".join(f"{quoted(column)} {portable(data_type)}" for column, data_type in columns)
    return f"CREATE TABLE {quoted(name)} ({listed})"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def succeeds(plan: Run, sql: str) -> bool:
    try:
        plan(sql)
    except Exception:  # noqa: BLE001 - DataFusion raises the bare class.
        return False
    return True


def measure(plan: Run, statements: list[str]) -> list[float | None]:
    fastest = {sql: float("inf") for sql in statements if succeeds(plan, sql)}
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        for sql, so_far in fastest.items():
            start = time.perf_counter()
            plan(sql)
            fastest[sql] = min((time.perf_counter() - start) * 1e6, so_far)
    return [fastest.get(sql) for sql in statements]


def main() -> None:
    lines = [json.loads(line) for line in sys.stdin]
    tables = {name: columns for line in lines for name, columns in line["tables"].items()}
    ddl = [create_table(name, columns) for name, columns in tables.items()]
    statements = [line["sql"] for line in lines]
    catalog, schema = lines[0]["catalog"], lines[0]["schema"]

    duck = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    qualified = f"{quoted(catalog)}.{quoted(schema)}"
    duck.execute(f"ATTACH ':memory:' AS {quoted(catalog)}; CREATE SCHEMA {qualified}; USE {qualified}")
    config = datafusion.SessionConfig().with_target_partitions(1).with_default_catalog_and_schema(catalog, schema)
    fusion = datafusion.SessionContext(config)
    for statement in ddl:
        duck.execute(statement)
        fusion.sql(statement)

    # DuckDB's EXPLAIN also draws the plan, which takes about half of its time.
    planners: dict[str, Run] = {
        f"DuckDB {duckdb.__version__}, EXPLAIN": lambda sql: duck.execute(f"EXPLAIN {sql}").fetchall(),
        f"DuckDB {duckdb.__version__}, PREPARE": lambda sql: duck.execute(f"PREPARE timed AS {sql}"),
        f"DataFusion {datafusion.__version__}": lambda sql: fusion.sql(sql).execution_plan(),
    }
    print(json.dumps({name: measure(plan, statements) for name, plan in planners.items()}))


if __name__ == "__main__":
    main()
