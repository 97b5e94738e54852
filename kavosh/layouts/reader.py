"""Settle how the inputs read, then read them into baskets, in blocks and on every thread."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeGuard

import pyarrow as pa

from kavosh.baskets.converted import Converted
from kavosh.baskets.dictionary import ItemCounter
from kavosh.baskets.item_codes import ItemCoder
from kavosh.baskets.periods import dated
from kavosh.baskets.recipe import Recipe, fold
from kavosh.baskets.rows import Rows
from kavosh.baskets.spool import Parts
from kavosh.baskets.stored import recipe_for_reading
from kavosh.common import arrays, progress
from kavosh.common.files import Identity
from kavosh.common.locations import Location
from kavosh.common.parallel import in_threads
from kavosh.common.phrases import listed
from kavosh.errors import InputError, OptionError
from kavosh.kernels.types import Ids
from kavosh.layouts import keys, partitioned
from kavosh.layouts.agreement import check_agrees, check_options_apply
from kavosh.layouts.baskets import from_lines, read_baskets, without_repeats
from kavosh.layouts.choosing import choose_recipe, columns_named
from kavosh.layouts.extras import with_extras
from kavosh.layouts.filtering import condition_of, filtered
from kavosh.layouts.joining import as_catalogued
from kavosh.layouts.log.quantities import quantity_column
from kavosh.layouts.log.rows import group_entries, in_groups
from kavosh.layouts.onehot import read_onehot
from kavosh.layouts.particulars import cells_in
from kavosh.layouts.times import periods_in
from kavosh.options.declaring import flag_of
from kavosh.options.groups import Describing
from kavosh.options.options import Options
from kavosh.sources.files.file_set import FileSet
from kavosh.sources.files.listing import files_named
from kavosh.sources.source import Piece, Source
from kavosh.sources.stored import whole_batches
from kavosh.sources.text.lines import Lines
from kavosh.storage.schemes import Storage
lazy from kavosh.layouts.first_pass import Overview, closed
lazy from kavosh.layouts.row_extras import with_markers
lazy from kavosh.layouts.table.rows import read_table


@dataclass(frozen=True)
class Input:
    """A source with its recipe. That `is_open` if it needs a first pass over the columns."""

    source: Source
    recipe: Recipe
    is_open: bool

    @property
    def row_recipe(self) -> Recipe:
        """How the rows are read. Stored rows have had their recipe applied already."""
        if not self.source.recipe:
            return self.recipe
        return recipe_for_reading(self.recipe).with_particulars(extras=self.recipe.extras)

    @property
    def name(self) -> str:
        return str(self.source)

    @property
    def files(self) -> Collection[Identity]:
        catalogue = self.recipe.extras.catalogue
        return {
            *self.source.identities,
            *files_named([Location(catalogue.location)] if catalogue and catalogue.location else []),
        }

    def pieces(self, title: str, threads: int) -> Iterator[Piece]:
        activity = progress.begin(title, self.source.nbytes)
        for piece in filtered(self.source.pieces(self.row_recipe, threads), self.row_recipe):
            yield piece
            activity.done += piece.nbytes


def settle(source: Source, options: Options, known: Recipe | None = None) -> Input:
    """`known` is the recipe of some rules, to be used if the source fits it."""
    members = source.members()
    if stored := [each for each in members if each.recipe]:
        recipe = recipe_of_stored(stored, len(members), options)
        if options.catalogue or options.across or options.within:
            extras = with_extras(recipe_for_reading(recipe), source, options, first_items).extras
            recipe = recipe.with_particulars(extras=extras)
        return Input(source, recipe, is_open=False)
    check_options_apply(members, options)
    earlier = earlier_recipe(members[0], options, known)
    recipe = with_extras(earlier or chosen_recipe(source, options, known), source, options, first_items)
    if isinstance(source, FileSet) and source.partition_columns:
        recipe = partitioned.with_key_checked(recipe, source, is_chosen=not (earlier or options.basket))
    lacks_now = options.time is not None and options.test_from is None
    return Input(source, recipe, is_open=lacks_now or (not earlier and recipe.layout == "table"))


def first_items(source: Source, recipe: Recipe) -> set[str]:
    """Some of them, to find a catalogue's key by."""
    if recipe.layout == "log":
        return set(cells_in(source.members(), recipe.item or ""))
    coder, pieces = ItemCoder(), source.pieces(recipe, 1)
    for piece in islice(pieces, 1):
        read_piece(piece, recipe, coder)
    if source.server:  # Which must get to send all its rows.
        deque(pieces, maxlen=0)
    return set(coder.names)


