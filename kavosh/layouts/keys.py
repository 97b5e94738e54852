"""What a basket's key is: the trimmed texts of its columns. It is blank if any of them is."""

import numpy as np
import pyarrow as pa

from kavosh.baskets import cells
from kavosh.baskets.item_codes import tidy
from kavosh.common import arrays

# ASCII's own unit separator joins the parts of a key, so that (1, 23) is not (12, 3). People are shown commas.
JOINT, SHOWN_JOINT = "\x1f", ", "
# Kernels trim every byte up to a space, and `tidy` trims the rest.
ASCII_SPACES = "".join(map(chr, range(1, 33)))


def wide_spaces() -> str:
    return "".join(chr(code) for code in range(128, 2**16) if not tidy(chr(code)))


def joined(parts: list[pa.Array]) -> pa.Array:
    """One key from its columns. A lone column is left for the kernel that reads it to trim."""
    if len(parts) == 1:
        return cells.as_text(parts[0])
    import pyarrow.compute as pc

    texts = list(map(trimmed, parts))
    complete = np.all([np.diff(cells.buffers_of(text).offsets) > 0 for text in texts], axis=0)
    keys = pc.binary_join_element_wise(*texts, arrays.text(JOINT))
    return keys if complete.all() else pc.if_else(arrays.to_arrow(complete), keys, arrays.text(""))


def trimmed(column: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    return pc.ascii_trim(cells.as_text(column), ASCII_SPACES)


def shown(keys: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    return pc.replace_substring(keys, JOINT, SHOWN_JOINT)


def shown_parts(parts: list[pa.Array]) -> pa.Array:
    """For rows that are baskets already, where a blank part is only shown as blank."""
    import pyarrow.compute as pc

    return pc.binary_join_element_wise(*map(trimmed, parts), arrays.text(SHOWN_JOINT))
