"""Give each item a code, the first time that any thread meets it."""

import threading
import unicodedata
from collections.abc import Callable, Collection, Hashable
from typing import Any

import numpy as np

from kavosh.engine.types import NO_ID, Ids

# Byte-order marks and zero-width spaces ride along with pasted text, and nobody can see them.
INVISIBLE = "\ufeff\u200b"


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


class Catalogue:
    def __init__(self, ignore_case: bool = False) -> None:
        self.ignore_case = ignore_case
        self.names: list[str] = []
        self.types: set[str] = set()
        self._by_identity: dict[str, int] = {"": NO_ID}
        self._by_spelling: dict[Callable[[Any], str], dict[Any, int]] = {}
        self._lock = threading.Lock()

    def codes(
        self, spellings: Collection[Hashable], decode: Callable[[Any], str] = str, type: str | None = "string"
    ) -> Ids:
        """The code of each spelling, or `NO_ID` for a blank. `decode` makes text of a new spelling."""
        with self._lock:
            known = self._by_spelling.setdefault(decode, {})
            codes = [known.get(spelling) for spelling in spellings]
            if None in codes:
                for place, spelling in enumerate(spellings):
                    if codes[place] is None:
                        codes[place] = known[spelling] = self._add(tidy(decode(spelling)))
            if codes and type:
                self.types.add(type)
        return np.array(codes, np.uint32)

    def _add(self, name: str) -> int:
        code = self._by_identity.setdefault(identity(name, self.ignore_case), len(self.names))
        if code == len(self.names):
            self.names.append(name)
        elif name and name < self.names[code]:
            # The least spelling wins, so that the name does not depend on which is read first.
            self.names[code] = name
        return code

    @property
    def item_type(self) -> str:
        """The Arrow type that all the items share."""
        if len(self.types) == 1:
            return next(iter(self.types))
        if self.types and all("int" in each or each == "double" for each in self.types):
            return "double" if "double" in self.types else "int64"
        return "string"


class Translation:
    """The codes of a growing catalogue, in some other numbering that goes by `identity`."""

    def __init__(self, catalogue: Catalogue, numbers: dict[str, int]) -> None:
        self._catalogue, self._numbers, self._known = catalogue, numbers, np.empty(0, np.uint32)

    def so_far(self) -> Ids:
        known, catalogue = self._known, self._catalogue
        new = [
            self._numbers.get(identity(name, catalogue.ignore_case), NO_ID) for name in catalogue.names[len(known) :]
        ]
        self._known = known = np.concatenate([known, np.array(new, np.uint32)])
        return known
