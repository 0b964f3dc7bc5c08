"""Validates the OpenLineage events on standard input, and each of their facets, against the published schemas.

Usage: plansight lineage --format openlineage PATH | python tools/check_openlineage.py FOLDER_OF_SCHEMAS
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry, Resource


def described_parts(value: Any) -> Iterator[tuple[str, Any]]:
    """Each object that names its own schema, with that name."""
    if isinstance(value, dict):
        if url := value.get("schemaURL") or value.get("_schemaURL"):
            yield url, value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from described_parts(item)


def main() -> None:
    schemas = [json.loads(path.read_text(encoding="utf-8")) for path in Path(sys.argv[1]).rglob("*.json")]
    registry: Registry[Any] = Registry().with_resources((it["$id"], Resource.from_contents(it)) for it in schemas)
    formats = Draft202012Validator.FORMAT_CHECKER
    parts = [part for line in sys.stdin for part in described_parts(json.loads(line))]
    for url, part in parts:
        Draft202012Validator({"$ref": url}, registry=registry, format_checker=formats).validate(part)
    if not parts:
        sys.exit("no events were given")
    print(f"{len(parts)} events and facets are valid, under {len({url for url, _ in parts})} schemas")


if __name__ == "__main__":
    main()
