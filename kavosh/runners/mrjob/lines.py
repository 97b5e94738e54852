"""Messages as lines, `label<TAB>bytes`.

mrjob has no binary protocol and its simulators sort lines, so a line is the only safe record. A message holds
thousands of rows, which makes the cost of a line negligible. Escaping its line breaks adds about 1% to it.
"""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from kavosh.stages import codec
from kavosh.stages.messages import Message, raising_failures

# Hadoop gives the next job no folder whose name begins so, and the driver need fetch no other.
REPORTS = "_reports"
ESCAPES = ((b"\xfe", b"\xfe0"), (b"\n", b"\xfe1"), (b"\r", b"\xfe2"))


def lines_of(message: Message, label: str = "0.0") -> Iterator[bytes]:
    for payload in map(codec.to_bytes, message.in_parts()):
        for plain, escaped in ESCAPES:
            payload = payload.replace(plain, escaped)
        yield b"%s\t%s\n" % (label.encode(), payload)


def message_in(line: bytes) -> Message:
    payload = line[line.index(b"\t") + 1 : -1]
    for plain, escaped in reversed(ESCAPES):
        payload = payload.replace(escaped, plain)
    return codec.from_bytes(payload)


def messages_in(lines: Iterable[bytes]) -> Iterator[Message]:
    """Raises the error that an earlier task recorded, on meeting it."""
    return raising_failures(map(message_in, lines))


def write_messages(messages: Iterable[Message], path: Path) -> None:
    with path.open("wb") as file:
        for message in messages:
            file.writelines(lines_of(message))


def read_messages(path: Path) -> Iterator[Message]:
    """From one file, or a job's folder of them."""
    for part in sorted(path.glob("part-*")) if path.is_dir() else [path]:
        with part.open("rb", 2**20) as lines:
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
