"""Offers beside other recommenders and Spark's `transform`, and the drop-in beside mlxtend."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from mlxtend import frequent_patterns

import kavosh
import kavosh.mlxtend
from benchmarks import offer_quality, offers_at_scale, report
from benchmarks.contenders import spark_baskets, spark_session
from benchmarks.inputs import afresh, generated, public
from benchmarks.measuring import timed
from benchmarks.report import Row, at_least, at_most

RULES, CONFIDENCE, SPARK_BASKETS = 100_000, 0.3, 2000


def carts_in(path: Path, most: int | None = None) -> list[list[str]]:
    with path.open() as lines:
        return [line.split() for line in islice(lines, most)]


def spark_seconds_for_each_basket(path: Path) -> tuple[float, int]:
    """Spark scans every rule for every basket, so it gets few baskets. Its fixed costs are subtracted."""
    from pyspark.ml.fpm import FPGrowth

    session = spark_session()
    training = spark_baskets(session, public("fimi/T10I4D100K.dat"))
    model = FPGrowth(minSupport=0.0018, minConfidence=CONFIDENCE).fit(training)

    def seconds(size: int) -> float:
        baskets = spark_baskets(session, path).limit(size).repartition(2).cache()
        baskets.count()
        return timed(model.transform(baskets).write.format("noop").mode("overwrite").save, 2)

    rules, each = model.associationRules.count(), (seconds(SPARK_BASKETS + 2) - seconds(2)) / SPARK_BASKETS
    session.stop()
    return each, rules


def scoring() -> Iterator[Row]:
    path = generated("clicks-1m.dat")
    rules = kavosh.mine_rules(path, min_count=100, min_confidence=CONFIDENCE, top=RULES)
    assert len(rules) == RULES
    taken = timed(lambda: kavosh.recommend(path, afresh(rules)))
    yield at_most(f"Offers for a million baskets from {RULES:,} rules, from the file, with indexing", taken, 2, " s")
    rules.recommend([])
    carts = carts_in(path, 2000)
    one = statistics.mean(timed(partial(rules.recommend, cart), 1) for cart in carts)
    yield at_most(f"One cart, in the mean of {len(carts):,}, once the rules are indexed", one * 1000, 1, " ms")

    path = public("fimi/T10I4D100K.dat")
    rules = kavosh.mine_rules(path, min_support=0.0018, min_confidence=CONFIDENCE)
    ours = timed(lambda: kavosh.recommend(path, afresh(rules)), 2) / rules.parameters["baskets"]
    theirs, spark_rules = spark_seconds_for_each_basket(path)
    assert spark_rules == len(rules)
    yield at_least(f"Spark over Kavosh for each basket, with {len(rules):,} rules of T10I4D100K", theirs / ours, 20)


def one_try(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[float, dict[Any, float]]:
    """The seconds, and each row's support."""
    began = time.perf_counter()
    frame = function(*arguments)
    seconds = time.perf_counter() - began
    if "confidence" in frame:  # mlxtend may lose a rule that is exactly on its default threshold.
        frame = frame[frame["confidence"].round(9) != 0.8]
    sides = (frame[name] for name in ("itemsets", "antecedents", "consequents") if name in frame)
    return seconds, dict(zip(zip(*sides, strict=True), frame["support"].round(9), strict=True))


def drop_in() -> Iterator[Row]:
    def frame_of(name: str) -> Any:
        encoder = kavosh.mlxtend.TransactionEncoder()
        return pd.DataFrame(encoder.fit_transform(carts_in(public(f"fimi/{name}.dat"))), columns=encoder.columns_)

    itemsets = kavosh.mlxtend.fpgrowth(frame_of("chess"), 0.76)
    kavosh.mlxtend.association_rules(kavosh.mlxtend.fpgrowth(frame_of("chess"), 0.95))  # Loads the kernels.
    for title, function, arguments in (
        ("T10I4D100K at 0.1%", "fpgrowth", (frame_of("T10I4D100K"), 0.001)),
        ("chess at 50%", "fpgrowth", (frame_of("chess"), 0.5)),
        ("chess at 45%", "fpmax", (frame_of("chess"), 0.45)),
        ("chess at 76%", "association_rules", (itemsets,)),
    ):
        theirs, their_rows = one_try(getattr(frequent_patterns, function), arguments)
        ours, our_rows = one_try(getattr(kavosh.mlxtend, function), arguments)
        assert our_rows == their_rows, f"{function} on {title} differs"
        yield at_least(f"mlxtend's `{function}` on {title} ({theirs:.0f} s) over the drop-in", theirs / ours, 10)


def run() -> None:
    offer_quality.run()
    offers_at_scale.run()
    report.publish("offers.md", "speed", report.targets([*scoring(), *drop_in()]))
