"""One number for the content of a result, whichever tool found it and in whatever order.

A row's mark is the sum of its items' CRC-32s, with a consequent's counted three times. The digest adds up each row's
squared mark times its count, modulo a prime, so a wrong item, side or count changes it.
"""

import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

PRIME, CONSEQUENT_WEIGHT = 2**31 - 1, 3


def crc_of(item: object) -> int:
    return zlib.crc32(item if isinstance(item, bytes) else str(item).encode())


def marks_of_codes(offsets: Any, codes: Any, names: Iterable[object]) -> Any:
    """Row `r` holds `codes[offsets[r] : offsets[r + 1]]`, and is never empty."""
    import numpy as np

    return np.add.reduceat(np.fromiter(map(crc_of, names), np.int64)[codes], offsets[:-1])


def marks_of_arrow(lists: Any) -> Any:
    import numpy as np

    def marks(chunk: Any) -> Any:
        items, offsets = chunk.flatten().dictionary_encode(), chunk.offsets.to_numpy()
        return marks_of_codes(offsets - offsets[0], items.indices.to_numpy(), items.dictionary.to_pylist())

    return np.concatenate([marks(chunk) for chunk in getattr(lists, "chunks", [lists]) if len(chunk)])


def marks_of_rows(rows: Sequence[Any], names: Sequence[str] | None = None) -> Any:
    """With `names`, the rows hold places among them."""
    import numpy as np

    crcs = {item: crc_of(names[item] if names else item) for item in set(chain.from_iterable(rows))}
    return np.fromiter((sum(map(crcs.__getitem__, row)) for row in rows), np.int64)


def digest(counts: Any, marks: Any, consequent_marks: Any = 0) -> int:
    import numpy as np

    mark = (marks + CONSEQUENT_WEIGHT * consequent_marks) % PRIME
    return int((mark * mark % PRIME * np.rint(counts).astype(np.int64) % PRIME).sum())


def digest_in_spark(frame: Any, baskets: int) -> int:
    def marks(column: str) -> str:
        return f"aggregate({column}, 0L, (sum, item) -> sum + crc32(CAST(item AS string)))"

    mark, count = marks("items"), "freq"
    if "antecedent" in frame.columns:
        mark = f"{marks('antecedent')} + {CONSEQUENT_WEIGHT} * {marks('consequent')}"
        count = f"CAST(round(support * {baskets}) AS long)"
    rows = frame.selectExpr(f"({mark}) % {PRIME} AS mark", f"{count} AS baskets")
    return int(rows.selectExpr(f"sum(mark * mark % {PRIME} * baskets % {PRIME})").first()[0])
