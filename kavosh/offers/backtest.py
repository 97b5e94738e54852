"""Would the offers and the scores have been right? Try them on baskets that they did not learn from."""

from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import Rows
from kavosh.errors import InputError
from kavosh.kernels.types import NO_ID, Flags, Floats, Ids, Ints
from kavosh.learning.recency import entries_of
from kavosh.learning.trials import Trials
from kavosh.offers.index import OfferIndex
from kavosh.offers.summing import Sums

TOP_SHARE = 0.1


class Outcomes(NamedTuple):
    """For each trial, whether an item that was wanted was offered, and whether anything was."""

    hits: Flags
    served: Flags

    @classmethod
    def of(cls, offered: Ids, wanted: Rows) -> Outcomes:
        entries = np.arange(len(offered))[:, None] << 32 | offered
        return cls(np.isin(entries, entries_of(wanted)).any(axis=1), offered[:, 0] != NO_ID)


def codes_in(index: OfferIndex, names: list[str]) -> Ids:
    return np.array([index.code_of.get(index.identity(name), NO_ID) for name in names], np.uint32)


def offered_by(index: OfferIndex, trials: Trials, names: list[str], n: int) -> Outcomes:
    codes = codes_in(index, names)
    places = np.full(len(index.texts), NO_ID, np.uint32)
    places[codes[codes != NO_ID]] = np.flatnonzero(codes != NO_ID)
    by_offer = np.append(places[index.items], np.uint32(NO_ID))
    return Outcomes.of(by_offer.take(index.best(trials.carts, codes, n).offers, mode="clip"), trials.wanted)


def most_popular(counts: Ints | Floats, trials: Trials, n: int) -> Outcomes:
    """Each cart is offered the `n` commonest items that it lacks."""
    offered = Sums.of_constants(np.where(counts > 0, counts, -np.inf)).highest(trials.carts, n).items
    return Outcomes.of(offered, trials.wanted)


def auc_and_top_lift(scores: Floats, holds: Flags, weights: Ints) -> tuple[float, float]:
    """Baskets with the same score share their holders evenly."""
    _, places = np.unique(-scores, return_inverse=True)
    holders, others = (np.bincount(places, weights * each) for each in (holds, ~holds))
    if not (holders.sum() and others.sum()):
        raise InputError(
            f"{'All' if holders.sum() else 'None'} of the baskets to test on hold the target, so no score can be "
            "judged. Use more data, or test on more of it."
        )
    auc = others @ (holders.cumsum() - holders / 2) / (holders.sum() * others.sum())
    reached, found = (np.append(0, each.cumsum()) / each.sum() for each in (holders + others, holders))
    return float(auc), float(np.interp(TOP_SHARE, reached, found) / TOP_SHARE)
