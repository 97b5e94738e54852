"""Globs, alike in every file system: `*`, `?`, `[a-z]`, `**` for any depth, and Hadoop's `{a,b}`."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from kavosh.common.locations import is_hidden, root_and_path
from kavosh.storage.schemes import Storage
from kavosh.storage.system import Entry

WILDCARD, ALTERNATIVES = re.compile(r"[*?\[]"), re.compile(r"\{([^{}]*)\}")


def spelled_out(pattern: str) -> list[str]:
    """
    >>> spelled_out("sales/{a,b{1,2}}.csv")
    ['sales/a.csv', 'sales/b1.csv', 'sales/b2.csv']
    """
    if not (braces := ALTERNATIVES.search(pattern)):
        return [pattern]
    choices = (pattern[: braces.start()] + choice + pattern[braces.end() :] for choice in braces[1].split(","))
    return list(dict.fromkeys(each for choice in choices for each in spelled_out(choice)))


def fixed_part(pattern: str) -> str:
    """The folders before the first wildcard."""
    first = re.search(r"[*?\[{]", pattern)
    return pattern[: pattern.rfind("/", 0, first.start()) + 1] if first else pattern


def matches(pattern: str, storage: Storage, children: Callable[[str], list[Entry]]) -> Iterator[Entry]:
    """A wildcard matches no hidden name."""

    def below(folder: str, parts: list[str]) -> Iterator[Entry]:
        part, *rest = parts
        if part == "**" and rest:
            yield from below(folder, rest)
        for entry in children(folder):
            if fnmatchcase(entry.name, part) and (entry.name == part or not is_hidden(entry.name)):
                if not rest:
                    yield entry
                elif entry.is_folder:
                    yield from below(entry.location, parts if part == "**" else rest)

    for each in spelled_out(pattern):
        top = fixed_part(each)
        folder = top if top.rstrip("/") in ("", root_and_path(top)[0].rstrip("/")) else top.rstrip("/")
        if not (entry := storage.entry(folder := folder or ".")):
            continue
        if not WILDCARD.search(each):
            yield entry
        elif entry.is_folder:
            yield from below(folder, each[len(top) :].rstrip("/").split("/"))
