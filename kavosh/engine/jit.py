"""How kernels are compiled and cached.

Kernels never allocate: Python hands them every array. That lets us switch numba's reference counting
off, which would otherwise cost an atomic operation per array on each call between kernels.
"""

import functools
import hashlib
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from kavosh import files, machine

Function = TypeVar("Function", bound=Callable[..., Any])

SETTINGS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# A task environment carries its kernels here.
SHIPPED = Path(__file__).with_name("compiled")

log = logging.getLogger("kavosh")


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    compiled = numba.njit(**SETTINGS)(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = KernelCache(function)
    return compiled


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **SETTINGS)(function)


def spliced(function: Function) -> Function:
    """Like `inlined`, but by numba, and never compiled alone.

    A function that returns a slice needs this, having no reference counts. One that calls most of the search would
    otherwise have all of that optimised once more.
    """
    return numba.njit(inline="always", **SETTINGS)(function)


@functools.cache
def cache_folder() -> Path:
    """A folder for this version of the kernels, of numba and of Python."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.PYVERSION}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return machine.cache_folder() / "kernels" / digest.hexdigest()[:16]


@functools.cache
def announce_compiling() -> None:
    log.warning("Compiling kernels that this machine has not needed before. It takes a few seconds, and is kept.")


class KernelCache(caching.NullCache):
    """One file for each kernel, signature and processor.

    numba's own cache misses a change to a callee in another file, is tied to the path of the source, so
    cannot be shipped to a cluster, and imports its whole compiler (and SciPy) to load a finished kernel.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = function.__name__
        # For a kernel of another package. The folder's name covers the engine's own.
        self.source = hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).hexdigest()

    def path(self, signature: Any, context: Any) -> Path:
        variant = repr((self.source, signature, context.codegen().magic_tuple(), numba.config.BOUNDSCHECK))
        return cache_folder() / f"{self.name}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        cached = self.path(signature, context)
        for path in (SHIPPED / cached.name, cached):
            with suppress(OSError):
                stored = path.read_bytes()
                rtsys.initialize(context)
                return compiler.CompileResult._rebuild(context, *pickle.loads(stored))
        announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self.path(signature, result.target_context)
        with suppress(OSError):  # A read-only home costs time, and must not cost the run.
            path.parent.mkdir(parents=True, exist_ok=True)
            with files.replacing(path) as scratch:
                scratch.write_bytes(serialize.dumps(result._reduce()))
