"""Before the item dictionary exists, each block names its own items, since blocks arrive in any order."""

import numpy as np
import pyarrow as pa

from kavosh import arrays
from kavosh.conversion.catalogue import Catalogue
from kavosh.engine.types import Ids, Texts
from kavosh.mapreduce.blocks import Block
from kavosh.reading.cells import buffers_of


def renumbered(codes: Ids, catalogue: Catalogue) -> tuple[Ids, pa.Array]:
    """The codes as places among just the names that they use."""
    is_used = np.zeros(len(catalogue.names), np.bool_)
    is_used[codes] = True
    return (np.cumsum(is_used, dtype=np.uint32) - 1).take(codes), catalogue.as_arrow().filter(arrays.to_arrow(is_used))


def with_names(block: Block, names: pa.Array, catalogue: Catalogue) -> Block:
    return Block(block.kind, {"type": catalogue.item_type}, (*block.arrays, *buffers_of(names)))


def without_names(block: Block, catalogue: Catalogue) -> tuple[Block, Ids]:
    """The block, and the catalogue's code for each of its names."""
    *rest, offsets, text = block.arrays
    codes = catalogue.codes_in_bulk(Texts(offsets, text).read_only(), block.facts["type"])
    return Block(block.kind, {}, tuple(rest)), codes
