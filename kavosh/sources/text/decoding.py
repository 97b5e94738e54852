"""From a file's excerpts to lines of text."""

import codecs
import io

lazy import chardet

from kavosh.errors import InputError
from kavosh.sources.dialect import NUL_PADDING
from kavosh.sources.text.excerpts import Excerpts

BINARY_SIGNATURES = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15", b"\x28\xb5\x2f\xfd")  # gzip, zip, Parquet, zstd.


def detect_encoding(name: str, excerpts: Excerpts) -> str:
    head = excerpts.head
    parts = [head, *(each.partition(b"\n")[2] for each in excerpts.later)]
    if all(map(bytes.isascii, parts)) and b"\0" not in head[:4]:
        return "utf-8"
    # Ids and numbers would drown out the few cells that tell one 8-bit encoding from another. An excerpt's last line
    # may be cut short.
    texts = b"\n".join(part.rpartition(b"\n")[0] if excerpts.later else part for part in parts) or head
    cells = dict.fromkeys(texts.translate(bytes.maketrans(b",;\t\r\0\1\2", b"\n" * 7)).split(b"\n"))
    is_wide = b"\0" in head[:4] or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    telling = head if is_wide else b" ".join(cell for cell in cells if not cell.isascii())
    eras = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO | chardet.EncodingEra.LEGACY_MAC
    detected = chardet.detect(telling, encoding_era=eras, prefer_superset=True)["encoding"]
    if detected is None or head.startswith(BINARY_SIGNATURES):
        raise not_text(name)
    return codecs.lookup(detected).name.removesuffix("-sig")


def lines_of(excerpts: Excerpts, encoding: str) -> list[list[str]]:
    """The whole lines of each excerpt. A later one borrows the head's byte-order mark."""
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    parts = [excerpts.head, *(excerpts.head[:4] + each if is_wide else each for each in excerpts.later)]
    found = []
    for number, part in enumerate(parts):
        if not is_wide and b"\0" in part:
            part = NUL_PADDING.sub(b"", part)
        lines = list(io.StringIO(part.decode(encoding, "replace").removeprefix("\ufeff"), newline=""))
        if not excerpts.reaches_end or number < len(parts) - 1:
            lines = lines[:-1] or lines
        found.append(lines[1:] if number else lines)
    return found


def not_text(name: str) -> InputError:
    return InputError(
        f"{name} is not a text file, nor any other format or compression that Kavosh reads. "
        "If it is text, name its encoding with --encoding."
    )
