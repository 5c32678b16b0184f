"""The library's failures as exceptions."""

import enum


class Status(enum.IntEnum):
    """Mirrors gm_status."""

    OK = 0
    ARGUMENT = 1
    MEMORY = 2
    IO = 3
    SYNTAX = 4
    SCHEMA = 5
    UNSUPPORTED = 6
    UNSATISFIABLE = 7
    LIMIT = 8
    CANCELLED = 9
    REFUSED = 10
    VOCABULARY = 11
    NO_DEVICE = 12
    CUDA = 13
    STRICT = 14


class GramaskError(Exception):
    """A failed call. `pointer` is a JSON Pointer to the cause; `line` and `column` place a syntax error."""

    def __init__(
        self,
        message: str,
        status: Status = Status.ARGUMENT,
        pointer: str = "",
        line: int = 0,
        column: int = 0,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.pointer = pointer
        self.line = line
        self.column = column
