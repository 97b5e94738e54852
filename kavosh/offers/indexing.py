"""The kind of index that suits some rules, and what is asked of them."""

from typing import Any

import pyarrow as pa

from kavosh.errors import InputError
from kavosh.offers.index import OfferIndex, Wish
from kavosh.offers.rule_index import RuleIndex
lazy from kavosh.offers.model_index import ChanceIndex, ModelIndex, TargetIndex


def index_for(table: pa.Table, parameters: dict[str, Any], wish: Wish, threads: int) -> OfferIndex:
    if "model" in parameters:
        kind = ChanceIndex if wish.scores else TargetIndex if "targets" in parameters["model"] else ModelIndex
        return kind(table, parameters, wish)
    if parameters["format"] == "model":
        raise InputError("Only Parquet and Redis keep all of a model. Write it as MODEL.parquet.")
    if wish.scores:
        raise InputError("Mined rules give no probabilities. Fit a model with: kavosh fit INPUT --target ITEM")
    return RuleIndex(table, parameters, wish, threads)
