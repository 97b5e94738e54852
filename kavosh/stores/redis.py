"""Redis, and the scratch space that a run has there.

All that a run writes goes into one hash that expires, under fields that no other attempt uses. Only the fields
that a task names in its output count, and Hadoop keeps the output of just one attempt of each task.
"""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import batched, groupby
from typing import Any

from kavosh.common.servers import Server
from kavosh.errors import KavoshError, OptionError, StoreError, missing_extra

try:
    import redis as redis
except ImportError:
    raise missing_extra("Redis", "stores") from None

SCRATCH_SECONDS = 6 * 3600
FIELDS_PER_READ, SHARDS = 8, 1024
DEFAULTS = {"socket_connect_timeout": 10, "socket_timeout": 120}


class Redis:
    """A server, and the name that follows the database in its URL."""

    def __init__(self, server: Server) -> None:
        self.server, self.name = server, server.name

    @cached_property
    def client(self) -> Any:
        settings = DEFAULTS | {"password": os.environ.get("REDISCLI_AUTH")} | self.server.secrets
        try:
            client = redis.Redis.from_url(self.server.address, **settings)
            client.connection_pool.make_connection()  # Which refuses a parameter that it does not know.
        except (TypeError, ValueError) as error:
            raise OptionError(f"redis-py cannot use {self.server}: {error}. TLS needs rediss://.") from None
        try:
            client.execute_command("CLUSTER", "KEYSLOT", "kavosh")
        except redis.ResponseError:  # It is one server, or a proxy that acts as one.
            return client
        return redis.RedisCluster.from_url(self.server.address, **settings)

    @contextmanager
    def talking(self, failure: type[KavoshError] = StoreError) -> Iterator[Any]:
        try:
            yield self.client
        except (redis.RedisError, redis.exceptions.RedisClusterException) as error:
            remedy = "Check that it is up, and the URL and REDISCLI_AUTH."
            if isinstance(error, redis.exceptions.OutOfMemoryError):
                remedy = "Raise its maxmemory, or free some."
            raise failure(f"Redis at {self.server}: {str(error).rstrip('.')}. {remedy}") from None

    def key(self, kind: str) -> str:
        if not self.name:
            raise OptionError(
                f"{self.server} needs a name for its {kind} after the database, as in {self.server}/shop."
            )
        return f"kavosh:{kind}:{self.name}"

    def read(self, key: str, fields: Iterable[str]) -> Iterator[bytes]:
        for home, own in groupby(fields, partial(home_of, key)):
            for some in batched(own, FIELDS_PER_READ, strict=False):
                with self.talking() as client:
                    values = client.hmget(home, some)
                if None in values:
                    raise self.lost()
                yield from values

    def lost(self) -> StoreError:
        return StoreError(
            f"Redis at {self.server} has lost data that was written to it. It restarted without its append-only "
            "file, or evicted keys: set maxmemory-policy to noeviction, and run again."
        )


def home_of(key: str, field: str) -> str:
    """A field that begins with a shard's number is in that shard of the key."""
    shard = re.match(r"shard(\d+)-", field)
    return f"{key}:{shard[1]}" if shard else key


class ScratchSpace:
    def __init__(self, store: Redis, run: str, kind: str = "baskets") -> None:
        """Under a name, it carries the hash tag of that name's key of this `kind`, so that a cluster keeps the two
        on one node, where a script can move data between them."""
        self.store, self.key = store, f"kavosh:scratch:{run}"
        if store.name:
            home = store.key(kind)
            self.key += f":{home}" if re.match(r"[^{]*\{[^}]+\}", home) else f":{{{home}}}"

    def put(self, value: bytes) -> str:
        """Returns the field."""
        field = (f"shard{secrets.randbelow(self.shards)}-" if self.shards else "") + secrets.token_hex(12)
        self.put_all({field: value}, home_of(self.key, field))
        return field

    @property
    def shards(self) -> int:
        """What no name will keep is spread over all of a cluster's nodes, and so may outgrow one."""
        with self.store.talking() as client:
            return SHARDS if isinstance(client, redis.RedisCluster) and not self.store.name else 0

    def put_all(self, values: dict[str, bytes], key: str | None = None) -> None:
        with self.store.talking() as client:
            client.pipeline().hset(key or self.key, mapping=values).expire(key or self.key, SCRATCH_SECONDS).execute()

    def clear(self) -> None:
        with suppress(StoreError), self.store.talking() as client:  # If this fails, it expires.
            client.unlink(self.key, *(f"{self.key}:{shard}" for shard in range(self.shards)))
