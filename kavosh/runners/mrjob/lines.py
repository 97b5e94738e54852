"""Messages as lines, `label<TAB>base64`.

mrjob has no binary protocol and its simulators sort lines, so a line is the only safe record. A message holds
thousands of rows, which makes the cost of a line negligible.
"""

import binascii
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from kavosh.stages import codec
from kavosh.stages.messages import Message, raising_failures

# Hadoop gives the next job no file whose name begins so, and the driver need fetch no other.
PARTS, REPORTS = "part-*", "_report-*"


def lines_of(message: Message, label: str = "0.0") -> Iterator[bytes]:
    return (label.encode() + b"\t" + binascii.b2a_base64(codec.to_bytes(part)) for part in message.in_parts())


def messages_in(lines: Iterable[bytes]) -> Iterator[Message]:
    """Raises the error that an earlier task recorded, on meeting it."""
    payloads = (binascii.a2b_base64(memoryview(line)[line.index(b"\t") + 1 :]) for line in lines)
    return raising_failures(map(codec.from_bytes, payloads))


def write_messages(messages: Iterable[Message], path: Path) -> None:
    with path.open("wb") as file:
        for message in messages:
            file.writelines(lines_of(message))


def read_messages(path: Path, parts: str = PARTS) -> Iterator[Message]:
    """From one file, or a job's folder of them."""
    for part in sorted(path.glob(parts)) if path.is_dir() else [path]:
        with part.open("rb") as lines:
            yield from messages_in(lines)


def label_for(reducer: int, reducers: int) -> str:
    """A label that Hadoop's HashPartitioner sends to this reducer. "0", "1" and so on would leave some idle."""
    for salt in count():
        hashed = 1
        for byte in (label := f"{reducer}.{salt}").encode():
            hashed = (31 * hashed + byte) & 0x7FFFFFFF
        if hashed % reducers == reducer:
            return label
    raise AssertionError


def reducer_of(line: bytes) -> int:
    return int(line[: line.index(b".")])
