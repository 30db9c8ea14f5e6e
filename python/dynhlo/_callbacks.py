"""Python code that C calls. ctypes would print an exception that leaves it and return garbage, so
each is caught here, and raised again once C has returned."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Generator
from ctypes import c_void_p, cast
from typing import Any

from ._api import CALLBACKS

# The signals whose handlers commonly raise.
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)
_active = threading.local()


def handles_signals() -> bool:
    return threading.current_thread() is threading.main_thread()


class SignalPoll:
    """A should_stop callback that lets Python run its signal handlers, and stops if one raises.

    A pending handler runs as soon as Python code starts, which in a function is before its `try`.
    A generator resumes inside its `try`.
    """

    def __init__(self) -> None:
        self.caught: list[BaseException] = []
        self._answers: Any = self._poll(self.caught)
        next(self._answers)
        self._callback = CALLBACKS["should_stop"](self._answers.send)
        self.pointer = cast(self._callback, c_void_p).value

    @staticmethod
    def _poll(caught: list[BaseException]) -> Generator[int, None, None]:
        try:
            yield 0
            while True:
                yield 0
        except GeneratorExit:
            return
        except BaseException as error:
            caught.append(error)
        yield 1


class Guard:
    """Spans a C call whose callbacks were made by `guarded`, and raises what they raised.

    It also catches what signal handlers raise between one callback and the next one's `try`.
    """

    def __init__(self) -> None:
        self.failure: BaseException | None = None
        self.defers_signals = False
        self._handlers: dict[int, Callable[..., object]] = {}

    def __enter__(self) -> Guard:
        self._outer = getattr(_active, "guard", None)
        _active.guard = self
        for number in _SIGNALS if handles_signals() else ():
            if callable(handler := signal.getsignal(number)):
                self._handlers[number] = handler
                signal.signal(number, self._handle)
        self.defers_signals = True
        return self

    def __exit__(self, *exception: object) -> None:
        self.defers_signals = False
        _active.guard = self._outer
        for number, handler in self._handlers.items():
            if signal.getsignal(number) == self._handle:
                signal.signal(number, handler)
        if self.failure is not None:
            try:
                raise self.failure from self.failure.__cause__
            finally:
                self.failure = None

    def _handle(self, number: int, frame: object) -> None:
        try:
            self._handlers[number](number, frame)
        except BaseException as error:
            self.failure = error  # Kept either way: it may be raised where Python ignores it.
            if not self.defers_signals:
                raise


def guarded(kind: str, function: Callable[..., object], failed: Callable[[], object]) -> Any:
    """A C callback for use under a Guard. From the first exception on, it returns `failed()`."""

    def callback(_context: None, *arguments: object) -> object:
        guard = _active.guard
        if guard.failure is None:
            try:
                try:
                    guard.defers_signals = False
                    return function(*arguments)
                finally:
                    guard.defers_signals = True
            except BaseException as error:
                guard.failure = error
        return failed()

    return CALLBACKS[kind](callback)
