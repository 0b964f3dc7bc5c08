"""What `explain` says about a statement. An unknown figure is `None`."""

from dataclasses import dataclass

from ._page import Pictured
from ._statement import Read, Warning


@dataclass(frozen=True, slots=True, kw_only=True)
class OperatorColumn:
    """A column that an operator defines."""

    name: str
    type: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    """The rows and bytes that an operator gives, and the bytes that it processes, holds and sends."""

    rows: float | None
    bytes: float | None
    cpu: float | None
    memory: float | None
    network: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Operator:
    """A node of a plan. `inputs` are places in the same list."""

    name: str
    detail: str
    notes: tuple[str, ...]
    columns: tuple[OperatorColumn, ...]
    inputs: tuple[int, ...]
    fragments: tuple[int, ...]
    estimate: Estimate | None = None
    changelog: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Fragment:
    """A part of a distributed plan. Fragment 0 gives the result."""

    id: int
    partitioning: str
    output_partitioning: str
    output_keys: tuple[str, ...]
    output_layout: tuple[str, ...]
    sources: tuple[int, ...]
    operators: tuple[Operator, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    """What one of Flink's operators keeps, and what stops it from growing."""

    operator: int
    keeps: str
    bound: str


@dataclass(frozen=True, slots=True, kw_only=True)
class JobEdge:
    """An edge into a node of Flink's job graph."""

    id: int
    ship_strategy: str


@dataclass(frozen=True, slots=True, kw_only=True)
class JobNode:
    """A node of Flink's job graph."""

    id: int
    type: str
    pact: str
    contents: str
    parallelism: int
    chain: int
    predecessors: tuple[JobEdge, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class JobGraph:
    """The job graph that Flink would run."""

    nodes: tuple[JobNode, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Constraint:
    """What the filter on a scan allows in one column."""

    column: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Input:
    """One scan."""

    table: str
    columns: tuple[str, ...]
    constraints: tuple[Constraint, ...]
    partitions: float | None
    rows: float | None
    bytes: float | None
    rows_kept: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Io:
    """How much a statement reads and gives."""

    inputs: tuple[Input, ...]
    output_table: str | None
    output_rows: float | None
    output_bytes: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class ColumnStatistics:
    """A row of SHOW STATS."""

    column_name: str
    data_size: float | None
    distinct_values_count: float | None
    nulls_fraction: float | None
    low_value: str | None
    high_value: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Statistics:
    """The answer to SHOW STATS."""

    rows: float | None
    columns: tuple[ColumnStatistics, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class TraceEntry:
    """What one rule did."""

    rule: str
    before: str
    after: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation(Pictured):
    """A plan. Printed, it is the drawing in `plan`, and in a notebook it is a page with every stage."""

    plan: str
    operators: tuple[Operator, ...] = ()
    fragments: tuple[Fragment, ...] = ()
    changelog: tuple[str, ...] | None = None
    job: JobGraph | None = None
    state: tuple[State, ...] = ()
    io: Io | None = None
    statistics: Statistics | None = None
    trace: tuple[TraceEntry, ...] = ()
    reads: tuple[Read, ...]
    warnings: tuple[Warning, ...]

    def __str__(self) -> str:
        return self.plan.rstrip("\n")
