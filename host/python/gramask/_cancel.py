"""Ends a native call from Python: by its `cancelled` option, or by a signal such as Ctrl-C."""

from __future__ import annotations

import ctypes
import threading
import weakref
from collections.abc import Callable, Iterator

from . import _native

_Ask = ctypes.CFUNCTYPE(ctypes.c_bool)
_POLL = ctypes.cast(_native.library.gm_python_poll, _native.CancelCallback)


class _Poll(ctypes.Structure):
    """gm_python_poller, of poll.c."""

    _fields_ = (("ask", _Ask), ("next_time", ctypes.c_double))


def _answers(owner: _native.Interruptible, cancelled: Callable[[], bool] | None) -> Iterator[bool]:
    """Python runs a signal's handler as it enters the callback, and ctypes drops what a callback raises.

    A function is entered outside any `try` of its own. A generator is resumed inside it.
    """
    try:
        yield False
        while True:
            yield cancelled is not None and bool(cancelled())
    except GeneratorExit:
        return
    except BaseException as exception:
        owner.exception = exception
    while True:
        yield True


class Cancellable(_native.Interruptible):
    """Passes as a pointer to the options, for one call on this thread."""

    def __init__(self, options: _native.CompileOptions, cancelled: Callable[[], bool] | None) -> None:
        self._as_parameter_ = ctypes.byref(options)
        if cancelled is None and threading.current_thread() is not threading.main_thread():
            return  # signals reach the main thread alone
        answers = _answers(weakref.proxy(self), cancelled)
        next(answers)
        self._poll = _Poll(_Ask(answers.__next__), 0)
        options.cancelled, options.cancelled_argument = _POLL, ctypes.addressof(self._poll)
