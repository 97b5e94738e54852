"""Compressed streams, known by their first bytes."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa

from kavosh.storage.system import Reader

# These are Arrow's own names.
SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
}
ANY_SIGNATURE = re.compile(b"|".join(b"(?P<%s>%s)" % (name.encode(), each) for name, each in SIGNATURES.items()))
ZLIB_HEADERS = (b"x\x01", b"x^", b"x\x9c", b"x\xda")
BLOCK = 2**18


def known_by(start: bytes) -> str | None:
    if found := ANY_SIGNATURE.match(start):
        return found.lastgroup
    if start.startswith(ZLIB_HEADERS):
        with suppress(zlib.error):  # Text may begin with x^ too.
            inflater = zlib.decompressobj()
            if inflater.decompress(start, BLOCK) or inflater.eof:
                return "deflate"
    return "snappy" if start[:1] == b"\0" and is_hadoop_snappy(start) else None


def is_hadoop_snappy(start: bytes) -> bool:
    """It has no signature. Each block gives its size, and then has chunks, which give theirs before and after."""
    block, packed = int.from_bytes(start[:4]), int.from_bytes(start[4:8])
    return start == bytes(4) or (
        len(start) > 8 and 0 < unpacked_size(start[8:]) <= block and packed < 2 * block + 32 < 2**25
    )


def unpacked_size(chunk: bytes) -> int:
    size = 0
    for place, byte in enumerate(chunk[:5]):
        size |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            break
    return size


def decompressed(stream: pa.NativeFile, compression: str | None) -> pa.NativeFile:
    if compression in SIGNATURES:
        return pa.CompressedInputStream(stream, compression)
    if compression:
        return Blocks(inflated(stream) if compression == "deflate" else without_snappy(stream)).as_arrow()
    return stream


def inflated(stream: pa.NativeFile) -> Iterator[bytes]:
    """Several streams may follow each other."""
    packed = stream.read(BLOCK)
    while packed:
        inflater = zlib.decompressobj()
        while not inflater.eof:
            try:
                yield (block := inflater.decompress(packed, 16 * BLOCK))
            except zlib.error as error:
                raise OSError(str(error)) from None
            if not (packed or block or inflater.eof):
                raise OSError("it ends in the middle of a block")
            packed = inflater.unused_data or inflater.unconsumed_tail or stream.read(BLOCK)


def without_snappy(stream: pa.NativeFile) -> Iterator[bytes]:
    def exactly(size: int) -> bytes:
        if size > 2**28 or len(data := stream.read(size)) < size:
            raise OSError("it ends in the middle of a block")
        return bytes(data)

    codec = pa.Codec("snappy")
    while first := stream.read(1):
        left = int.from_bytes(first + exactly(3))
        while left:
            chunk = exactly(int.from_bytes(exactly(4)))
            if not 0 < (size := unpacked_size(chunk)) <= left:
                raise OSError("a block has the wrong size")
            yield codec.decompress(chunk, size, asbytes=True)
            left -= size


class Blocks(Reader):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.blocks, self.held = blocks, bytearray()

    def read(self, size: int = -1) -> bytes:
        while (size < 0 or len(self.held) < size) and (block := next(self.blocks, None)) is not None:
            self.held += block
        taken = bytes(self.held if size < 0 else self.held[:size])
        del self.held[: len(taken)]
        return taken
