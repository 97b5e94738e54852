"""An even sample of weighted rows, of which nobody knows beforehand how many there will be."""

import numpy as np

from kavosh.baskets.rows import Rows, concatenate, room_for, shape_of, taken

MOST_ROWS = 2**16


class BasketSample:
    """Every so many baskets it takes one, which stands for those. The stride doubles whenever it has too many."""

    def __init__(self, most: int = MOST_ROWS) -> None:
        self.most, self.stride, self.passed, self.parts = most, 1, 0, [room_for(0, 0)]

    def add(self, rows: Rows) -> Rows:
        """Returns the same rows."""
        ends = self.passed + np.cumsum(rows.weights)
        hits = np.diff(ends // self.stride, prepend=self.passed // self.stride)
        self.parts.append(taken(rows._replace(weights=hits * self.stride), np.flatnonzero(hits)))
        self.passed = int(ends[-1]) if rows.size else self.passed
        if shape_of(self.parts)[0] > self.most:
            held, self.parts, self.stride, self.passed = self.rows, [], 2 * self.stride, 0
            self.add(held)
        return rows

    @property
    def rows(self) -> Rows:
        return concatenate(self.parts, *shape_of(self.parts))
