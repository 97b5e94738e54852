"""`cluster/tpcds`: generate the tables a part at a time, so that this machine never holds more than one."""

import math
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import click
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from kavosh.cli.parameters import StrictCommand
from kavosh.cli.terminal import say, showing_progress
from kavosh.common import machine, progress
from kavosh.common.locations import Kind, Location, joined
from kavosh.common.parallel import in_threads
from kavosh.common.servers import server_at
from kavosh.errors import JobError, OptionError
from kavosh.storage.publishing import new_folder
from kavosh.storage.schemes import Storage
from tpcds.tables import DIMENSIONS, SALES
lazy from kavosh.stores.postgres import connect, talking_to

GENERATOR = "tpcgen-cli==4.0.0"
SQL_TYPES = {pa.int32(): "int4", pa.int64(): "int8", pa.date32(): "date"}


def call(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise JobError(f"{Path(str(command[0])).name} failed: {done.stderr.strip()[-500:]}")


def generator() -> Path:
    """Installed once, into Kavosh's cache."""
    home = machine.cache_folder() / GENERATOR.replace("==", "-")
    if not home.exists():
        progress.begin(f"Installing {GENERATOR}")
        home.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
            call(sys.executable, "-m", "pip", "install", "--target", f"{scratch}/new", GENERATOR)
            if not home.exists():  # Another run may have been quicker.
                Path(scratch, "new").rename(home)
    return home / "bin" / "tpcgen-cli"


@dataclass(frozen=True)
class Table:
    name: str
    scale: float
    parts: int
    format: str

    def files(self) -> Iterator[Path]:
        """Each lasts until the next is asked for. The generator puts all of a small table in its first part."""
        program, activity = generator(), progress.begin(f"Generating {self.name}", self.parts)
        for part in range(1, self.parts + 1):
            with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
                which = ["--tables", self.name, "--parts", self.parts, "--part", part]
                call(program, "tpcds", self.format, "--scale-factor", self.scale, *which, "--output-dir", folder)
                yield from list(Path(folder).rglob(f"*.{self.format}"))
            activity.done += 1


def already_there(table: Table, destination: str) -> OptionError:
    return OptionError(f"{destination} has {table.name} already. Remove it, or leave it out with --table.")


def into_folder(table: Table, destination: str) -> None:
    """In any file system. As in a database, the table gets its name only once it is whole."""
    if (storage := Storage()).entry(final := joined(destination, table.name)):
        raise already_there(table, destination)
    with new_folder(final, storage) as parts:
        for file in table.files():
            with parts.add(file.name) as path:
                shutil.move(file, path)


def into_postgres(table: Table, destination: str) -> None:
    def as_csv(batch: pa.RecordBatch) -> pa.NativeFile:
        plain = [each.with_type(pa.string()) if each.type == pa.string_view() else each for each in batch.schema]
        sink = pa.BufferOutputStream()
        csv.write_csv(batch.cast(pa.schema(plain)), sink, csv.WriteOptions(include_header=False))
        return pa.BufferReader(sink.getvalue())

    server = server_at(Location(destination), Kind.POSTGRES)
    with talking_to(server), closing(connect(server)) as connection, connection, connection.cursor() as cursor:
        for number, file in enumerate(map(pq.ParquetFile, table.files())):
            if number == 0:
                columns = (f"{each.name} {sql_type(each.type)}" for each in file.schema_arrow)
                cursor.execute(f"CREATE TABLE {table.name} ({', '.join(columns)})")
            for rows in in_threads(as_csv, file.iter_batches(), 1):
                # Frozen rows spare the first reader from rewriting every page.
                cursor.copy_expert(f"COPY {table.name} FROM STDIN (FORMAT csv, FREEZE)", rows, 2**20)
        cursor.execute(f"ANALYZE {table.name}")


def sql_type(type: pa.DataType) -> str:
    return f"numeric({type.precision}, {type.scale})" if pa.types.is_decimal(type) else SQL_TYPES.get(type, "text")


@click.command(cls=StrictCommand, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("destination", required=False)
@click.option("--scale", type=click.FloatRange(0.01, 100_000), default=1.0, show_default=True, help="The scale factor.")
@click.option("--parts", type=click.IntRange(1), help="Files for each table of sales. Default: the scale factor.")
@click.option("--format", type=click.Choice(["parquet", "dat"]), default="parquet", show_default=True)
@click.option("--table", "tables", type=click.Choice(SALES + DIMENSIONS), multiple=True, help="Default: all five.")
def fill(destination: str | None, scale: float, parts: int | None, format: str, tables: tuple[str, ...]) -> None:
    """Fill a folder, an hdfs:// folder or a postgresql:// database with the tables of the basket view.

    Without a DESTINATION, only install the generator, as a private cluster needs beforehand.
    """
    if not destination:
        click.echo(generator())
        return
    location = Location(destination)
    deliver = into_postgres if location.is_server else into_folder
    with showing_progress():
        for name in tables or SALES + DIMENSIONS:
            files = (parts or math.ceil(scale)) if name in SALES else 1
            deliver(Table(name, scale, files, "parquet" if location.is_server else format), destination)
    say(f"Filled {location} at scale factor {scale:g}.")
