"""Classes of baskets by their size, for whatever must allow for that."""

import numpy as np

from kavosh.kernels.types import Ints

# The fewest items in each. Stored models depend on them.
SIZE_CLASSES = (0, 1, 2, 3, 4, 6, 9, 14, 23)


def size_classes(lengths: Ints) -> Ints:
    return np.searchsorted(SIZE_CLASSES, lengths, "right") - 1
