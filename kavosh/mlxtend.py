"""mlxtend's frequent-pattern functions, on Kavosh's engine. Change the import, and nothing else.

Thresholds are exact here, where mlxtend may slip on one by a rounding error. `null_values=True` is refused.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
lazy import polars
lazy from scipy.sparse import csr_matrix

from kavosh import measures
from kavosh.api.mining import mine_itemsets
from kavosh.common import arrays, machine
from kavosh.common.parallel import in_threads
from kavosh.errors import OptionError
from kavosh.kernels.types import NO_ID, UNLIMITED, Ints, Lists
from kavosh.mining.filters import trie
from kavosh.mining.finishing import splitting
from kavosh.mining.search.state import FAMILY, Found
from kavosh.results import ordering, sorting, tables
from kavosh.results.contingency import Contingency

__all__ = ["TransactionEncoder", "apriori", "association_rules", "fpgrowth", "fpmax"]

METRICS = [
    *("antecedent support", "consequent support", "support", "confidence", "lift", "representativity"),
    *("leverage", "conviction", "zhangs_metric", "jaccard", "certainty", "kulczynski"),
]
# Supports come as floats, so they are scaled to counts of this many baskets, and thresholds get some slack.
SCALE, SLACK = 2**52, 1e-12


def apriori(
    df: Any, min_support: float = 0.5, use_colnames: bool = False, max_len: int | None = None, verbose: int = 0,
    low_memory: bool = False, n_jobs: int = 1,
) -> Any:  # fmt: skip
    return _itemsets(df, min_support, False, use_colnames, max_len, "all")


def fpgrowth(
    df: Any, min_support: float = 0.5, null_values: bool = False, use_colnames: bool = False,
    max_len: int | None = None, verbose: int = 0,
) -> Any:  # fmt: skip
    return _itemsets(df, min_support, null_values, use_colnames, max_len, "all")


def fpmax(
    df: Any, min_support: float = 0.5, null_values: bool = False, use_colnames: bool = False,
    max_len: int | None = None, verbose: int = 0,
) -> Any:  # fmt: skip
    return _itemsets(df, min_support, null_values, use_colnames, max_len, "maximal")


def _itemsets(
    df: Any, min_support: float, null_values: bool, use_colnames: bool, max_len: int | None, kind: str
) -> Any:
    """By length, then by column, as mlxtend's apriori orders them."""
    _refuse(null_values)
    matrix = df.sparse.to_coo() if df.shape[1] and hasattr(df, "sparse") else df.to_numpy()
    cells = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if cells.dtype != np.bool_ and not ((cells == 0) | (cells == 1)).all():
        raise OptionError("The allowed values for a DataFrame are True, False, 0 and 1.")
    if not df.size or min_support > 1:
        return pd.DataFrame({"support": np.empty(0), "itemsets": np.empty(0, object)})
    found = mine_itemsets(
        matrix.astype(np.bool_, copy=False), min_support=float(min_support), max_length=max_len or None, kind=kind
    )
    table = found.to_arrow()
    lists = arrays.whole(table["items"])
    offsets, codes = tables.lists_of(lists)
    columns = np.array(lists.values.dictionary.to_pylist(), np.int32)[codes]
    masks = Lists(offsets, sorting.sorted_within(offsets, columns))
    lengths = np.diff(offsets)
    order = sorting.order_by_rank_and_lists(ordering.dense_ranks(lengths), [masks], machine.cores())
    labels = np.fromiter(df.columns if use_colnames else range(df.shape[1]), object)

    def rows_at(starts: Ints, length: int) -> Iterator[tuple[Any, ...]]:
        return zip(*(labels.take(masks.items[place:].take(starts)).tolist() for place in range(length)), strict=True)

    by_length = np.split(offsets[order].astype(np.int64), np.cumsum(np.bincount(lengths)))
    rows = chain.from_iterable(rows_at(starts, length) for length, starts in enumerate(by_length))
    with tables.collector_paused():
        itemsets = np.fromiter(map(frozenset, rows), object, len(table))
        return pd.DataFrame(
            {"support": arrays.to_numpy(table["support"])[order], "itemsets": pd.Series(itemsets, dtype=object)},
            copy=False,
        )


def _refuse(null_values: bool) -> None:
    if null_values:
        raise OptionError("null_values=True is not supported. Fill the gaps with False, or use mlxtend itself.")


