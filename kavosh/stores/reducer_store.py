"""Redis behind the Reducer layer: batches of collapsed baskets, as a .kavosh file holds them.

`kavosh:baskets:NAME` is a hash of a header and a listing for each batch. A batch's blocks are in a hash of
their own, which was its run's scratch space until the batch was committed.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from kavosh.baskets.dictionary import Dictionary
from kavosh.baskets.recipe import NEWEST_FORMAT, Recipe, format_version
from kavosh.baskets.rows import GOLDEN_RATIO, Rows
from kavosh.baskets.stored import empty_baskets, table_of
from kavosh.common import arrays
from kavosh.errors import InputError, OptionError, check_version
from kavosh.kernels.types import Words
from kavosh.sources.columnar import Batches
from kavosh.sources.stored import STORED_SAMPLE
from kavosh.stores.redis import Redis, ScratchSpace, redis

BYTES_PER_BASKET = 40

# Whole or not at all. Redis refuses only a script's first write for lack of memory, so that one comes first.
COMMIT = """
local scratch, index, home = unpack(KEYS)
local id, header, listing, fields = unpack(ARGV)
if (redis.call('HGET', index, 'header') or header) ~= header then return 'recipe' end
local known = redis.call('HGET', index, id)
if known then return known end
for _, field in ipairs(cjson.decode(fields)) do
    if redis.call('HEXISTS', scratch, field) == 0 then return 'lost' end
end
redis.call('HSET', index, 'header', header, id, listing)
redis.call('RENAME', scratch, home)
redis.call('PERSIST', home)
return listing
"""


@dataclass(frozen=True)
class Batch:
    """Where a batch's dictionary and blocks of rows are. `content` is the same however the rows were split."""

    key: str
    dictionary: str
    rows: list[str]
    baskets: int
    empty: int
    item_type: str
    content: str


def packed(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


def unpacked(value: bytes) -> pa.Table:
    return pa.ipc.open_stream(value).read_all()


def packed_rows(rows: Rows, names: pa.Array) -> bytes:
    is_used = np.bincount(rows.items, minlength=len(names)) > 0
    items = (np.cumsum(is_used) - 1).astype(np.uint32)[rows.items]
    return packed(table_of(rows._replace(items=items), names.filter(arrays.to_arrow(is_used))))


def packed_dictionary(dictionary: Dictionary) -> bytes:
    return packed(
        pa.Table.from_arrays([arrays.texts(dictionary.names), arrays.to_arrow(dictionary.counts)], ["name", "count"])
    )


def name_hashes(names: Sequence[str]) -> Words:
    return np.frombuffer(b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names), "<u8")


def content_hash(rows: Rows, hashes: Words) -> int:
    """A sum over the baskets, modulo 2**64, so that the sums of any parts add up to that of the whole."""
    mixed = np.add.reduceat(hashes[rows.items], rows.offsets[:-1])
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * GOLDEN_RATIO
    return int((mixed * rows.weights.astype(np.uint64)).sum())


class RedisBaskets(Batches):
    sample = STORED_SAMPLE
    recipe: Recipe

    def __init__(self, store: Redis, recipe: Recipe, listed: list[Batch]) -> None:
        self.store, self.recipe, self.listed, self.name = store, recipe, listed, str(store.server)

    @classmethod
    def under_name(cls, store: Redis) -> RedisBaskets | None:
        with store.talking(InputError) as client:
            index = client.hgetall(store.key("baskets"))
        if not index:
            return None
        header = json.loads(index.pop(b"header"))
        check_version(store.server, header["version"], NEWEST_FORMAT)
        listed = [Batch(**json.loads(listing)) for _, listing in sorted(index.items())]
        return cls(store, Recipe.from_json(header["recipe"]), listed)

    @property
    def stored_bytes(self) -> int:
        return BYTES_PER_BASKET * sum(batch.baskets for batch in self.listed)

    def dictionaries(self) -> Iterator[Dictionary]:
        for batch in self.listed:
            (table,) = map(unpacked, self.store.read(batch.key, [batch.dictionary]))
            yield Dictionary(table["name"].to_pylist(), arrays.to_numpy(table["count"]), batch.baskets, batch.item_type)

    def batches(self, recipe: Recipe | None) -> Iterator[pa.Table]:
        for batch in self.listed:
            yield from map(unpacked, self.store.read(batch.key, batch.rows))
            yield table_of(empty_baskets(batch.empty), arrays.texts([]))


def check_keeps_data(store: Redis) -> None:
    """A name that vanished would just start again from the next batch, and nobody would notice.

    A managed server keeps its data in replicas, and may not say how it is set up: only what it does say counts.
    """
    facts: dict[str, Any] = {}
    with store.talking() as client, suppress(redis.ResponseError):
        facts = client.info()
    is_kept = facts.get("aof_enabled", True) or facts.get("connected_slaves")
    if not is_kept or (facts.get("maxmemory") and facts.get("maxmemory_policy", "").startswith("allkeys")):
        raise OptionError(
            f"Redis at {store.server} may forget what it holds. To keep baskets under a name, it needs "
            "`appendonly yes` or a replica, and a maxmemory-policy such as noeviction."
        )


def is_stored(store: Redis, batch: Batch, id: str | None) -> bool:
    with store.talking() as client:
        listing = client.hget(store.key("baskets"), f"batch:{id or batch.content}")
    if listing:
        check_same_content(store, Batch(**json.loads(listing)), batch, id)
    return bool(listing)


def check_same_content(store: Redis, stored: Batch, batch: Batch, id: str | None) -> None:
    if stored.content != batch.content:
        raise InputError(f"{store.server} holds other baskets as --batch {id!r}. Give this batch another id.")


def commit(scratch: ScratchSpace, batch: Batch, recipe: Recipe, id: str | None) -> None:
    """Add the batch to the store's name, unless another run has meanwhile."""
    store, fields = scratch.store, [batch.dictionary, *batch.rows]
    batch = replace(batch, key=scratch.key.replace("scratch", "batch", 1))
    header = json.dumps({"version": format_version(recipe.to_json()), "recipe": recipe.to_json()}, sort_keys=True)
    with store.talking() as client:
        if losers := {field.decode() for field in client.hkeys(scratch.key)} - set(fields):
            client.hdel(scratch.key, *losers)
        keys = scratch.key, store.key("baskets"), batch.key
        listing = json.dumps(asdict(batch))
        answer = client.eval(COMMIT, 3, *keys, f"batch:{id or batch.content}", header, listing, json.dumps(fields))
    if answer == b"lost":
        raise store.lost()
    if answer == b"recipe":
        raise InputError(f"{store.server} holds baskets with another recipe. Run again, or choose another name.")
    check_same_content(store, Batch(**json.loads(answer)), batch, id)
