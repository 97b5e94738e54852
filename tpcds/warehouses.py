"""Where the tables are: in a folder, in HDFS or in PostgreSQL. Each makes the view in its own place."""

import secrets
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from kavosh.baskets.recipe import Recipe
from kavosh.common import machine, progress
from kavosh.common.locations import Kind, Location, format_of, joined
from kavosh.common.servers import server_at
from kavosh.errors import InputError, OptionError
from kavosh.options.options import Options
from kavosh.runners import driver
from kavosh.runners.cluster import Step
from kavosh.runners.inputs import source_of
from kavosh.sources.files.listing import Listing
from kavosh.sources.source import Piece
from kavosh.storage.publishing import Parts, new_folder, remove_quietly
from kavosh.storage.schemes import Storage
from kavosh.storage.site import in_hadoop
from tpcds import sql
from tpcds.joining import Lookups, lookups_of, sales_columns, write_view
from tpcds.tables import CHANNELS, DAT_OPTIONS, PLACES, files_of
from tpcds.view import COUNTED, View
from tpcds.view_stage import MAKE_VIEW, ViewOrders
lazy from kavosh.stores.postgres import connect, quoted, talking_to

# The arguments with which `kavosh rules` reads a view, and what making it counted.
Opened = tuple[list[str], Counter[str]]


class Warehouse(ABC):
    @abstractmethod
    def store(self, view: View, destination: str) -> Counter[str]: ...

    @abstractmethod
    def opened(self, view: View) -> AbstractContextManager[Opened]:
        """The view, for the length of one run."""


def warehouse_at(location: str, mrjob_args: list[str]) -> Warehouse:
    if Location(location).is_server:
        return Database(location)
    return (
        Hdfs(location, mrjob_args) if Location(location).scheme in ("hdfs", "viewfs") else Folder(location, Storage())
    )


class Folder(Warehouse):
    def __init__(self, location: str, storage: Storage) -> None:
        self.location, self.storage = location, storage
        self.files = [each.location for each in Listing(storage).files_of(Location(location))]

    def table(self, name: str) -> list[str]:
        return files_of(name, self.files, self.location)

    def pieces(self, table: str, columns: list[str]) -> Iterator[Piece]:
        source = source_of(self.table(table), Options.parse("read", DAT_OPTIONS), self.storage)
        return source.pieces(Recipe("log", item=columns[0], basket=tuple(columns[1:])), machine.cores())

    def store(self, view: View, destination: str) -> Counter[str]:
        if self.storage.entry(destination):
            raise OptionError(f"{destination} exists already. Name a new folder, or remove that one.")
        progress.begin("Making the view")
        lookups, counts = lookups_of(view, self.pieces), Counter[str]()
        with new_folder(destination, self.storage) as parts:
            for channel in view.channels:
                counts.update(self.join(view, channel, lookups, parts))
        return counts

    def join(self, view: View, channel: str, lookups: Lookups, parts: Parts) -> Mapping[str, int]:
        sales = self.pieces(CHANNELS[channel].table, sales_columns(view, channel))
        with parts.add(f"{channel}.parquet") as path:
            return write_view(sales, view, channel, lookups, path, machine.cores())

    @contextmanager
    def opened(self, view: View) -> Iterator[Opened]:
        with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
            yield [f"{folder}/view"], self.store(view, f"{folder}/view")


class Hdfs(Folder):
    """The small tables are read here, and the sales by jobs."""

    def __init__(self, location: str, mrjob_args: list[str]) -> None:
        self.mrjob_args = mrjob_args
        super().__init__(location, driver.storage_for(Options(runner="hadoop", mrjob_args=mrjob_args)))

    def store(self, view: View, destination: str) -> Counter[str]:
        if Location(destination).scheme != Location(self.location).scheme:
            raise OptionError(f"The view of a warehouse in HDFS needs a new hdfs:// folder, and {destination} is none.")
        return super().store(view, destination)

    def join(self, view: View, channel: str, lookups: Lookups, parts: Parts) -> Mapping[str, int]:
        destination = joined(parts.location, channel)
        sales, reading = self.table(CHANNELS[channel].table), {}
        spell: Callable[[str], object] = str
        if format_of(sales[0]) != ".parquet":
            spell, reading = PLACES.__getitem__, DAT_OPTIONS
        item, *others = map(spell, sales_columns(view, channel))
        with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
            # The task environment holds only Kavosh.
            package = shutil.make_archive(f"{folder}/tpcds", "zip", Path(__file__).parents[1], "tpcds")
            arguments = [f"--py-files={package}", *self.mrjob_args]
            given = {"layout": "log", "item": item, "basket": others, "runner": "hadoop", "mrjob_args": arguments}
            with driver.prepared("itemsets", sales, Options.parse("itemsets", given | reading)) as cluster:
                return cluster.run(Step(MAKE_VIEW, None, destination, {"orders": [ViewOrders(view, channel, lookups)]}))

    @contextmanager
    def opened(self, view: View) -> Iterator[Opened]:
        scratch = in_hadoop(f"tmp/mrjob/kavosh-view-{secrets.token_hex(6)}")
        try:
            yield [scratch, "--runner=hadoop"], self.store(view, scratch)
        finally:
            remove_quietly(scratch, self.storage)


class Database(Warehouse):
    def __init__(self, url: str) -> None:
        self.url, self.server = url, server_at(Location(url), Kind.POSTGRES)

    def store(self, view: View, destination: str) -> Counter[str]:
        return self.counted(view, stored_as=destination)

    @contextmanager
    def opened(self, view: View) -> Iterator[Opened]:
        yield [self.url, f"--query={sql.select(view)}"], self.counted(view)

    def counted(self, view: View, stored_as: str | None = None) -> Counter[str]:
        """Count the sales lines, in one transaction with storing the view."""
        progress.begin("Counting the NULL keys")
        with talking_to(self.server, InputError), closing(connect(self.server)) as connection, connection:
            first = f"CREATE VIEW {quoted(stored_as, connection)} AS {sql.select(view)};" if stored_as else ""
            (cursor := connection.cursor()).execute(first + sql.counts(view))
            return Counter(dict(zip(COUNTED, cursor.fetchone(), strict=True)))
