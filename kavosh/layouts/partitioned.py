"""What a table's partition columns mean to a recipe.

They are a table's attributes like any other, and are never a basket's items. A log's key may need them, as a receipt's
number does that starts again each day.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from kavosh.baskets.recipe import Attribute, Recipe, fold
from kavosh.baskets.tags import BLANK
from kavosh.common.phrases import counted, listed
from kavosh.errors import AmbiguousLayout
from kavosh.layouts import keys
from kavosh.layouts.choosing import choose_recipe
from kavosh.layouts.log.rows import tagged
from kavosh.options.options import Options
from kavosh.sources.content import DataFile
from kavosh.sources.files.file_set import FileSet

MOST_FILES_PROBED, MOST_ROWS_PROBED = 24, 2**21


def named_in(options: Options, table: FileSet) -> list[str]:
    """The partition columns that the user gave a part."""
    given = [*options.basket, *options.ignore, options.item or "", options.weight or "", options.quantity or ""]
    given += filter(None, [options.time, options.group_by])
    names = {fold(name) for each in given for name in (each, *each.split(","))}
    return [column for column in table.partition_columns if fold(column) in names]


def choose_for_table(table: FileSet, options: Options) -> Recipe:
    """The layout is weighed on the files' own columns."""
    first = table.members(named_in(options, table))[0]
    try:
        recipe = choose_recipe(first, options)
    except AmbiguousLayout as question:
        raise with_joint_key(question, table) from None
    if recipe.layout != "table":
        return recipe
    free = recipe.item_columns(name for name in table.partition_columns if name not in table.enclosing)
    own = {fold(each.name) for each in recipe.attributes}
    return replace(
        recipe, attributes=(*recipe.attributes, *(Attribute(name) for name in free if fold(name) not in own))
    )


def outside_key(basket: tuple[str, ...], item: str | None, table: FileSet) -> list[str]:
    """The partition columns that differ between the files, and have no part yet."""
    used = set(map(fold, (*basket, item or "")))
    varying = (name for name in table.partition_columns if len({each.partition.get(name) for each in table.files}) > 1)
    return [name for name in varying if fold(name) not in used]


class Probe(NamedTuple):
    """The keys of the first rows of some files, by the values of the partition columns outside the key."""

    columns: list[str]
    tags: list[tuple[DataFile, np.ndarray]]
    is_whole: bool

    @classmethod
    def of(cls, basket: tuple[str, ...], item: str, table: FileSet) -> Probe:
        recipe, columns = Recipe("log", basket, item), outside_key(basket, item, table)
        reader, tags, rows, is_whole = table.reader(recipe), [], 0, True
        for file in probed_files(table.files, columns):
            with closing(reader.pieces_of(table.whole(file), 1)) as pieces:
                for piece in islice(pieces, 1):
                    found = tagged(keys.normalised(piece.read(basket), recipe, piece))[0]
                    tags.append((file, np.unique(found[found != BLANK])))
                    rows += len(found)
            is_whole &= file.size < 2**18
            if rows > MOST_ROWS_PROBED and len(tags) > 2 * len(columns):
                break
        return cls(columns, tags, is_whole and len(tags) == len(table.files))

    def baskets(self, joined: list[str]) -> int:
        """With these columns in the key."""
        groups: dict[tuple[str | None, ...], list[np.ndarray]] = {}
        for file, tags in self.tags:
            groups.setdefault(tuple(map(file.partition.get, joined)), []).append(tags)
        return sum(len(np.unique(np.concatenate(each))) for each in groups.values())

    @property
    def recurs(self) -> bool:
        return self.baskets(self.columns) > self.baskets([])


def probed_files(files: list[DataFile], columns: list[str]) -> Iterator[DataFile]:
    """The first, for each column one that differs from it in that alone, and then others from all over."""
    first = files[0].partition
    differing = [[name for name in first if each.partition.get(name) != first[name]] for each in files]
    neighbours = [differing.index([name]) for name in columns if [name] in differing]
    spread = np.linspace(len(files) - 1, 0, MOST_FILES_PROBED).astype(int).tolist()
    return (files[number] for number in dict.fromkeys([0, *neighbours, *spread]))


def with_key_checked(recipe: Recipe, table: FileSet, is_chosen: bool) -> Recipe:
    """Ask about a key that we have chosen, if it recurs. One that the user named is obeyed."""
    basket = tuple(
        dict.fromkeys([*recipe.basket, *(name for name in table.partition_columns if name == recipe.extras.group)])
    )
    if recipe.layout != "log" or recipe.item is None or not outside_key(basket, recipe.item, table):
        return recipe
    probe, key = Probe.of(basket, recipe.item, table), " + ".join(basket)
    if is_chosen and probe.recurs:
        rows = "" if probe.is_whole else " in a sample"
        raise AmbiguousLayout(
            f"Cannot tell how to read {table.name}: values of {key} recur in different partitions.",
            [
                (["--basket", ",".join([*joined, *recipe.basket]), "--item", recipe.item], f"{meaning}{rows}")
                for joined, meaning in choices(probe, key)
            ],
        )
    if is_chosen:
        return recipe.with_particulars(watched=tuple(probe.columns))
    if probe.is_whole and not probe.recurs:
        return recipe
    seen = f"Values of {key} recur in different partitions, and" if probe.recurs else f"Rows with the same {key}"
    note = (
        f"{seen} are one basket whatever their {listed(probe.columns)}, as --basket says. "
        f"To keep them apart, pass --basket {','.join([*probe.columns, *recipe.basket])}."
    )
    return recipe.with_particulars(notes=(*recipe.particulars.notes, note))


def choices(probe: Probe, key: str) -> Iterator[tuple[list[str], str]]:
    """The joint key first, and then those with fewer of the columns that give other baskets."""
    counts, sizes = set(), sorted({len(probe.columns), len(probe.columns) - 1}, reverse=True)
    for joined in (list(each) for size in sizes for each in combinations(probe.columns, size) if each):
        if (count := probe.baskets(joined)) not in counts and count != probe.baskets([]):
            counts.add(count)
            yield joined, f"a basket for each {' and '.join([*joined, key])}: {counted(count, 'basket')}"
    yield [], f"a basket for each {key}, across the partitions: {counted(probe.baskets([]), 'basket')}"


def with_joint_key(question: AmbiguousLayout, table: FileSet) -> AmbiguousLayout:
    """Each log that is offered comes after its joint key, if its own recurs."""
    offered = []
    for options, meaning in question.choices:
        given = dict(zip(options[::2], options[1::2], strict=False))
        if given.keys() == {"--basket", "--item"}:
            basket = tuple(given["--basket"].split(","))
            if (
                outside_key(basket, given["--item"], table)
                and (probe := Probe.of(basket, given["--item"], table)).recurs
            ):
                joint = ["--basket", ",".join([*probe.columns, *basket]), "--item", given["--item"]]
                offered.append((joint, f"a log: {next(choices(probe, ' + '.join(basket)))[1]}"))
        offered.append((options, meaning))
    return AmbiguousLayout(question.problem, offered)