def earlier_recipe(first: Source, options: Options, known: Recipe | None) -> Recipe | None:
    if options.like is not None:
        if (recipe := FileSet([Location(options.like)], Options(), Storage()).recipe) is None:
            raise OptionError(f"--like takes a .kavosh file that Kavosh wrote, and {options.like} is none.")
        check_agrees(recipe, options, options.like)
        return recipe
    if fitted := known and fitted_to(first, known, options):
        check_agrees(fitted, options, "the rules")
    return fitted


def chosen_recipe(source: Source, options: Options, known: Recipe | None) -> Recipe:
    """All but a table's bins."""
    if isinstance(source, FileSet) and source.partition_columns:
        recipe = partitioned.choose_for_table(source, options)
    else:
        first, *others = source.members()
        recipe = choose_recipe(first, options)
        for other in others:
            check_alike(other, first, recipe, options)
    split_by = condition_of(options.split, "--split").columns if options.split else []
    if recipe.item is None and (
        no_items := recipe.item_columns(filter(None, [options.time, options.group_by, *split_by]))
    ):
        return chosen_recipe(source, replace(options, ignore=(*options.ignore, *no_items)), known)
    return replace(recipe, ignore_case=True) if known and known.ignore_case else recipe


def fitted_to(source: Source, known: Recipe, options: Options) -> Recipe | None:
    """New rows may lack a weight or a quantity, and a table may lack columns, such as its rules' target."""
    if options.layout not in (None, known.layout) or options.item is not None:
        return None
    present, given = set(map(fold, source.sample.columns)), columns_named(options.basket, source)
    left_out = (*known.ignored, *columns_named(options.ignore, source))
    weight = options.weight or known.weight
    if weight and not options.weight and fold(weight) not in present - set(map(fold, left_out)):
        weight = None
    quantity = options.quantity or (known.quantity if fold(known.quantity or "") in present else None)
    recipe = replace(
        known,
        basket=given or known.basket,
        ignored=tuple(dict.fromkeys(name for name in left_out if fold(name) in present)),
        weight=weight,
        quantity=quantity if known.layout == "log" and not options.counts_returns else None,
        ignore_case=known.ignore_case or options.ignore_case,
        item_separator=known.item_separator and (options.item_separator or known.item_separator),
    )
    usable = present - set(map(fold, recipe.ignored))
    if known.layout == "table":
        ids = [name for name in known.basket or known.left_out[:1] if fold(name) in usable]
        attributes = tuple(
            replace(each, decimal=each.decimal and (options.decimal or each.decimal))
            for each in known.attributes
            if fold(each.name) in usable - set(map(fold, given))
        )
        return replace(recipe, basket=given or tuple(ids), attributes=attributes) if attributes else None
    return recipe if known.item is not None and set(map(fold, recipe.named_columns)) <= usable else None


def recipe_of_stored(stored: list[Source], sources: int, options: Options) -> Recipe:
    first = stored[0]
    assert first.recipe
    if len(stored) < sources:
        raise InputError(f"{first.name} is converted, and other inputs are not. Convert them with --like {first.name}.")
    by_catalogue = {*options.given(Describing), "where"} if options.catalogue and not first.server else ()
    if given := options.for_reading().keys() - {"population", "disjoint", *by_catalogue}:
        raise OptionError(f"{first.name} is converted already, so {flag_of(min(given))} cannot apply.")
    for other in stored[1:]:
        if other.recipe != first.recipe:
            raise InputError(
                f"{first.name} and {other.name} were converted with different recipes. "
                f"Convert the later input again with --like {first.name}."
            )
    if whole_batches(stored) > 1 and first.recipe.layout == "log" and not options.disjoint:
        raise InputError(
            "These batches come from logs and hold no basket ids, so a basket that spans two of them would count "
            "twice. Pass --disjoint if none does. Otherwise convert the logs together."
        )
    return first.recipe


