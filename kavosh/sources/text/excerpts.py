"""The parts of a text file that it is judged by: its start, its middle and its end."""

from typing import NamedTuple

import pyarrow as pa

from kavosh.sources.source import stretches
from kavosh.sources.text.lines import count_lines

HEAD_BYTES, HEAD_LINES, LONGEST_HEAD = 2**17, 50, 2**26
LATER_BYTES = 2**16
# A compressed file cannot be entered in the middle, so this much of it stands for the whole.
MOST_DECOMPRESSED = 2**23


class Excerpts(NamedTuple):
    """The `later` ones begin in mid-line. With none, a `head` that reaches the end is the whole file."""

    head: bytes
    later: list[bytes]
    reaches_end: bool


def read_head(stream: pa.NativeFile) -> tuple[bytes, bytes]:
    """Enough of a file to find its first rows in, and a little of what follows."""
    head = stream.read(HEAD_BYTES)
    # SPMF may name any number of items before its first basket.
    while len(head) < LONGEST_HEAD and (count_lines(head) < HEAD_LINES or b"@ITEM=" in head[-HEAD_BYTES // 2 :]):
        if not (more := stream.read(len(head))):
            break
        head += more
    more = stream.read(2 * LATER_BYTES)
    return (head, more) if len(more) == 2 * LATER_BYTES else (head + more, b"")


def later_spans(size: int) -> list[slice]:
    """Each begins at a whole character of UTF-16 and UTF-32."""
    middle, end = (size - LATER_BYTES) // 8 * 4, (size - LATER_BYTES) // 4 * 4
    return [slice(middle, middle + LATER_BYTES), slice(end, size)]


def from_stream(stream: pa.NativeFile) -> Excerpts:
    head, rest = read_head(stream)
    if not rest:
        return Excerpts(head, [], reaches_end=True)
    rest += stream.read(MOST_DECOMPRESSED)
    return Excerpts(head, [rest[span] for span in later_spans(len(rest))], reaches_end=not stream.read(1))


def from_file(file: pa.NativeFile) -> Excerpts:
    head, rest = read_head(file)
    spans = later_spans(file.size() - len(head)) if rest else []
    return Excerpts(head, [file.read_at(span.stop - span.start, len(head) + span.start) for span in spans], True)


def spread(lines: list[str], later: list[list[str]], most: int) -> list[list[str]]:
    """Stretches of so many lines, from the start, the middle and the end."""
    if later:
        return [lines[:most], *(each[-most:] for each in later)]
    return [lines[span] for span in stretches(len(lines), most)]
