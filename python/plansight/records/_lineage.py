"""The graph that `lineage` builds. Its parts refer to each other by name."""

from dataclasses import dataclass

from ._page import Pictured


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    """Anything that holds or gives rows."""

    name: str
    kind: str
    columns: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """A script, a dbt model, a view of the metadata, or all runs of one statement in the logs."""

    name: str
    file: str
    dialect: str
    runs: int
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    temporaries: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    """A column, or without one the rows of a table."""

    table: str
    column: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Edge:
    """One use of a column or a table by one statement. `certain` is false for a guess."""

    from_: Node
    to: Node
    kind: str
    job: str
    file: str
    line: int
    certain: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Unresolved:
    """Something that the graph lacks, or has only as a guess."""

    file: str
    line: int | None
    name: str
    message: str
    is_error: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Exposure:
    """A column or a table that shows someone what the policy hides from them in another."""

    source: str
    target: str
    kind: str
    who: tuple[str, ...]
    hops: int
    path: tuple[Edge, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Lineage(Pictured):
    """What flows where. In a notebook it is a page."""

    tables: tuple[Table, ...]
    jobs: tuple[Job, ...]
    edges: tuple[Edge, ...]
    unresolved: tuple[Unresolved, ...]
    exposures: tuple[Exposure, ...]
    row_exposures: tuple[Exposure, ...]
