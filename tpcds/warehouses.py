"""Where the tables are: in a folder, in HDFS or in PostgreSQL. Each makes the view in its own place."""

import posixpath
import secrets
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from mrjob.hadoop import fully_qualify_hdfs_path

from kavosh.baskets.recipe import Recipe
from kavosh.common import hdfs, machine, progress
from kavosh.common.files import new_folder
from kavosh.common.locations import Kind, Location, format_of
from kavosh.common.servers import server_at
from kavosh.errors import InputError, OptionError
from kavosh.options.options import Options
from kavosh.runners import driver
from kavosh.runners.cluster import Step
from kavosh.runners.inputs import sources_of
from kavosh.runners.mrjob.hadoop import client_shell
from kavosh.sources.local import expand
from kavosh.sources.source import Piece
from tpcds import sql
from tpcds.joining import Lookups, lookups_of, sales_columns, write_view
from tpcds.tables import CHANNELS, DAT_OPTIONS, PLACES, files_of
from tpcds.view import COUNTED, View
from tpcds.view_stage import MAKE_VIEW, ViewOrders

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
    return Hdfs(location, mrjob_args) if Location(location).scheme else Folder(location)


class Folder(Warehouse):
    def __init__(self, location: str) -> None:
        self.location, self.files = location, list(map(str, expand(Location(location))))

    def pieces(self, table: str, columns: list[str]) -> Iterator[Piece]:
        sources = sources_of(files_of(table, self.files, self.location), Options.parse("read", DAT_OPTIONS))
        wanted = Recipe("log", item=columns[0], basket=tuple(columns[1:]))
        return (piece for source in sources for piece in source.pieces(wanted, machine.cores()))

    def store(self, view: View, destination: str) -> Counter[str]:
        if Path(destination).exists():
            raise OptionError(f"{destination} exists already. Name a new folder, or remove that one.")
        progress.begin("Making the view")
        lookups, counts = lookups_of(view, self.pieces), Counter[str]()
        with new_folder(Path(destination)) as folder:
            for channel in view.channels:
                sales = self.pieces(CHANNELS[channel].table, sales_columns(view, channel))
                counts += write_view(sales, view, channel, lookups, folder / f"{channel}.parquet", machine.cores())
        return counts

    @contextmanager
    def opened(self, view: View) -> Iterator[Opened]:
        with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
            yield [f"{folder}/view"], self.store(view, f"{folder}/view")


class Hdfs(Warehouse):
    def __init__(self, location: str, mrjob_args: list[str]) -> None:
        self.location, self.mrjob_args = location, mrjob_args
        self.shell = client_shell(Options.parse("itemsets", {"runner": "hadoop", "mrjob_args": mrjob_args}))
        self.files = [each.location for each in self.shell.files([location])]

    def table(self, name: str) -> list[str]:
        return files_of(name, self.files, self.location)

    def lookups(self, view: View) -> Lookups:
        with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
            for table in view.dimensions:
                (copy := Path(folder, table)).mkdir()
                self.shell.run("-get", *map(hdfs.literal, self.table(table)), copy.as_uri())
            return lookups_of(view, Folder(folder).pieces)

    def store(self, view: View, destination: str) -> Counter[str]:
        if Location(destination).kind is not Kind.HADOOP or self.shell.exists(destination):
            raise OptionError(f"The view of a warehouse in HDFS needs a new hdfs:// folder, and {destination} is none.")
        lookups, counts = self.lookups(view), Counter[str]()
        with hdfs.new_folder(destination, self.shell) as (private, name):
            for channel in view.channels:
                counts.update(self.run_job(view, channel, lookups, posixpath.join(private, name, channel)))
        return counts

    def run_job(self, view: View, channel: str, lookups: Lookups, destination: str) -> dict[str, int]:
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

    def remove(self, location: str) -> None:
        self.shell.attempt("-rm", "-r", "-f", "-skipTrash", hdfs.literal(location))

    @contextmanager
    def opened(self, view: View) -> Iterator[Opened]:
        scratch = fully_qualify_hdfs_path(f"tmp/mrjob/kavosh-view-{secrets.token_hex(6)}")
        try:
            yield [scratch, "--runner=hadoop"], self.store(view, scratch)
        finally:
            self.remove(scratch)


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
        from kavosh.stores.postgres import connect, quoted, talking_to

        progress.begin("Counting the NULL keys")
        with talking_to(self.server, InputError), closing(connect(self.server)) as connection, connection:
            first = f"CREATE VIEW {quoted(stored_as, connection)} AS {sql.select(view)};" if stored_as else ""
            (cursor := connection.cursor()).execute(first + sql.counts(view))
            return Counter(dict(zip(COUNTED, cursor.fetchone(), strict=True)))
