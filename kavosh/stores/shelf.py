"""Redis, and the scratch space that a run has there.

All that a run writes goes into one hash that expires, under fields that no other attempt uses. Only the fields
that a task names in its output count, and Hadoop keeps the output of just one attempt of each task.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from kavosh.errors import KavoshError, OptionError, StoreError, missing_extra
from kavosh.servers import Server

try:
    import redis
except ImportError:
    raise missing_extra("Redis", "stores") from None

SCRATCH_SECONDS = 6 * 3600
FIELDS_PER_READ = 8


class Redis:
    """A server, and the name that follows the database in its URL."""

    def __init__(self, server: Server) -> None:
        self.server, path = server, list(server.path)
        database = int(path.pop(0)) if path and path[0].isdigit() else 0
        self.name = "/".join(path)
        self.client: Any = redis.Redis(
            server.host or "localhost",
            server.port or 6379,
            database,
            username=server.user or None,
            password=server.password,
            ssl=server.scheme == "rediss",
            socket_connect_timeout=10,
            socket_timeout=120,
        )

    @contextmanager
    def talking(self, failure: type[KavoshError] = StoreError) -> Iterator[Any]:
        try:
            yield self.client
        except redis.RedisError as error:
            remedy = "Check that it is up, and the URL and REDISCLI_AUTH."
            if "maxmemory" in str(error):
                remedy = "Raise its maxmemory, or free some."
            raise failure(f"Redis at {self.server}: {str(error).rstrip('.')}. {remedy}") from None

    def key(self, kind: str) -> str:
        if not self.name:
            raise OptionError(
                f"{self.server} needs a name for its {kind} after the database, as in {self.server}/shop."
            )
        return f"kavosh:{kind}:{self.name}"

    def read(self, key: str, fields: Iterable[str]) -> Iterator[bytes]:
        waiting = iter(fields)
        while some := list(islice(waiting, FIELDS_PER_READ)):
            with self.talking() as client:
                values = client.hmget(key, some)
            if None in values:
                raise self.lost()
            yield from values

    def lost(self) -> StoreError:
        return StoreError(
            f"Redis at {self.server} has lost data that was written to it. It restarted without its append-only "
            "file, or evicted keys: set maxmemory-policy to noeviction, and run again."
        )


class Shelf:
    def __init__(self, store: Redis, run: str) -> None:
        self.store, self.key = store, f"kavosh:scratch:{run}"

    def put(self, value: bytes) -> str:
        """Returns the field."""
        field = secrets.token_hex(12)
        self.put_all({field: value})
        return field

    def put_all(self, values: dict[str, bytes]) -> None:
        with self.store.talking() as client:
            client.pipeline().hset(self.key, mapping=values).expire(self.key, SCRATCH_SECONDS).execute()

    def clear(self) -> None:
        with suppress(StoreError), self.store.talking() as client:  # If this fails, it expires.
            client.unlink(self.key)
