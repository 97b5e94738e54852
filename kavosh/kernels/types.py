"""Names for the array types that kernels take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Bytes = NDArray[np.uint8]
type Flags = NDArray[np.bool_]
type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Words = NDArray[np.uint64]
# Unsigned, so that numba indexes with them without first checking for a negative index.
type Ids = NDArray[np.uint32]

# numba reads the fields of a structured array's element as attributes, which numpy's types cannot express.
type Records = Any
type Record = Any

NO_ID = 2**32 - 1
UNLIMITED = 2**62
# Counts up to here are exact as floats too.
MAX_BASKETS = 2**53


class Texts(NamedTuple):
    """The buffers of an Arrow string array."""

    offsets: NDArray[np.int32]
    text: Bytes

    def read_only(self) -> Texts:
        """One type for kernels, whoever owns the memory."""
        self.offsets.flags.writeable = self.text.flags.writeable = False
        return self


class Lists(NamedTuple):
    """List `n` holds `items[offsets[n]:offsets[n + 1]]`: the buffers of an Arrow list array."""

    offsets: NDArray[np.int32]
    items: NDArray[Any]


def record(**fields: type) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def plain_copy(*parts: Records) -> Records:
    """The records of all the parts. numpy would copy them field by field, several times slower than as bytes."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
