"""Arrays that wait for a later stage: in memory up to a budget, and in a temporary file beyond it."""

import mmap
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from kavosh.baskets.rows import Rows
from kavosh.errors import OutputError


class Spool:
    def __init__(self, budget: int) -> None:
        self.room = budget
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def hold(self, array: NDArray[Any]) -> NDArray[Any] | Spilled:
        """Either way, slicing what comes back gives the array's values."""
        with self._lock:
            if array.nbytes <= self.room:
                self.room -= array.nbytes
                return array
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(prefix="kavosh-")  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                spilled = Spilled(self, self._file.seek(0, 2), len(array), array.dtype)
                self._file.write(array.data)
                self._file.flush()
            except OSError as error:
                raise OutputError(
                    f"Cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to a folder with more room, or raise --memory."
                ) from error
            return spilled

    def read(self, position: int, length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        """Through a mapping, because forked children would share the file's offset."""
        assert self._file is not None
        if not length:
            return np.empty(0, dtype)
        before = position % mmap.ALLOCATIONGRANULARITY
        size = before + length * dtype.itemsize
        with mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=position - before) as mapped:
            return np.frombuffer(mapped, dtype, length, before).copy()


class Spilled:
    def __init__(self, spool: Spool, position: int, length: int, dtype: np.dtype[Any]) -> None:
        self.spool, self.position, self.length, self.dtype = spool, position, length, dtype

    def __getitem__(self, wanted: slice) -> NDArray[Any]:
        start, stop, _ = wanted.indices(self.length)
        return self.spool.read(self.position + start * self.dtype.itemsize, stop - start, self.dtype)


class Parts:
    """A list of `Rows` on a spool."""

    def __init__(self, budget: int, shared: Spool | None = None) -> None:
        self.budget, self.nbytes, self.shape = budget, 0, (0, 0)
        self._spool = shared or Spool(budget)
        self._held: list[tuple[Any, ...]] = []

    def append(self, rows: Rows) -> None:
        self._held.append(tuple(self._spool.hold(array) for array in (rows.offsets, rows.items, rows.weights)))
        self.nbytes += rows.nbytes
        self.shape = (self.shape[0] + rows.size, self.shape[1] + len(rows.items))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle appends the parts one by one, so those that are spilled here may spill there."""
        return Parts, (self.budget,), None, iter(self)

    def __len__(self) -> int:
        return len(self._held)

    def __iter__(self) -> Iterator[Rows]:
        return map(self._read, self._held)

    def drain(self) -> Iterator[Rows]:
        """Yield each part for the last time, and let go of it."""
        self._held.reverse()
        while self._held:
            yield self._read(self._held.pop())

    @staticmethod
    def _read(held: tuple[Any, ...]) -> Rows:
        return Rows(*(array[:] for array in held))
