"""With `--reducer-store`, the Mapper and Reducer layers: collapse the baskets, and publish them to Redis.

Every item keeps its bit, so that what is published can be mined at any threshold.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kavosh.baskets.item_codes import typed_names
from kavosh.baskets.rows import cleaned
from kavosh.baskets.rule_keys import Ranking, regrouped
from kavosh.baskets.spool import Parts
from kavosh.stages.mapper_layer import MapperLayer
from kavosh.stages.messages import Message, WithRows
from kavosh.stages.stage import Addressed, Stage, one_for_each_node
from kavosh.stages.task import JobTask
from kavosh.stores import reducer_store
from kavosh.stores.redis import Redis, ScratchSpace


@dataclass(frozen=True)
class PublishedRows(Message):
    field: str
    baskets: int
    content: int


def collapse_split(task: JobTask) -> Iterator[Addressed]:
    layer, nodes = MapperLayer(task, Ranking.of(task.question.dictionary)), task.spec.nodes
    for rows in layer.plain_rule_keys():
        owners = rows.items[rows.offsets[1:] - 1] % nodes  # Equal rows end in the same item, so they meet.
        for reducer in range(nodes):
            own = rows._replace(weights=np.where(owners == reducer, rows.weights, 0))
            yield reducer, WithRows(cleaned(own, len(layer.ranking.names)))
    yield 0, layer.totals()


def publish(task: JobTask, reducer: int, incoming: Iterator[Message]) -> Iterator[Message]:
    budget, dictionary, server = task.options.memory_budget, task.question.dictionary, task.store("reducer_store")
    assert server
    parts = Parts(budget // 4)
    for message in incoming:
        if isinstance(message, WithRows):
            parts.append(message.rows)
        else:
            yield message
    scratch, ranking = ScratchSpace(Redis(server), task.run), Ranking.of(dictionary)
    names, hashes = typed_names(ranking.names, dictionary.item_type), reducer_store.name_hashes(ranking.names)
    for merged in regrouped(parts.drain(), budget // 8):
        for rows in (part.rows for part in WithRows(merged).in_parts()):
            field = scratch.put(reducer_store.packed_rows(rows, names))
            yield PublishedRows(field, int(rows.weights.sum()), reducer_store.content_hash(rows, hashes))


PUBLISH_TRIPLES = Stage(
    __name__,
    "publish_triples",
    "Publishing the collapsed baskets",
    collapse_split,
    publish,
    one_for_each_node,
    ("dictionary",),
)
