"""For `--group-by` and `--split`, each basket holds one more item: a marker of its group, or of its side."""

from collections.abc import Sequence

import numpy as np

from kavosh.kernels.types import Flags

# It is for private use, so no item's name begins with it.
MARK = "\ue000"
SIDES = SIDE_A, SIDE_B = f"{MARK}a", f"{MARK}b"


def are_markers(names: Sequence[str]) -> Flags:
    return np.fromiter((name.startswith(MARK) for name in names), np.bool_, len(names))
