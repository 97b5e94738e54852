"""Market baskets after Agrawal and Srikant's Quest generator: patterns, some items dropped, over Zipf noise."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kavosh.baskets.rows import Rows, cleaned
from kavosh.common import arrays, files, machine, progress
from kavosh.common.arrays import bytes_of, joined
from kavosh.common.locations import compression_of, format_of
from kavosh.common.parallel import in_threads
from kavosh.errors import OptionError
from kavosh.kernels.types import Floats, Ids
from kavosh.synthetic.products import product_names

ITEMS_PER_BLOCK = 2**20
SHARE_FROM_PATTERNS = 0.6
CHANCE_TO_KEEP = 0.85


def draw(generator: np.random.Generator, cumulative: Floats, size: int) -> Ids:
    return np.searchsorted(cumulative, generator.random(size) * cumulative[-1]).astype(np.uint32)


@dataclass(frozen=True)
class Quest:
    baskets: int = 100_000
    items: int = 1000
    size: float = 10
    patterns: int = 500
    pattern_size: float = 4
    skew: float = 0.7
    seed: int = 0

    @cached_property
    def popularity(self) -> Floats:
        return np.cumsum(np.arange(1, self.items + 1) ** -self.skew)

    @cached_property
    def planted(self) -> tuple[Rows, Floats]:
        """The patterns, and their cumulative popularity."""
        generator = np.random.default_rng([self.seed, 0])
        offsets = arrays.offsets_of(2 + generator.poisson(self.pattern_size - 2, self.patterns))
        items = generator.integers(self.items, size=offsets[-1], dtype=np.uint32)
        return Rows(offsets, items, np.ones(self.patterns, np.int64)), np.cumsum(
            generator.exponential(size=self.patterns)
        )

    def block(self, number: int, baskets: int) -> Rows:
        """Each block has its own stream of random numbers, so threads do not change the file."""
        generator = np.random.default_rng([self.seed, 1, number])
        from_patterns = (self.size - 1) * SHARE_FROM_PATTERNS if self.patterns else 0.0
        owners = np.repeat(np.arange(baskets), 1 + generator.poisson(self.size - 1 - from_patterns, baskets))
        items = draw(generator, self.popularity, len(owners))
        if self.patterns:
            patterns, popularity = self.planted
            buyers = np.repeat(
                np.arange(baskets),
                generator.poisson(from_patterns / (self.pattern_size * CHANCE_TO_KEEP), baskets),
            )
            chosen = draw(generator, popularity, len(buyers))
            lengths = patterns.lengths[chosen]
            places = np.repeat(patterns.offsets[chosen] - arrays.offsets_of(lengths)[:-1], lengths) + np.arange(
                lengths.sum()
            )
            kept = generator.random(len(places)) < CHANCE_TO_KEEP
            owners = np.concatenate([owners, np.repeat(buyers, lengths)[kept]])
            items = np.concatenate([items, patterns.items[places[kept]]])
        in_order = np.sort(owners << 32 | items).astype(np.uint32)
        rows = Rows(arrays.offsets_of(np.bincount(owners)), in_order, np.ones(baskets, np.int64))
        return cleaned(rows, self.items)


def write_baskets(quest: Quest, path: Path, with_names: bool | None = None) -> None:
    if (format := format_of(path.name)) not in (".csv", ".dat", ".txt"):
        raise OptionError(f"Cannot tell a format from the name {path.name}. End it in .csv, .dat or .txt.")
    if with_names and format != ".csv":
        raise OptionError("Product names hold spaces, so they need a .csv file.")
    files.check_writable(path)
    is_named = format == ".csv" and with_names is not False
    names = arrays.texts(product_names(quest.items) if is_named else [str(item) for item in range(quest.items)])
    step = max(1, int(ITEMS_PER_BLOCK / quest.size))
    activity = progress.begin("Generating", quest.baskets)

    def lines(first: int) -> pa.Buffer:
        rows = quest.block(first // step, min(step, quest.baskets - first))
        lists = pa.ListArray.from_arrays(arrays.to_arrow(rows.offsets.astype(np.int32)), arrays.take(names, rows.items))
        return bytes_of(joined(pc.binary_join(lists, arrays.text("," if format == ".csv" else " ")), "\n"))

    with (
        files.writing(path) as scratch,
        pa.output_stream(scratch, compression_of(path)) as file,
    ):
        for text in in_threads(lines, range(0, quest.baskets, step), machine.cores()):
            file.write(text)
            activity.done += step
