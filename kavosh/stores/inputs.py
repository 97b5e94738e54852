"""Open any input, including those that live on a server."""

from typing import Any

from kavosh import servers
from kavosh.errors import InputError, OptionError
from kavosh.options import Options
from kavosh.reading.inputs import locations_in, open_sources
from kavosh.reading.source import Source


def sources_of(data: Any, options: Options) -> list[Source]:
    locations = locations_in(data) or []
    for location in locations:
        servers.check_has_no_secret(location)
    kinds = {servers.kind_of(location) for location in locations} - {None}
    if kinds != {"postgresql"}:
        check_no_query(options)
    if not kinds:
        return open_sources(data, options)
    if len(locations) > 1:
        raise InputError("A postgresql:// or redis:// input must be the only one.")
    if kinds == {"postgresql"}:
        from kavosh.stores.query import Query

        query = Query.of(server_at(locations[0], "postgresql"), options)
        if not query.sample.rows:
            raise InputError(f"{query.name} has no rows, so there are no baskets.")
        return [query]
    from kavosh.stores.reducer_store import RedisBaskets
    from kavosh.stores.shelf import Redis

    store = Redis(server_at(locations[0], "redis"))
    if (baskets := RedisBaskets.under_name(store)) is None:
        raise InputError(f"{store.server} holds no baskets. Add some with --reducer-store.")
    return [baskets]


def check_no_query(options: Options) -> None:
    if options.table is not None or options.query is not None:
        raise OptionError("--table and --query are for a postgresql:// input.")


def server_at(url: str, kind: str) -> servers.Server:
    try:
        return servers.Server.parse(url, kind).on_host()
    except OptionError:
        raise
    except ValueError as error:
        raise OptionError(f"A server's address {error}.") from None
