"""How kernels are compiled."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

# Summing in any order lets loops vectorise; infinities keep their meaning.
_MATH = {"reassoc", "contract", "nsz", "nnan"}


class _QuickCache(FunctionCache):
    """Before it loads a kernel, numba imports all that compiling one could need, which is a quarter
    of livecam's start. Ours need only its allocator."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        loaded = super().load_overload(sig, _ContextForLoading(target_context))
        if loaded is None:
            _announce_compiling()
        return loaded


class _ContextForLoading:
    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        rtsys.initialize(self._context)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    compiled = numba.njit(nogil=True, fastmath=_MATH, error_model="numpy")(function)
    try:
        compiled.enable_caching()
        compiled._cache = _QuickCache(function)
    except RuntimeError:  # Where no folder is writable, compile on every start.
        _announce_compiling()
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel's inner loop: no call, no allocation and no reference counting."""
    compiled = numba.njit(forceinline=True, fastmath=_MATH, error_model="numpy", _nrt=False)
    return cast(Function, compiled(function))


@cache
def _announce_compiling() -> None:
    logging.getLogger(__name__).info("Compiling for this processor (a few seconds, once)")


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """numba compiles writable and read-only arguments separately; this leaves one kind."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
