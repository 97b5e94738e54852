"""Load stored results, and publish rules."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pyarrow as pa

from kavosh.api.results import RESULT_TYPES, Recommendations, Result, Rules
from kavosh.baskets.recipe import Recipe
from kavosh.common import machine
from kavosh.common.locations import Kind, Location
from kavosh.common.servers import server_at
from kavosh.errors import InputError
from kavosh.storage.schemes import Storage
lazy from kavosh.results.loading import load_frame, load_result
lazy from kavosh.stores import published_rules
lazy from kavosh.stores.published_rules import fetch
lazy from kavosh.stores.redis import Redis


def load(path: Any) -> Any:
    """A result from Parquet, CSV, JSON Lines or a workbook, a folder of parts, here or at a URL, or a data frame."""
    if isinstance(path, Result):
        return path
    if not isinstance(path, str | os.PathLike):
        table, parameters = load_frame(path)
    elif (location := Location(os.fspath(path))).is_server:
        return PublishedRules(location)
    else:
        table, parameters = load_result(location, Storage())
    return RESULT_TYPES[parameters["format"]](table, parameters)


def recipe_of(result: Result) -> Recipe | None:
    """Only Parquet and Redis keep it."""
    return Recipe.from_json(result.parameters["recipe"]) if "recipe" in result.parameters else None


def publish(rules: Rules, url: str) -> None:
    """Replace the rules under the name that ends a redis:// URL, all at once."""
    if not isinstance(rules, Rules):
        raise InputError(f"Only rules can be published, and not {type(rules).__name__}. See kavosh.load.")
    published_rules.publish(rules.to_arrow(), rules.parameters, Redis(server_at(Location(url), Kind.REDIS)))


class PublishedRules(Rules):
    """`recommend` asks Redis each time, so it follows new publications. Anything else fetches all rules, once."""

    def __init__(self, location: Location) -> None:
        self.store, self._threads, self._indexes = Redis(server_at(location, Kind.REDIS)), machine.cores(), {}
        self.parameters = self._fetch([]).parameters

    def _fetch(self, cart: Iterable[Any] | None) -> Rules:
        return Rules(*fetch(self.store, cart), threads=1)

    @cached_property
    def _table(self) -> pa.Table:
        rules = self._fetch(None)
        self.parameters = rules.parameters
        return rules.to_arrow()

    def recommend(self, cart: Iterable[Any], n: int = 3, **options: Any) -> Recommendations:
        cart = cart if isinstance(cart, str) else list(cart)
        return self._fetch(cart).recommend(cart, n, **options)
