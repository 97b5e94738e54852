"""With `--rule-store`, each rule node keeps its findings in Redis, and sends on only where they are."""

import socket
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kavosh.common.servers import Server
from kavosh.stages import codec
from kavosh.stages.messages import Message
from kavosh.stores.redis import Redis, ScratchSpace


@dataclass(frozen=True)
class KeptInRedis(Message):
    host: str
    fields: list[str]


def keep(messages: Iterable[Message], server: Server, run: str) -> KeptInRedis:
    scratch = ScratchSpace(Redis(server), run)
    return KeptInRedis(
        socket.gethostname(), [scratch.put(codec.to_bytes(part)) for each in messages for part in each.in_parts()]
    )


def looked_up(output: Iterable[Message], server: Server, run: str, visited: list[ScratchSpace]) -> Iterator[Message]:
    """The messages, with those that were kept in place of their addresses."""
    for message in output:
        if isinstance(message, KeptInRedis):
            visited.append(scratch := ScratchSpace(Redis(server.on_host(message.host)), run))
            yield from map(codec.from_bytes, scratch.store.read(scratch.key, message.fields))
        else:
            yield message
