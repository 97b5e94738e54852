"""Rules in Redis, for a shop's servers to consult one cart at a time.

`kavosh:rules:NAME` is one hash. Each rule is filed under the item of its antecedent that fewest rules share, so
a single HMGET of a cart's items brings back every rule that could apply, all from the same publication.
"""

import json
import secrets
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from kavosh import arrays, machine
from kavosh.conversion.catalogue import identity
from kavosh.errors import InputError, check_version
from kavosh.reading.cells import name_of
from kavosh.results import tables
from kavosh.results.loading import with_ids
from kavosh.results.result import Recommendations, Rules
from kavosh.stores.shelf import Redis, Shelf

VERSION = 1
BYTES_PER_WRITE = 2**24

SWAP = """
if redis.call('HLEN', KEYS[1]) ~= tonumber(ARGV[1]) then return 0 end
redis.call('RENAME', KEYS[1], KEYS[2])
redis.call('PERSIST', KEYS[2])
return 1
"""


def field_of(item: object) -> str:
    """Case is folded, so that the same fields serve rules that ignore it."""
    return f"item:{identity(name_of(item), ignore_case=True)}"


def publish(rules: Rules, store: Redis) -> None:
    """Replace the rules under the store's name, all at once."""
    key, shelf = store.key("rules"), Shelf(store, secrets.token_hex(8), "rules")
    table = rules.to_arrow().combine_chunks()
    header = json.dumps({"version": VERSION, **rules.parameters}).encode()
    waiting, fields = {"header": header, "schema": tables.decoded(table[:0]).schema.serialize().to_pybytes()}, 2
    try:
        for field, rows in filed(table):
            (batch,) = tables.decoded(arrays.take(table, rows)).to_batches()
            waiting[field], fields = batch.serialize().to_pybytes(), fields + 1
            if len(waiting) > 1000 or len(waiting[field]) > BYTES_PER_WRITE:
                shelf.put_all(waiting)
                waiting = {}
        if waiting:
            shelf.put_all(waiting)
        with store.talking() as client:
            if not client.eval(SWAP, 2, shelf.key, key, fields):
                raise store.lost()
    finally:
        shelf.clear()


def filed(table: pa.Table) -> Iterable[tuple[str, np.ndarray]]:
    """Each field, with the rows to file under it."""
    if not len(table):
        return
    antecedents = arrays.whole(table["antecedent"])
    fields, numbers = np.unique(
        [field_of(item) for item in antecedents.values.dictionary.to_pylist()], return_inverse=True
    )
    offsets, ids = tables.masks_of(antecedents)
    numbers = numbers[ids]
    chosen = np.minimum.reduceat(np.bincount(numbers)[numbers] << 32 | numbers, offsets[:-1]) & 0xFFFFFFFF
    order = np.argsort(chosen, kind="stable")
    for first, last in pairwise([0, *np.flatnonzero(np.diff(chosen[order])) + 1, len(order)]):
        yield str(fields[chosen[order[first]]]), order[first:last]


class PublishedRules(Rules):
    """`recommend` asks Redis each time, so it follows new publications. Anything else fetches all rules, once."""

    def __init__(self, store: Redis) -> None:
        self.store, self._threads, self._indexes = store, machine.cores(), {}
        self.parameters = self._fetch([]).parameters

    def _fetch(self, fields: list[str] | None) -> Rules:
        key = self.store.key("rules")
        with self.store.talking(InputError) as client:
            if fields is None:
                found = {field.decode(): value for field, value in client.hgetall(key).items()}
            else:
                fields = ["header", "schema", *fields]
                found = {field: value for field, value in zip(fields, client.hmget(key, fields), strict=True) if value}
        if not found:
            raise InputError(f"{self.store.server} holds no rules. Publish them with: kavosh rules INPUT -o URL")
        parameters, schema = json.loads(found.pop("header")), pa.ipc.read_schema(pa.py_buffer(found.pop("schema")))
        check_version(self.store.server, parameters.pop("version"), VERSION)
        batches = [pa.ipc.read_record_batch(pa.py_buffer(value), schema) for value in found.values()]
        return Rules(with_ids(pa.Table.from_batches(batches, schema).combine_chunks()), parameters, threads=1)

    @cached_property
    def _table(self) -> pa.Table:
        rules = self._fetch(None)
        self.parameters = rules.parameters
        return rules.to_arrow()

    def recommend(self, cart: Iterable[Any], n: int = 3, **options: Any) -> Recommendations:
        cart = cart if isinstance(cart, str) else list(cart)
        return self._fetch(sorted(set(map(field_of, cart)))).recommend(cart, n, **options)
