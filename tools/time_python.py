"""Times the Python package beside sqlglot and polyglot-sql, on a folder of `.sql` files."""

import argparse
import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import plansight
import polyglot_sql
import sqlglot
from sqlglot.lineage import lineage
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

SECONDS = 3.0


@dataclass
class Case:
    """A statement, and the tables that it reads in each library's form, so that none is timed on making them."""

    sql: str
    sqlglot_schema: MappingSchema
    polyglot_schema: dict[str, Any]


Work = Callable[[Case], object]


def case_of(sql: str, session: plansight.Session) -> Case:
    tables = {
        read.table.rsplit(".", 1)[1]: {it.name: it.type for it in session.inspect(f"TABLE {read.table}").output}
        for read in session.inspect(sql).reads
    }
    listed = [
        {"name": table, "columns": [{"name": name, "type": kind} for name, kind in columns.items()]}
        for table, columns in tables.items()
    ]
    return Case(sql, MappingSchema(dict(tables), dialect="trino"), {"tables": listed})


def fastest_micros(run: Callable[[], object]) -> float:
    fastest, end = float("inf"), time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        run()
        fastest = min(fastest, time.perf_counter() - start)
    return fastest * 1e6


def report(name: str, ours: Callable[[], object], theirs: Callable[[], object], count: int) -> None:
    own, other = fastest_micros(ours) / count, fastest_micros(theirs) / count
    print(f"{name:<48}{own:>10.1f}{other:>10.1f}{other / own:>8.1f}x  over {count}")


def compare(name: str, theirs: Work, ours: Work, cases: list[Case]) -> None:
    """Both sides are timed on the statements that the other library takes."""
    taken = []
    for case in cases:
        with contextlib.suppress(sqlglot.errors.SqlglotError, polyglot_sql.PolyglotError):
            theirs(case)
            taken.append(case)
    report(name, lambda: [*map(ours, taken)], lambda: [*map(theirs, taken)], len(taken))


def sqlglot_check(case: Case) -> object:
    resolved = qualify(sqlglot.parse_one(case.sql, dialect="trino"), schema=case.sqlglot_schema, dialect="trino")
    return annotate_types(resolved, schema=case.sqlglot_schema, dialect="trino")


def sqlglot_lineage(case: Case) -> object:
    return lineage(None, case.sql, schema=case.sqlglot_schema, dialect="trino")


def polyglot_check(case: Case) -> object:
    return polyglot_sql.validate_with_schema(case.sql, case.polyglot_schema, "trino", check_types=True)


def polyglot_lineage(case: Case) -> object:
    return polyglot_sql.analyze_query(case.sql, {"schema": case.polyglot_schema, "dialect": "trino"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--catalog", default="tpcds")
    parser.add_argument("--schema", default="sf1")
    options = parser.parse_args()
    session = plansight.Session(catalog=options.catalog, schema=options.schema)
    scripts = [path.read_text(encoding="utf-8-sig") for path in sorted(options.folder.glob("*.sql"))]
    texts = [sql for script in scripts for sql in re.split(r";\s*$", script, flags=re.MULTILINE) if sql.strip()]
    cases = [case_of(sql, session) for sql in texts]

    def check(case: Case) -> object:
        return session.check(case.sql)

    def inspect(case: Case) -> object:
        return session.inspect(case.sql)

    print(*(f"{name} {version(name)}" for name in ["plansight", "sqlglot", "sqlglotc", "polyglot-sql"]), sep=", ")
    print(f"{len(cases)} statements; microseconds for each: plansight's, the other's, and their ratio")
    compare("check / sqlglot parse_one", lambda case: sqlglot.parse_one(case.sql, dialect="trino"), check, cases)
    compare("check / sqlglot qualify, annotate_types", sqlglot_check, check, cases)
    compare("inspect / sqlglot lineage", sqlglot_lineage, inspect, cases)
    compare("check / polyglot parse_one", lambda case: polyglot_sql.parse_one(case.sql, "trino"), check, cases)
    compare("check / polyglot validate_with_schema", polyglot_check, check, cases)
    compare("inspect / polyglot analyze_query", polyglot_lineage, inspect, cases)
    batch = texts * 100
    report(
        "check of a batch / in a loop", lambda: session.check(batch), lambda: [*map(session.check, batch)], len(batch)
    )
    report("inspect, likewise", lambda: session.inspect(batch), lambda: [*map(session.inspect, batch)], len(batch))


if __name__ == "__main__":
    main()
