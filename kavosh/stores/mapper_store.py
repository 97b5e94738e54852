"""PostgreSQL in the Mapper layer: Rule-Keys go in by COPY, and come out as the paper's triples.

The table is temporary. So it belongs to this attempt alone, and goes when the connection does, crash or not.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kavosh.baskets.rows import Rows, cleaned, concatenate, shape_of, sort_within
from kavosh.common import arrays
from kavosh.common.arrays import bytes_of, joined
from kavosh.common.servers import Server
from kavosh.stores.postgres import connect, copy_out, talking_to

# A key is the list of its set bits, so it may be any number of bits wide.
CREATE = 'CREATE TEMPORARY TABLE kavosh_rule_keys (key text COLLATE "C", has_target bool, baskets int8) ON COMMIT DROP'
TRIPLES = """
    SELECT key, sum(baskets), coalesce(sum(baskets) FILTER (WHERE has_target), 0) FROM kavosh_rule_keys GROUP BY key
"""
TRIPLE = pa.schema({"key": pa.string(), "baskets": pa.int64(), "with_target": pa.int64()})


def collapse_in(server: Server, keys: Iterable[Rows], ranks: int, target: int | None) -> Iterator[Rows]:
    """The same rows, with equal ones added up by the server. `target` is the rank of a run's only target."""
    names = arrays.texts([str(rank) for rank in range(ranks)])
    with talking_to(server), closing(connect(server)) as connection, connection.cursor() as cursor:
        cursor.execute(CREATE)
        for rows in keys:
            if rows.size:
                cursor.copy_expert(
                    "COPY kavosh_rule_keys FROM STDIN", pa.BufferReader(as_lines(rows, names, target)), 2**20
                )
        for triples in copy_out(connection, TRIPLES, TRIPLE):
            yield from_triples(triples, ranks, target)


def as_lines(rows: Rows, names: pa.Array, target: int | None) -> pa.Buffer:
    is_other = rows.items != target
    offsets = arrays.offsets_of(is_other)[rows.offsets]
    lists = pa.ListArray.from_arrays(
        arrays.to_arrow(offsets.astype(np.int32)), arrays.take(names, rows.items[is_other])
    )
    has_target = arrays.to_arrow(np.diff(offsets) < rows.lengths).cast(pa.string())
    baskets = arrays.to_arrow(rows.weights).cast(pa.string())
    return bytes_of(joined(pc.binary_join(lists, arrays.text(" ")), "\t", has_target, "\t", baskets, "\n"))


def from_triples(triples: pa.Table, ranks: int, target: int | None) -> Rows:
    """The search takes the target as one more bit, so a triple is up to two of its rows."""
    baskets, with_target = (arrays.to_numpy(triples[name]) for name in ("baskets", "with_target"))
    keys = arrays.whole(triples["key"])
    parts = [parsed(keys, baskets - with_target)]
    if target is not None:
        parts.append(parsed(pc.ascii_ltrim_whitespace(joined(keys, f" {target}")), with_target))
    return sort_within(cleaned(concatenate(parts, *shape_of(parts)), ranks), ranks)


def parsed(keys: pa.Array, weights: np.ndarray) -> Rows:
    lists = pc.split_pattern(keys.filter(arrays.to_arrow(weights > 0)), " ")
    items = arrays.to_numpy(lists.values.cast(pa.uint32()))
    return Rows(arrays.to_numpy(lists.offsets).astype(np.int64), items, weights[weights > 0])
