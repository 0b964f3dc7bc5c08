#!/usr/bin/env python3
"""Rewrites crates/catalog/data/*.tables from a running Trino: builtin-catalogs.py SERVER_URL."""

import json
import sys
import urllib.request
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parent.parent / "crates/catalog/data"
HEADER = """\
# Written by tools/builtin-catalogs.py from Trino {release}. Fields are separated by tabs.
# A table: `=`, its name, then its rows in each schema that has statistics (tiny, sf1, sf3000).
# A column: name, type, flags (h hidden, r NOT NULL), then for each such schema `size,distinct,nulls,low,high`.
"""
MEASURED = ("tiny", "sf1", "sf3000")
# Trino lists no hidden column, so these are asked for by name.
HIDDEN = ["row_number", "comment", "extra_info", "column_comment", "table_comment"]


class QueryFailed(Exception):
    pass


def run(sql: str) -> tuple[list[str], list[list[Any]]]:
    """The column types and the rows of a statement."""
    headers = {"X-Trino-User": "plansight", "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME"}
    request = urllib.request.Request(f"{sys.argv[1]}/v1/statement", sql.encode(), headers)
    rows: list[list[Any]] = []
    while True:
        with urllib.request.urlopen(request, timeout=120) as response:
            page = json.load(response)
        if "error" in page:
            raise QueryFailed(page["error"]["errorName"])
        rows += page.get("data", [])
        if "nextUri" not in page:
            return [column["type"] for column in page["columns"]], rows
        request = urllib.request.Request(page["nextUri"], headers=headers)


def cell(value: float | str | None) -> str:
    return "" if value is None else repr(value).removesuffix(".0") if isinstance(value, float) else value


def hidden_columns(table: str, candidates: list[str]) -> list[str]:
    lines = []
    for name in candidates:
        try:
            lines.append(f"{name}\t{run(f'SELECT {name} FROM {table} LIMIT 0')[0][0]}\th")
        except QueryFailed as failure:
            if str(failure) != "COLUMN_NOT_FOUND":
                raise
    return lines


def describe(catalog: str, schema: str, measured: tuple[str, ...] = ()) -> list[str]:
    tables: dict[str, list[list[str]]] = {}
    listing = f"""SELECT table_name, column_name, data_type, is_nullable FROM {catalog}.information_schema.columns
        WHERE table_schema = '{schema}' ORDER BY table_name, ordinal_position"""
    for table, *column in run(listing)[1]:
        tables.setdefault(table, []).append(column)
    lines = []
    for table, columns in tables.items():
        stats = [{row[0]: row for row in run(f"SHOW STATS FOR {catalog}.{s}.{table}")[1]} for s in measured]
        lines.append("\t".join(["=", table, *(cell(s[None][4]) for s in stats)]))
        for name, data_type, nullable in columns:
            figures = [",".join(cell(s[name][i]) for i in (1, 2, 3, 5, 6)) for s in stats]
            lines.append("\t".join([name, data_type, "r" if nullable == "NO" else "", *figures]).rstrip("\t"))
        visible = {column[0] for column in columns}
        lines += hidden_columns(f"{catalog}.{schema}.{table}", [name for name in HIDDEN if name not in visible])
    return lines


def main() -> None:
    header = HEADER.format(release=run("SELECT version()")[1][0][0])
    files = {
        "tpch": describe("tpch", "tiny", measured=MEASURED),
        "tpcds": describe("tpcds", "tiny", measured=MEASURED),
        "information_schema": describe("tpch", "information_schema"),
        **{f"system_{schema}": describe("system", schema) for schema in ("jdbc", "metadata", "runtime")},
    }
    for name, lines in files.items():
        (DATA / f"{name}.tables").write_text(header + "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
