"""Take the reading that is clearly the likeliest. Otherwise ask, with the best first and what each would give."""

from dataclasses import replace

from kavosh.baskets.recipe import Recipe, fold
from kavosh.common.phrases import counted, listed, printable
from kavosh.errors import AmbiguousLayout, InputError
from kavosh.layouts.weighing.columns import BLANK, Column, Kind, columns_of, separator_in
from kavosh.layouts.weighing.leading import with_leading_columns
from kavosh.layouts.weighing.logs import log_rivals
from kavosh.layouts.weighing.rival import Rival
from kavosh.layouts.weighing.rows import list_rival, row_rivals
from kavosh.options.options import Options
from kavosh.sources import clues
from kavosh.sources.column_names import Role
from kavosh.sources.source import Sample, Source

# A winner has more than this many times the odds of the next.
CLEAR_LEAD = 3
MOST_LOGS_OFFERED = 3
# Wider rows of bare words are baskets, as in the FIMI files.
WIDEST_LOG_BY_SPACES = 4
# A log's key and item are looked for among so many columns.
WIDEST_LOG = 100


def weigh(recipe: Recipe, source: Source, options: Options) -> Recipe:
    """`recipe` holds what the user has said. If that has a layout, it is the log."""
    if layout := None if recipe.layout else evident_layout(recipe, source.sample, options):
        return replace(recipe, layout=layout)
    sample = source.survey
    rivals = sorted(
        (each for each in rivals_for(recipe, sample, options, source.name) if each.odds), key=lambda each: -each.odds
    )
    if not rivals:
        return replace(recipe, layout=recipe.layout or "log")
    if len(rivals) > 1 and rivals[0].odds <= CLEAR_LEAD * rivals[1].odds:
        raise question(rivals, recipe, sample, source.name)
    best = rivals[0].recipe
    is_bare = best.layout == "baskets" and not (sample.has_header or best.named_columns or best.ignored)
    return with_leading_columns(best, sample) if is_bare else best


def evident_layout(recipe: Recipe, sample: Sample, options: Options) -> str | None:
    if (
        recipe.item in sample.list_columns
        or (recipe.item is None and len(sample.list_columns) == 1)
        or options.item_separator
    ):
        return "baskets"
    if recipe.item is not None:
        return "log" if recipe.basket else None
    return "table" if options.bins or (sample.has_header and names_a_value(options, sample)) else None


def names_a_value(options: Options, sample: Sample) -> bool:
    """Whether the user has named an item that only a table would have."""
    columns = set() if options.levels else set(map(fold, sample.columns))
    named = (*options.target, *options.include, *options.only, *options.exclude)
    return any("=" in item and fold(item.partition("=")[0]) in columns for item in named)


def rivals_for(recipe: Recipe, sample: Sample, options: Options, name: str) -> list[Rival]:
    is_log = recipe.layout == "log" or bool(options.quantity)
    if not (sample.has_header or is_log or recipe.item):
        is_wide = sample.by_spaces and len(sample.columns) > WIDEST_LOG_BY_SPACES
        if clues.is_ragged(sample.rows) or (is_wide and not clues.repeats_within_rows(sample.rows)):
            return [Rival(1, replace(recipe, layout="baskets"), "each row is a basket", lambda: sample.rows)]
    free = [name for name in recipe.item_columns(sample.columns) if name not in (recipe.item, options.quantity)]
    columns = columns_of(sample, free)
    named = {each.name: each for each in columns_of(sample, recipe.named_columns)}
    rivals = list(log_rivals(recipe, sample, columns[:WIDEST_LOG], named))
    if is_log or not (columns or recipe.item):
        return rivals
    if recipe.item is None:
        refuse_merged_keys(columns, rivals, name)
        return rivals + list(row_rivals(recipe, sample, columns))
    item = named[recipe.item]
    in_cells = list_rival(recipe, item, [*columns, item])
    return [*rivals, in_cells._replace(odds=100 if item.kind is Kind.LIST else 2 if separator_in(item.values) else 0.3)]


def refuse_merged_keys(columns: list[Column], logs: list[Rival], source: str) -> None:
    """A spreadsheet's merged cells name an order on its first row alone."""
    first = columns[0]
    is_sparse_id = first.role is Role.ORDER and 1 < first.distinct == first.filled < 0.7 * len(first.codes)
    has_other_key = any(each.odds > CLEAR_LEAD and first.name not in each.recipe.basket for each in logs)
    if is_sparse_id and first.codes[0] != BLANK and not has_other_key:
        raise InputError(
            f"In {source}, {first.name!r} seems to be filled only on each basket's first row. "
            "Fill it down, or pass --layout if its blank rows stand alone."
        )


def question(rivals: list[Rival], given: Recipe, sample: Sample, source: str) -> AmbiguousLayout:
    logs = [each for each in rivals if each.recipe.layout == "log" and each.odds >= rivals[0].odds / 10]
    offered = [each for each in rivals if each.recipe.layout != "log" or each in logs[:MOST_LOGS_OFFERED]]
    choices = [(options_for(each.recipe, given, sample), f"{each.meaning}: {outcome(each)}") for each in offered]
    rows = "its rows" if sample.is_whole else f"a sample of {len(sample.rows):,} rows"
    named = f" Its columns are: {listed(sample.columns, 30)}." if sample.has_header else ""
    return AmbiguousLayout(f"Cannot tell how to read {source}: several readings fit {rows}.{named}", choices)


def options_for(recipe: Recipe, given: Recipe, sample: Sample) -> list[str]:
    options = [] if recipe.layout == "log" else ["--layout", recipe.layout]
    if recipe.basket != given.basket:
        options += ["--basket", ",".join(recipe.basket)]
    if recipe.item is not None and given.item is None:
        options += ["--item", recipe.item]
    for name in recipe.ignored[len(given.ignored) :]:
        options += ["--ignore", name]
    return [*options, "--no-header"] if recipe.layout == "table" and not sample.has_header else options


def outcome(rival: Rival) -> str:
    baskets = [list(dict.fromkeys(basket)) for basket in rival.baskets()]
    items = {item for basket in baskets for item in basket}
    example = next((basket for basket in baskets if len(basket) > 1), baskets[0] if baskets else [])
    shown = printable(listed([item[:30] for item in example], 3))
    return f"{counted(len(baskets), 'basket')}, {counted(len(items), 'item')}, such as {{{shown}}}"
