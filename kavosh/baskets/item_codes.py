"""Give each item a code, the first time that any thread meets it."""

import threading
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kavosh.baskets.vocabulary import Vocabulary
from kavosh.common import arrays
from kavosh.kernels.types import NO_ID, Ids, Texts

# Byte-order marks and zero-width spaces ride along with pasted text, and nobody can see them.
INVISIBLE = "\ufeff\u200b"
DIRECTLY_CODED, UNKNOWN = 2**22, NO_ID - 1


def tidy(text: str) -> str:
    """An item's name: its text, trimmed and NFC-normalised."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")  # As Hadoop hands a line break over.
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.strip().strip(INVISIBLE).strip().replace("\xa0", " "))


def identity(name: str, ignore_case: bool) -> str:
    """What two names share if they are the same item."""
    return name.casefold() if ignore_case else name


def typed_names(names: Sequence[str], item_type: str) -> pa.Array:
    texts = arrays.texts(names)
    return texts if item_type == "string" else texts.cast(pa.type_for_alias(item_type))


class ItemCoder:
    def __init__(self, ignore_case: bool = False) -> None:
        self.ignore_case = ignore_case
        self.names: list[str] = []
        self.types: set[str] = set()
        self._by_identity: dict[str, int] = {"": NO_ID}
        self._by_number = np.empty(0, np.uint32)
        self._as_arrow = arrays.texts([])
        self._threads = threading.local()
        self._lock = threading.Lock()

    def codes(self, spellings: Iterable[str], type: str | None = "string") -> Ids:
        """The code of each spelling, or `NO_ID` for a blank."""
        names = list(map(tidy, spellings))
        with self._lock:
            return self.noting(type, self._added(names))

    def codes_in_bulk(self, texts: Texts, type: str | None) -> Ids:
        spellings = self.spellings(bytes.decode)
        numbers = spellings.vocabulary.numbers_of(texts)
        return self.noting(type, spellings.codes_so_far(self).take(numbers))

    def codes_of_numbers(self, numbers: NDArray[Any], type: str) -> Ids:
        """For whole numbers from 0 up to `DIRECTLY_CODED`, which index a table."""
        table = self._by_number
        if numbers.max(initial=0) >= len(table) or ((codes := table.take(numbers)) == UNKNOWN).any():
            with self._lock:
                missing = max(int(numbers.max(initial=0)) + 1 - len(self._by_number), 0)
                table = np.concatenate([self._by_number, np.full(missing, UNKNOWN, np.uint32)])
                is_used = np.zeros(len(table), np.bool_)
                is_used[numbers] = True
                new = np.flatnonzero(is_used & (table == UNKNOWN))
                table[new] = self._added(list(map(str, new.tolist())))
                self._by_number = table
            codes = table.take(numbers)
        return self.noting(type, codes)

    def spellings(self, decode: Callable[[bytes], str]) -> Spellings:
        """This thread's own, so that looking words up takes no lock."""
        known: dict[Any, Spellings] = vars(self._threads)
        return known.get(decode) or known.setdefault(decode, Spellings(decode))

    def noting(self, type: str | None, codes: Ids) -> Ids:
        if type and type not in self.types and codes.min(initial=NO_ID) != NO_ID:
            self.types.add(type)
        return codes

    def _added(self, names: list[str]) -> Ids:
        identities, known = [identity(name, True) for name in names] if self.ignore_case else names, self._by_identity
        new = {key: name for key, name in zip(identities, names, strict=True) if key not in known}
        known.update(zip(new, count(len(self.names))))
        self.names += new.values()
        codes = list(map(known.__getitem__, identities))
        # The least spelling wins, so that the name does not depend on which is read first.
        if self.ignore_case:
            for code, name in zip(codes, names, strict=True):
                if name and name < self.names[code]:
                    self.names[code], self._as_arrow = name, self._as_arrow[:code]
        return np.array(codes, np.uint32)

    def as_arrow(self) -> pa.Array:
        with self._lock:
            if new := self.names[len(self._as_arrow) :]:
                self._as_arrow = pa.concat_arrays([self._as_arrow, arrays.texts(new)])
            return self._as_arrow

    @property
    def item_type(self) -> str:
        """The Arrow type that all the items share."""
        if len(self.types) == 1:
            return next(iter(self.types))
        if self.types and all("int" in each or each == "double" for each in self.types):
            return "double" if "double" in self.types else "int64"
        return "string"


class Spellings:
    """Words as an input spells them, each with its item's code."""

    def __init__(self, decode: Callable[[bytes], str]) -> None:
        self.vocabulary, self._decode, self._codes = Vocabulary(), decode, np.empty(0, np.uint32)

    def codes_so_far(self, coder: ItemCoder) -> Ids:
        """By the vocabulary's numbers."""
        if new := self.vocabulary.words_from(len(self._codes)):
            self._codes = np.concatenate([self._codes, coder.codes(map(self._decode, new), type=None)])
        return self._codes


class Translation:
    """The codes of a growing coder, in some other numbering that goes by `identity`."""

    def __init__(self, coder: ItemCoder, numbers: dict[str, int]) -> None:
        self._coder, self._numbers, self._known = coder, numbers, np.empty(0, np.uint32)

    def so_far(self) -> Ids:
        known, coder = self._known, self._coder
        new = [self._numbers.get(identity(name, coder.ignore_case), NO_ID) for name in coder.names[len(known) :]]
        self._known = known = np.concatenate([known, np.array(new, np.uint32)])
        return known
