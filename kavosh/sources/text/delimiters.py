"""Choose the delimiter under which a file's lines are simplest to describe.

CleverCSV judges by rows of equal width, which baskets are not. So it only decides between those that tie.
"""

import math
from collections import Counter
from collections.abc import Iterable

lazy import clevercsv

from kavosh.sources.clues import Grid
from kavosh.sources.dialect import DELIMITERS, Dialect
from kavosh.sources.rows import SPACES

BITS_PER_CHARACTER = 5
LINES_WEIGHED = 450


def choose_delimiter(lines: list[str], like: Dialect | None) -> str:
    lines = [line for line in lines if not line.isspace()]
    whole_text = "".join(lines)
    present = [each for each in DELIMITERS if each in whole_text]
    if like and (like.delimiter in present or not present):
        return like.delimiter

    def share_with(delimiter: str) -> float:
        return sum(delimiter in line for line in lines) / len(lines)

    # Names such as Games::Cards hold it too.
    present = [each for each in present if each != "::" or share_with(each) > 0.9]
    if not present or (max(map(share_with, present)) < 0.1 and share_with(SPACES) > 0.5):
        present.append(SPACES)
    if len(present) == 1:
        return present[0]
    text = "".join(lines if len(lines) <= LINES_WEIGHED else lines[:: len(lines) // LINES_WEIGHED])
    grids = {each: [cells for _, cells in Dialect("utf-8", each).split(text)] for each in present}
    # One that gives every row the same width parts columns, whatever else the cells hold.
    even = [each for each in present if each != SPACES and has_columns(grids[each], max(map(len, grids.values())))]
    bits = {each: bits_to_describe(grids[each], len(text)) for each in even or present}
    best = [each for each in bits if bits[each] <= 1.02 * min(bits.values())]
    if len(best) > 1:
        detected = clevercsv.Detector().detect("".join(lines[:50]), delimiters=best)
        if detected and detected.delimiter:
            return detected.delimiter
    return min(bits, key=bits.__getitem__)


def has_columns(rows: Grid, most_rows: int) -> bool:
    return any(width > 1 and count >= 0.9 * most_rows for width, count in Counter(map(len, rows)).items())


def bits_to_describe(rows: Grid, characters: int) -> float:
    """Spell each distinct cell once, then say how long each row is and which cells it holds."""
    if not rows:
        return BITS_PER_CHARACTER * characters
    cells = Counter(cell for row in rows for cell in row)
    spelling = BITS_PER_CHARACTER * sum(len(cell) + 1 for cell in cells)
    return spelling + entropy(cells.values()) + entropy(Counter(map(len, rows)).values())


def entropy(counts: Iterable[int]) -> float:
    total = sum(counts := list(counts))
    return sum(count * math.log2(total / count) for count in counts)


def rivals_of(delimiter: str, lines: list[str]) -> list[str]:
    """The other delimiters, but for those that are seen to be part of names."""
    parted = "".join(line for line in lines if delimiter in line)
    return [
        each for each in ",;|\t" if each not in parted and each != delimiter and (each, delimiter) != ("\t", SPACES)
    ]
