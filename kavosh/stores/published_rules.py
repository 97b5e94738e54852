"""Rules in Redis, for a shop's servers to consult one cart at a time.

`kavosh:rules:NAME` is one hash. Each rule is filed under the item of its antecedent that fewest rules share, so
a single HMGET of a cart's items brings back every rule that could apply, all from the same publication. A model
is only ever fetched whole, so its rows are filed in runs.
"""

import json
import secrets
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from kavosh.baskets.cells import name_of
from kavosh.baskets.item_codes import identity
from kavosh.common import arrays
from kavosh.errors import InputError
from kavosh.results import tables
from kavosh.results.loading import Loaded, with_codes
from kavosh.results.versions import check_versions, version_of
from kavosh.stores.redis import Redis, ScratchSpace

BYTES_PER_WRITE, ROWS_PER_RUN = 2**24, 2**16

SWAP = """
if redis.call('HLEN', KEYS[1]) ~= tonumber(ARGV[1]) then return 0 end
redis.call('RENAME', KEYS[1], KEYS[2])
redis.call('PERSIST', KEYS[2])
return 1
"""


def field_of(item: object) -> str:
    """Case is folded, so that the same fields serve rules that ignore it."""
    return f"item:{identity(name_of(item), ignore_case=True)}"


def publish(table: pa.Table, parameters: dict[str, Any], store: Redis) -> None:
    """Replace the rules under the store's name, all at once."""
    key, scratch = store.key("rules"), ScratchSpace(store, token := secrets.token_hex(8), "rules")
    table = table.combine_chunks()
    header = json.dumps({"version": version_of(parameters), **parameters, "publication": token}).encode()
    schema = tables.decoded(table[:0]).schema.serialize().to_pybytes()
    waiting, fields = {"header": header, "schema": schema, "publication": token.encode()}, 3
    try:
        for field, rows in in_runs(len(table)) if "model" in parameters else filed(table):
            (batch,) = tables.decoded(arrays.take(table, rows)).to_batches()
            waiting[field], fields = batch.serialize().to_pybytes(), fields + 1
            if len(waiting) > 1000 or len(waiting[field]) > BYTES_PER_WRITE:
                scratch.put_all(waiting)
                waiting = {}
        if waiting:
            scratch.put_all(waiting)
        with store.talking() as client:
            if not client.eval(SWAP, 2, scratch.key, key, fields):
                raise store.lost()
    finally:
        scratch.clear()


def in_runs(rows: int) -> Iterable[tuple[str, np.ndarray]]:
    for first in range(0, rows, ROWS_PER_RUN):
        yield f"rows:{first:012}", np.arange(first, min(first + ROWS_PER_RUN, rows))


def filed(table: pa.Table) -> Iterable[tuple[str, np.ndarray]]:
    """Each field, with the rows to file under it."""
    if not len(table):
        return
    antecedents = arrays.whole(table["antecedent"])
    fields, numbers = np.unique(
        [field_of(item) for item in antecedents.values.dictionary.to_pylist()], return_inverse=True
    )
    offsets, codes = tables.lists_of(antecedents)
    numbers = numbers[codes]
    chosen = np.minimum.reduceat(np.bincount(numbers)[numbers] << 32 | numbers, offsets[:-1]) & 0xFFFFFFFF
    order = np.argsort(chosen, kind="stable")
    for first, last in pairwise([0, *np.flatnonzero(np.diff(chosen[order])) + 1, len(order)]):
        yield str(fields[chosen[order[first]]]), order[first:last]


def publication(store: Redis) -> str | None:
    """It differs each time that something is published."""
    with store.talking(InputError) as client:
        found = client.hget(store.key("rules"), "publication")
    return found and found.decode()


def fetch(store: Redis, cart: Iterable[Any] | None = None) -> Loaded:
    """All the rules or, in one round trip, those that could apply to a cart."""
    key = store.key("rules")
    with store.talking(InputError) as client:
        if cart is None:
            found = {field.decode(): value for field, value in client.hgetall(key).items()}
        else:
            fields = ["header", "schema", *sorted(set(map(field_of, cart)))]
            found = {field: value for field, value in zip(fields, client.hmget(key, fields), strict=True) if value}
    if not found:
        raise InputError(f"{store.server} holds no rules. Publish them with: kavosh rules INPUT -o URL")
    parameters, schema = json.loads(found.pop("header")), pa.ipc.read_schema(pa.py_buffer(found.pop("schema")))
    check_versions(store.server, parameters)
    found.pop("publication", None)
    parameters.pop("in_order", None)  # They are filed by item.
    batches = [pa.ipc.read_record_batch(pa.py_buffer(value), schema) for _, value in sorted(found.items())]
    return Loaded(with_codes(pa.Table.from_batches(batches, schema).combine_chunks()), parameters)