def association_rules(
    df: Any, num_itemsets: int | None = 1, df_orig: Any = None, null_values: bool = False, metric: str = "confidence",
    min_threshold: float = 0.8, support_only: bool = False, return_metrics: Sequence[str] = METRICS,
) -> Any:  # fmt: skip
    _refuse(null_values)
    if not len(df) or not {"support", "itemsets"} <= set(df.columns):
        raise OptionError("The frame of frequent itemsets must have rows, and the columns 'support' and 'itemsets'.")
    if (metric := "support" if support_only else metric) not in METRICS:
        raise OptionError(f"The metric must be one of {', '.join(METRICS)}, not {metric!r}.")
    itemsets, supports = np.fromiter(map(frozenset, df["itemsets"]), object), df["support"].to_numpy(np.float64)
    if support_only:
        itemsets, supports = _with_subsets(itemsets, supports)
    tree, items = _tree_of(itemsets, supports)
    _check_complete(tree, itemsets)
    least = int(np.clip(min_threshold - 1e-9, 0, 2) * SCALE) if metric == "confidence" else 0
    everywhere = np.ones(items, np.bool_)
    sides = splitting.Sides(everywhere, everywhere, 1, UNLIMITED, least, SCALE)

    def rules_from(first: int) -> dict[str, Any]:
        splits = splitting.split(tree, sides, first, min(first + 512, len(itemsets)))
        splits = splits[splits["count"] > 0]
        shares = [splits["count"] / SCALE, supports[splits["antecedent"]], supports[splits["consequent"]]]
        kept = _metric(Contingency(shares[0], shares[1], shares[2], 1), metric) >= min_threshold - SLACK * max(
            1, abs(min_threshold)
        )
        table = Contingency(shares[0][kept], shares[1][kept], shares[2][kept], 1)
        blank = np.full(len(table.k), np.nan)
        columns = {"antecedents": splits["antecedent"][kept], "consequents": splits["consequent"][kept]}
        return columns | {
            name: blank if support_only and name != "support" else _metric(table, name) for name in return_metrics
        }

    parts = list(in_threads(rules_from, range(0, len(itemsets), 512), machine.cores()))
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    for side in ("antecedents", "consequents"):
        columns[side] = pd.Series(itemsets[columns[side]], dtype=object)
    return pd.DataFrame(columns, copy=False)


def _metric(table: Contingency, name: str) -> Any:
    if name != "conviction":
        return table.measure(name.replace(" ", "_"))
    return np.where(table.k < table.a * (1 - SLACK), table.measure(name), measures.INFINITE)


def _tree_of(itemsets: np.ndarray, supports: np.ndarray) -> tuple[trie.Trie, int]:
    codes, labels = pd.factorize(np.fromiter(chain.from_iterable(itemsets), object))
    families = np.zeros(len(itemsets), FAMILY)
    families["required"] = np.fromiter(map(len, itemsets), np.uint32)
    families["start"], families["consequent"] = arrays.offsets_of(families["required"])[:-1], NO_ID
    families["count"] = families["mask_count"] = np.round(np.nan_to_num(supports) * SCALE)
    return trie.build(Found(families, codes.astype(np.uint32))), len(labels)


def _check_complete(tree: trie.Trie, itemsets: np.ndarray) -> None:
    left_out = np.zeros(int(tree.found.families["required"].max()), np.bool_)
    if (incomplete := trie.first_without_subset(tree, left_out)) >= 0:
        raise KeyError(f"A subset of {set(itemsets[incomplete])} is missing from the frame. Try support_only=True.")


def _with_subsets(itemsets: np.ndarray, supports: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add the subsets that the frame lacks, with no support, so that they can be sides but make no rules."""
    known = dict(zip(itemsets, supports, strict=True))
    waiting = list(known)
    while waiting:
        itemset = waiting.pop()
        for subset in {itemset - {item} for item in itemset if len(itemset) > 1} - known.keys():
            known[subset] = 0.0
            waiting.append(subset)
    return np.fromiter(known, object), np.fromiter(known.values(), np.float64)


class TransactionEncoder:
    """Lists of items to a one-hot matrix, and back."""

    _output = "default"

    def set_output(self, *, transform: str | None = None) -> Self:
        """As in scikit-learn: have `transform` return a "pandas" or "polars" frame."""
        if transform not in (None, "default", "pandas", "polars"):
            raise OptionError(f"The output must be default, pandas or polars, not {transform!r}.")
        self._output = transform or self._output
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def set_params(self) -> Self:
        return self

    def fit(self, X: Iterable[Iterable[Any]], y: Any = None) -> Self:
        self.columns_ = sorted(set(chain.from_iterable(X)))
        self.columns_mapping_ = {item: column for column, item in enumerate(self.columns_)}
        return self

    def transform(self, X: Sequence[Sequence[Any]], sparse: bool = False) -> Any:
        rows = np.repeat(np.arange(len(X)), np.fromiter(map(len, X), np.int64))
        columns = np.fromiter(map(self.columns_mapping_.__getitem__, chain.from_iterable(X)), np.int64)
        if sparse:
            if self._output != "default":
                raise OptionError(f"A {self._output} output cannot be sparse. Drop sparse=True, or set_output.")
            return csr_matrix((np.ones(len(rows), np.bool_), (rows, columns)), (len(X), len(self.columns_)))
        matrix = np.zeros((len(X), len(self.columns_)), np.bool_)
        matrix[rows, columns] = True
        if self._output == "pandas":
            return pd.DataFrame(matrix, X.index if isinstance(X, pd.Series) else None, self.columns_, copy=False)
        if self._output == "polars":
            return polars.DataFrame(matrix, list(map(str, self.columns_)), orient="row")
        return matrix

    def fit_transform(self, X: Sequence[Sequence[Any]], sparse: bool = False) -> Any:
        return self.fit(X).transform(X, sparse)

    def inverse_transform(self, array: Any) -> list[list[Any]]:
        return [[self.columns_[column] for column in np.flatnonzero(row)] for row in np.asarray(array)]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.columns_, object)
