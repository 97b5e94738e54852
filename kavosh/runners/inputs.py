"""Open whatever the user named or passed, by the kind of its location."""

from typing import Any

from kavosh.common import hdfs
from kavosh.common.locations import Kind, Location
from kavosh.common.servers import server_at
from kavosh.errors import InputError, OptionError
from kavosh.options.options import Options
from kavosh.sources.local import open_local
from kavosh.sources.objects import open_object
from kavosh.sources.source import Source


def sources_of(data: Any, options: Options, shell: hdfs.Shell | None = None) -> list[Source]:
    """HDFS can be read only with a `shell`."""
    locations = Location.all_in(data)
    kinds = {location.kind for location in locations}
    if (options.table is not None or options.query is not None) and kinds != {Kind.POSTGRES}:
        raise OptionError("--table and --query are for a postgresql:// input.")
    if any(location.is_server for location in locations):
        if len(locations) > 1:
            raise InputError("A postgresql:// or redis:// input must be the only one.")
        return [open_postgres(locations[0], options) if kinds == {Kind.POSTGRES} else open_redis(locations[0])]
    if shell and Kind.HADOOP in kinds:
        if len(kinds) > 1:
            raise InputError("A job reads either local files or HDFS. Copy the local ones there: hadoop fs -put.")
        from kavosh.sources.remote import open_remote

        return open_remote(locations, options, shell)
    return with_rows(list(open_local(locations, options)) if locations else [open_object(data, options)], locations)


def with_rows(sources: list[Source], locations: list[Location]) -> list[Source]:
    """Parts of a job's output are often empty, so one empty file is no error."""
    if filled := [source for source in sources if source.sample.rows]:
        return filled
    name = sources[0].name if len(sources) == 1 else ", ".join(map(str, locations))
    has_header = locations and any(source.sample.has_header and source.sample.columns for source in sources)
    problem = "has a header but no rows" if has_header else "is empty"
    raise InputError(f"{name} {problem}, so there are no baskets. Check how it was made.")


def open_postgres(location: Location, options: Options) -> Source:
    from kavosh.stores.key_ranges import PostgresInput

    source = PostgresInput.of(server_at(location, Kind.POSTGRES), options)
    if not source.sample.rows:
        raise InputError(f"{source.name} has no rows, so there are no baskets.")
    return source


def open_redis(location: Location) -> Source:
    from kavosh.stores.redis import Redis
    from kavosh.stores.reducer_store import RedisBaskets

    store = Redis(server_at(location, Kind.REDIS))
    if (baskets := RedisBaskets.under_name(store)) is None:
        raise InputError(f"{store.server} holds no baskets. Add some with --reducer-store.")
    return baskets
