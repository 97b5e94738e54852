"""How kernels are compiled.

Kernels never allocate: Python hands them every array. That lets us switch numba's reference counting
off, which would otherwise cost an atomic operation per array on each call between kernels.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from kavosh.kernels import cache as kernel_cache

SETTINGS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# The switch for reference counting is private. Without it kernels are slower, and as right.
with suppress(AttributeError):
    if numba.core.cpu.CPUTargetOptions._nrt:
        SETTINGS["_nrt"] = False


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    compiled = numba.njit(**SETTINGS)(function)
    kernel_cache.attach(compiled, function)
    return compiled


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **SETTINGS)(function)


def spliced[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inlined`, but by numba, and never compiled alone.

    A function that returns a slice needs this, having no reference counts. One that calls most of the search would
    otherwise have all of that optimised once more.
    """
    return numba.njit(inline="always", **SETTINGS)(function)
