"""Connections to PostgreSQL, and COPY in bulk."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import pyarrow as pa
from pyarrow import csv

from kavosh.common.servers import Server
from kavosh.errors import KavoshError, StoreError, missing_extra
from kavosh.sources.dialect import Dialect
from kavosh.sources.text.lines import cut_into_lines

try:
    import psycopg2
    from psycopg2 import errors, extensions, sql
except ImportError:
    raise missing_extra("PostgreSQL", "stores") from None

BLOCK_BYTES = 2**22
CSV = Dialect("utf-8", ",")
DEFAULTS = {"connect_timeout": "10", "application_name": "kavosh", "keepalives_idle": "30", "client_encoding": "UTF8"}
# SQLSTATEs of a connection that failed, was refused, or was ended by the server.
CONNECTION_CLASSES = ("08", "28", "57P")


@contextmanager
def talking_to(server: Server, failure: type[KavoshError] = StoreError) -> Iterator[None]:
    try:
        yield
    except psycopg2.Error as error:
        reason = " ".join((error.diag.message_primary or str(error)).split())
        remedy = ""
        if isinstance(error, errors.QueryCanceled):
            remedy = " To allow it more time, end the URL in ?options=-c%20statement_timeout%3D0."
        elif not error.pgcode or error.pgcode.startswith(CONNECTION_CLASSES):
            remedy = " Check that the server is up, and the URL and PGPASSWORD."
        raise failure(f"PostgreSQL at {server}: {reason.rstrip('.')}.{remedy}") from None


def connect(server: Server) -> Any:
    defaults = DEFAULTS.copy()
    if "PGCONNECT_TIMEOUT" in os.environ:
        del defaults["connect_timeout"]
    return psycopg2.connect(**defaults | extensions.parse_dsn(server.address) | server.secrets)


def quoted(name: str, connection: Any) -> str:
    return sql.Identifier(name).as_string(connection)


def copy_out(connection: Any, select: str, schema: pa.Schema) -> Iterator[pa.Table]:
    """The rows of a SELECT, in blocks."""
    options = csv.ConvertOptions(
        column_types=schema,
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
        true_values=["t"],
        false_values=["f"],
    )
    parsing = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    encoding = extensions.encodings[connection.encoding]
    with piped(connection, f"COPY ({select}) TO STDOUT (FORMAT csv)") as stream:
        in_utf8 = pa.transcoding_input_stream(pa.input_stream(stream), encoding, "utf-8")
        for lines in cut_into_lines(in_utf8, CSV, "PostgreSQL's reply", BLOCK_BYTES):
            reading = csv.ReadOptions(column_names=schema.names, use_threads=False, block_size=len(lines.data) + 1)
            yield csv.read_csv(pa.py_buffer(lines.data), reading, parsing, options)


@contextmanager
def piped(connection: Any, statement: str) -> Iterator[IO[bytes]]:
    """psycopg2 pushes a COPY into a file, so a thread pushes it into a pipe."""
    ours, theirs = os.pipe()
    failures: list[BaseException] = []

    def push() -> None:
        try:
            with os.fdopen(theirs, "wb", 2**20) as pipe:
                connection.cursor().copy_expert(statement, pipe)
        except BaseException as error:
            failures.append(error)

    thread = threading.Thread(target=push, daemon=True)
    thread.start()
    try:
        with os.fdopen(ours, "rb", 2**20) as pipe:
            yield pipe
    except BaseException:
        with suppress(psycopg2.Error):
            connection.cancel()
        raise
    thread.join()
    if failures:  # The stream ended early, and looked no different from a whole one.
        raise failures[0]