def check_alike(other: Source, first: Source, recipe: Recipe, options: Options) -> None:
    """Refuse a file that would be misread under the first one's recipe."""
    if recipe.layout == "table":
        if differing := set(map(fold, other.sample.columns)) ^ set(map(fold, first.sample.columns)):
            raise InputError(f"{first.name} and {other.name} differ in their columns: {listed(sorted(differing))}.")
    elif recipe.layout == "log":
        if fold(quantity_column(recipe, other, options) or "") != fold(recipe.quantity or ""):
            raise InputError(
                f"{first.name} and {other.name} differ in their quantity column, so only one's returns would be left "
                "out. Give both the same column, or pass --no-quantity."
            )
    elif recipe.layout == "baskets" and recipe.item is None:
        own = choose_recipe(other, options)
        if (own.layout, own.item, len(own.basket + own.ignored)) != (
            recipe.layout,
            None,
            len(recipe.basket + recipe.ignored),
        ):
            raise InputError(f"{first.name} ({recipe}) and {other.name} ({own}) differ. Mine them apart.")


def after_first_pass(input: Input, options: Options) -> Input:
    if not input.is_open:
        return input
    pieces = input.pieces("Profiling columns", options.thread_count)
    overviews = in_threads(lambda piece: Overview.of(piece, input.recipe, options), pieces, options.thread_count)
    recipe = closed(input.recipe, overviews, options, input.source.members()[0].name)
    return replace(input, recipe=recipe, is_open=False)


def read_piece(piece: Piece, recipe: Recipe, coder: ItemCoder) -> Rows:
    """For every layout but the log, whose baskets span pieces."""
    if has_ragged_lines(piece, recipe):
        rows = from_lines(piece, recipe, coder)[0]
        return without_repeats(as_catalogued(rows, recipe, coder), coder) if recipe.extras.catalogue else rows
    rows = as_catalogued(rows_of_columns(piece, recipe, coder), recipe, coder)
    if recipe.extras.has_markers:
        rows = with_markers(rows, piece, recipe, coder)
    if recipe.particulars.time:
        rows = rows._replace(items=dated(rows.items, periods_in(piece, recipe).repeat(rows.lengths), coder))
    return without_repeats(rows, coder)


def read_with_keys(piece: Piece, recipe: Recipe, coder: ItemCoder) -> tuple[Rows, pa.Array]:
    """Also each basket's key. They come from the very rows that the baskets do."""
    if has_ragged_lines(piece, recipe):
        rows, parts = from_lines(piece, recipe, coder)
        return without_repeats(as_catalogued(rows, recipe, coder), coder), keys.shown_parts(parts)
    rows = as_catalogued(rows_of_columns(piece, recipe, coder), recipe, coder)
    is_basket = arrays.to_arrow(rows.weights > 0)
    return without_repeats(rows, coder), keys.shown_parts(piece.read(recipe.basket)).filter(is_basket)


def has_ragged_lines(piece: Piece, recipe: Recipe) -> TypeGuard[Lines]:
    needs_columns = recipe.item or recipe.particulars.time or recipe.extras.has_markers
    return isinstance(piece, Lines) and recipe.layout == "baskets" and not needs_columns


def rows_of_columns(piece: Piece, recipe: Recipe, coder: ItemCoder) -> Rows:
    """One for each of the piece's rows, with no weight if it is no basket."""
    if recipe.layout == "table":
        return read_table(piece, recipe, coder)
    return (read_onehot if recipe.layout == "onehot" else read_baskets)(piece, recipe, coder)


def read_rows(
    pieces: Iterable[Piece], recipe: Recipe, counter: ItemCounter, threads: int, budget: int
) -> Iterator[Rows]:
    """The baskets, as rows of the counter's codes, counted on the way."""

    def counted(rows: Rows) -> Rows:
        counter.add_rows(rows)
        return rows

    def grouped(entries: Ids) -> Rows:
        return counted(group_entries(entries, recipe, counter.coder))

    if recipe.layout == "log":
        return in_groups(grouped, pieces, recipe, counter, threads, budget)
    return in_threads(lambda piece: counted(read_piece(piece, recipe, counter.coder)), pieces, threads)


def convert(input: Input, options: Options) -> Converted:
    input = after_first_pass(input, options)
    counter = ItemCounter(ItemCoder(input.recipe.ignore_case))
    # A log's entries and its baskets are held at the same time, and the allocator keeps much of what they free.
    room, threads = options.memory_budget // 8, options.thread_count
    parts = Parts(room)
    for rows in read_rows(input.pieces("Reading", threads), input.row_recipe, counter, threads, room):
        parts.append(rows)
    dictionary = counter.dictionary().within(options.population)
    return Converted(input.name, input.recipe, dictionary, parts, options, input.files)
