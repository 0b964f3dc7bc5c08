"""The exceptions."""

from .records import Denial


class Error(Exception):
    """Why a statement is invalid or denied. `name` is Trino's; `line` and `column` count from 1."""

    _stands_for_result = False

    def __init__(
        self,
        name: str,
        message: str,
        line: int | None = None,
        column: int | None = None,
        hint: str | None = None,
        denial: Denial | None = None,
        file: str | None = None,
    ) -> None:
        # With these as `args`, an error survives pickling on its way out of a worker process.
        super().__init__(name, message)
        self.name = name
        self.message = message
        self.line = line
        self.column = column
        self.hint = hint
        self.denial = denial
        self.file = file

    def __str__(self) -> str:
        file = f"{self.file}: " if self.file else ""
        position = f" {self.line}:{self.column}" if self.line else ""
        hint = f"; {self.hint}" if self.hint else ""
        return f"{file}{self.name}{position}: {self.message}{hint}"

    def __bool__(self) -> bool:
        # True would let `all(results)` pass a denial, and False would let `if error:` do so.
        if self._stands_for_result and self.__traceback__ is None:
            raise TypeError("an Error in a batch is neither true nor false; test it with isinstance")
        return True


class LoadError(Error):
    """Why metadata, a policy or a project file cannot be used. Its own attributes are the first of `faults`."""

    faults: tuple[Error, ...] = ()

    def __str__(self) -> str:
        more = f" (and {len(self.faults) - 1} more in `faults`)" if len(self.faults) > 1 else ""
        return super().__str__() + more
