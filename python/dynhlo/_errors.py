"""The library's errors, as exceptions: one class for each hlo_code."""

from ._api import lib


class Error(Exception):
    """Any failure that dynhlo reports."""


class InvalidError(Error, ValueError):
    """A malformed module, file or argument."""


class UnsupportedError(Error, NotImplementedError):
    """Well formed, but not something that dynhlo does."""


class RunError(Error, RuntimeError):
    """A run-time check failed, such as a size above its bound."""


class LimitError(Error):
    """Past a documented limit, or past a run's memory limit."""


class OutOfMemoryError(Error, MemoryError):
    """The system refused an allocation."""


class CancelledError(Error):
    """A run timed out or was told to stop."""


class FileError(Error, OSError):
    """A file could not be read or written."""


CLASSES: dict[int, type[Error]] = {
    1: InvalidError,
    2: UnsupportedError,
    3: RunError,
    4: LimitError,
    5: OutOfMemoryError,
    6: CancelledError,
    7: FileError,
}
CODES = {kind: code for code, kind in CLASSES.items()}


def exception_from(error: int) -> Error:
    """Takes over an hlo_error."""
    kind = CLASSES.get(lib.error_code(error), Error)
    message = lib.error_message(error).decode(errors="replace")
    lib.error_free(error)
    return kind(message)


def check(error: int | None) -> None:
    if error:
        raise exception_from(error)
