"""Blocks: what jobs pass between tasks, one to a line, as `key<TAB>base64`.

mrjob has no binary protocol and its simulators sort lines, so a line is the only safe record. A block holds
thousands of rows, which makes the cost of a line negligible. It is JSON and plain arrays: never a pickle.
"""

import binascii
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kavosh import arrays, errors
from kavosh.conversion.dictionary import Dictionary
from kavosh.engine.families import pick
from kavosh.engine.rows import Rows
from kavosh.engine.state import FAMILY, TASK, Found
from kavosh.engine.types import Records

CODEC = pa.Codec("lz4")
# Hadoop holds a few copies of each line on a small heap.
NAMES_PER_BLOCK, FAMILIES_PER_BLOCK, ITEMS_PER_BLOCK = 2**16, 2**15, 2**19


@dataclass
class Block:
    kind: str
    facts: dict[str, Any] = field(default_factory=dict)
    arrays: tuple[NDArray[Any], ...] = ()

    def to_line(self, key: str) -> bytes:
        packed = io.BytesIO()
        packed.write(json.dumps([self.kind, self.facts, len(self.arrays)]).encode() + b"\n")
        for array in self.arrays:
            np.save(packed, array, allow_pickle=False)
        payload = packed.tell().to_bytes(8) + CODEC.compress(packed.getbuffer(), asbytes=True)
        return key.encode() + b"\t" + binascii.b2a_base64(payload)

    @classmethod
    def from_line(cls, line: bytes) -> "Block":
        payload = memoryview(binascii.a2b_base64(memoryview(line)[line.index(b"\t") + 1 :]))
        packed = io.BytesIO(CODEC.decompress(payload[8:], int.from_bytes(payload[:8]), asbytes=True))
        kind, facts, size = json.loads(packed.readline())
        return cls(kind, facts, tuple(np.load(packed, allow_pickle=False) for _ in range(size)))


def blocks_in(lines: Iterable[bytes]) -> Iterator[Block]:
    """Raises the error that an earlier task recorded, on meeting it."""
    for block in map(Block.from_line, lines):
        if block.kind == "failure":
            place = block.facts["place"]
            raise getattr(errors, block.facts["type"])(block.facts["problem"], place and errors.Place(*place))
        yield block


def failure_block(error: errors.KavoshError) -> Block:
    if isinstance(error, errors.AmbiguousLayout):
        error = errors.InputError(str(error))
    return Block("failure", {"type": type(error).__name__, "problem": error.problem, "place": error.place})


def key_for(reducer: int, reducers: int) -> str:
    """A key that Hadoop's HashPartitioner sends to this reducer. "0", "1" and so on would leave some idle."""
    for salt in count():
        hashed = 1
        for byte in (key := f"{reducer}.{salt}").encode():
            hashed = (31 * hashed + byte) & 0x7FFFFFFF
        if hashed % reducers == reducer:
            return key
    raise AssertionError


def reducer_of(line: bytes) -> int:
    return int(line[: line.index(b".")])


def narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def rows_blocks(rows: Rows, **facts: Any) -> Iterator[Block]:
    cuts = np.flatnonzero(np.diff(rows.offsets[:-1] // ITEMS_PER_BLOCK)) + 1
    for first, last in pairwise([0, *cuts.tolist(), rows.size] if rows.size else []):
        offsets = rows.offsets[first : last + 1]
        parts = (np.diff(offsets), rows.items[offsets[0] : offsets[-1]], rows.weights[first:last])
        yield Block("rows", facts, tuple(map(narrowed, parts)))


def rows_in(block: Block) -> Rows:
    lengths, items, weights = block.arrays
    return Rows(arrays.offsets_of(lengths), items.astype(np.uint32), weights.astype(np.int64))


def found_blocks(kind: str, found: Found) -> Iterator[Block]:
    size = len(found.families)
    for first in range(0, size, FAMILIES_PER_BLOCK):
        part = pick(found, np.arange(first, min(first + FAMILIES_PER_BLOCK, size)))
        columns = (part.families[name] for name in FAMILY.names or ())
        yield Block(kind, {}, tuple(map(narrowed, (part.items, *columns))))


def found_in(block: Block) -> Found:
    items, *columns = block.arrays
    families = np.empty(len(columns[0]), FAMILY)
    for name, column in zip(FAMILY.names or (), columns, strict=True):
        families[name] = column
    return Found(families, items.astype(np.uint32))


def deal_blocks(tasks: list[Records]) -> Iterator[Block]:
    for node, own in enumerate(tasks):
        yield Block("deal", {"node": node}, tuple(narrowed(own[name]) for name in TASK.names or ()))


def tasks_in(block: Block) -> Records:
    return np.rec.fromarrays(block.arrays, TASK).view(np.ndarray).astype(TASK)


def dictionary_blocks(dictionary: Dictionary) -> Iterator[Block]:
    """Dictionaries add up, so only the first block carries the totals."""
    totals = {"baskets": dictionary.baskets, "skipped": dictionary.skipped}
    for first in range(0, len(dictionary.names) or 1, NAMES_PER_BLOCK):
        part = slice(first, first + NAMES_PER_BLOCK)
        facts = {"names": dictionary.names[part], "item_type": dictionary.item_type, **totals}
        yield Block("dictionary", facts, (dictionary.counts[part],))
        totals = {"baskets": 0, "skipped": {}}


def dictionary_in(block: Block) -> Dictionary:
    return Dictionary(counts=block.arrays[0], **block.facts)
