"""What `inspect`, `check` and `rewrite` say about a statement."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Warning:
    """Something in a valid statement that is probably a mistake."""

    name: str
    line: int | None
    column: int | None
    message: str
    guard: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Denial:
    """Who was denied what, and by which rule."""

    user: str
    object: str
    columns: tuple[str, ...]
    rule: str
    rule_line: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Read:
    """A table or view on which Trino checks rights. `direct` is false behind a view."""

    table: str
    columns: tuple[str, ...]
    direct: bool
    temporary: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class WrittenColumn:
    """A column that is written, and the base-table columns that its value comes from."""

    name: str
    sources: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Write:
    """A table that is created, changed or dropped."""

    table: str
    columns: tuple[WrittenColumn, ...]
    temporary: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class File:
    """A path that Hive or Spark loads or writes to."""

    path: str
    action: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Object:
    """A schema, function, role or the like that a statement touches."""

    kind: str
    name: str
    action: str


@dataclass(frozen=True, slots=True, kw_only=True)
class OutputColumn:
    """A column of the result, and the base-table columns that its value comes from."""

    name: str
    type: str
    sources: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Join:
    """A join as the text has it. `direct` is false inside a view."""

    kind: str
    line: int
    column: int
    direct: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Influence:
    """A column that decides which rows there are, or their order."""

    source: str
    kinds: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Unattributed:
    """A column that could belong to any of several tables without metadata."""

    name: str
    candidates: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Inspection:
    """What a statement reads, writes and returns. `complete` is false if a table has no metadata."""

    kind: str
    complete: bool
    reads: tuple[Read, ...]
    writes: tuple[Write, ...]
    files: tuple[File, ...] = ()
    objects: tuple[Object, ...]
    wrappers: tuple[str, ...]
    output: tuple[OutputColumn, ...]
    joins: tuple[Join, ...]
    limit: int | None
    select_star: bool
    influences: tuple[Influence, ...]
    unattributed: tuple[Unattributed, ...]
    warnings: tuple[Warning, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Checked:
    """A statement that is valid and allowed."""

    kind: str
    warnings: tuple[Warning, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Rewritten:
    """The statement to send, without a semicolon."""

    sql: str
    warnings: tuple[Warning, ...] = ()
