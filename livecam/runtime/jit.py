"""How kernels are compiled."""

import logging
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

# Summing in any order lets loops vectorise; infinities keep their meaning.
_MATH = {"reassoc", "contract", "nsz", "nnan"}

log = logging.getLogger(__name__)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    options = {"nogil": True, "fastmath": _MATH, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Where no folder is writable, compile on every start.
        return cast(Function, numba.njit(**options)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel's inner loop, which costs no call."""
    compiled = numba.njit(forceinline=True, fastmath=_MATH, error_model="numpy")
    return cast(Function, compiled(function))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """numba compiles writable and read-only arguments separately; this leaves one kind."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view


class _CompileNotice(event.Listener):
    """Explains the wait, once. A kernel that comes from the cache raises no event."""

    told = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("livecam.") and not self.told:
            self.told = True
            log.info("Compiling for this processor (a few seconds, once)")

    def on_end(self, ended: Any) -> None:
        pass


if log.isEnabledFor(logging.INFO):  # A listener is the whole process's, so none is added in vain.
    event.register("numba:compile", _CompileNotice())
