"""How a mapper reads its split: lines of text, lines of a manifest that name whole files, or grouped baskets."""

import json
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from kavosh.conversion.dictionary import Tally
from kavosh.engine.rows import Rows
from kavosh.errors import InputError
from kavosh.mapreduce import blocks, hdfs
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.naming import without_names
from kavosh.reading.columnar import ParquetFile
from kavosh.reading.dialect import Dialect
from kavosh.reading.inputs import COLUMNAR, format_of, open_file
from kavosh.reading.lines import Lines, cut_into_lines, wrong_encoding
from kavosh.reading.reader import read_rows
from kavosh.reading.recipe import fold
from kavosh.reading.source import Piece, Sample, Source
from kavosh.reading.text import LARGEST_BLOCK, TextFile, opened


def baskets_of(job: BlockJob, tally: Tally) -> Iterator[Rows]:
    """The split's baskets, as rows of the tally's codes, counted on the way."""
    spec = job.spec
    if not spec.needs_grouping:
        with blaming_the_split(job):
            yield from read_rows(pieces_of(job), spec.row_recipe, tally, spec.options.thread_count, budget=0)
        return
    for block in blocks.blocks_in(job.input_lines()):
        if block.kind == "dictionary":
            tally.add_dictionary(blocks.dictionary_in(block))
        else:
            block, codes = without_names(block, tally.catalogue)
            rows = blocks.rows_in(block)
            tally.add_rows(rows := rows._replace(items=codes[rows.items]))
            yield rows


@contextmanager
def blaming_the_split(job: BlockJob) -> Iterator[None]:
    """A task numbers lines from the start of its split. The driver can correct that, if it has the file."""
    try:
        yield
    except InputError as error:
        if error.place and not job.spec.by_manifest:
            file = posixpath.basename(job.setting("mapreduce.map.input.file"))
            error.place = error.place._replace(split=(file, split_start(job)))
        raise


def split_start(job: BlockJob) -> int:
    return int(job.setting("mapreduce.map.input.start", 0))


def pieces_of(job: BlockJob) -> Iterator[Piece]:
    return pieces_of_files(job) if job.spec.by_manifest else pieces_of_text(job)


def pieces_of_text(job: BlockJob) -> Iterator[Piece]:
    for argument in job.options.args or [None]:
        location = argument or job.setting("mapreduce.map.input.file")
        known = posixpath.basename(location) if posixpath.basename(location) in job.spec.dialects else ""
        dialect, name = Dialect(**job.spec.dialects[known]), job.spec.names.get(known, location)
        with opened(Path(argument), name) if argument else nullcontext(job.stdin) as stream:
            if dialect.encoding != "utf-8":
                stream = pa.transcoding_input_stream(pa.input_stream(stream), dialect.encoding, "utf-8")
            try:
                # The header is known by its text, since only some of a folder's parts may have it.
                for piece in cut_into_lines(stream, replace(dialect, top_lines=0), name, LARGEST_BLOCK):
                    if piece.first_line == 1 and dialect.header and not split_start(job):
                        refuse_another_header(piece)
                    yield piece
            except UnicodeError as error:
                raise wrong_encoding(name, dialect.encoding) from error


def refuse_another_header(piece: Lines) -> None:
    known = set(map(fold, piece.columns))
    for line, cells in piece.dialect.split(piece.data[: 2**16].decode(errors="replace")):
        if len(known & set(map(fold, cells))) > len(cells) / 2:
            raise InputError(
                f" is a header, but the first file has {piece.dialect.header!r}. "
                "The files of a job in HDFS must be written alike.",
                piece.place_of_line(line - 1),
            )
        return


def pieces_of_files(job: BlockJob) -> Iterator[Piece]:
    for line in job.input_lines():
        entry = json.loads(line.rpartition(b"\t")[2])  # Hadoop puts the line's offset first.
        if "relation" in entry:
            from kavosh.stores.query import Query

            query = Query(job.server("input"), entry["name"], entry["relation"], entry["snapshot"])
            yield from query.pieces(job.spec.row_recipe, job.spec.options.thread_count)
            continue
        location = entry["location"]
        with hdfs.fetched(location, hdfs.in_task()) if "://" in location else nullcontext(Path(location)) as path:
            source = open_entry(job, path, entry["name"])
            if isinstance(source, ParquetFile):
                source.part, source.parts = entry["part"], entry["parts"]
            yield from source.pieces(job.spec.row_recipe, job.spec.options.thread_count)


def open_entry(job: BlockJob, path: Path, name: str) -> Source:
    if format_of(path.name) in COLUMNAR or path.name not in job.spec.dialects:
        like = job.spec.dialects.get("")
        return open_file(path, name, job.spec.options, Dialect(**like) if like else None)
    return TextFile(path, name, Dialect(**job.spec.dialects[path.name]), Sample([], []))
