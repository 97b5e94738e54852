"""The public data sets, and generated inputs, which are made on first use and kept in build/benchmarks."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

CACHE = Path(__file__).parents[1] / "build" / "benchmarks"
# The key and the item of each log.
LOGS: dict[str, dict[str, Any]] = {
    "BreadBasket_DMS.csv": {"basket": "Transaction", "item": "Item"},
    "Groceries_dataset.csv": {"basket": "transaction_number,date", "item": "items"},
    "online_retail.parquet": {"basket": "InvoiceNo", "item": "StockCode"},
    "online_retail_2010-12-01.csv": {"basket": "InvoiceNo", "item": "Description"},
}
TICKETS: dict[str, Any] = {"basket": "ss_ticket_number", "item": "ss_item_sk"}
SUBSCRIPTIONS = {"basket": "subscriber", "item": "service"}


def public(name: str) -> Path:
    return Path(os.environ["KAVOSH_DATA"], name)


def generated(name: str) -> Path:
    if not (CACHE / name).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        GENERATORS[name](CACHE / name)
    return CACHE / name


def quest(path: Path, **shape: Any) -> None:
    from kavosh.synthetic.quest import Quest, write_baskets

    write_baskets(Quest(**shape), path)


def service_log(path: Path, subscribers: int) -> None:
    from kavosh.synthetic.vas import Vas, write_log

    write_log(Vas(subscribers), path)


def store_sales(path: Path, scale: int) -> None:
    from tpcds.generation import Table, into_folder

    into_folder(Table("store_sales", scale, scale, "parquet"), str(path.parent))


def categorical_table(path: Path) -> None:
    """500,000 records of 20 columns, each of 2 to 8 skewed values, that lean on a hidden segment."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    generator = np.random.default_rng(0)
    segments = generator.integers(6, size=500_000)
    columns = {}
    for column in range(19):
        chances = generator.dirichlet(np.ones(2 + column % 7), size=6).cumsum(axis=1)
        values = (generator.random((len(segments), 1)) > chances[segments, :-1]).sum(axis=1)
        columns[f"field_{chr(97 + column)}"] = np.char.add("v", values.astype(str))
    columns["churn"] = np.where(generator.random(len(segments)) < 0.05 + 0.05 * segments, "yes", "no")
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


BASKETS = partial(quest, items=5000, size=11, patterns=2000, pattern_size=7, skew=0.6)
CLICKS = partial(quest, items=40_000, size=12, patterns=1000, skew=1.1)
GENERATORS: dict[str, Callable[[Path], None]] = {
    "baskets-2m.dat": partial(BASKETS, baskets=2_000_000),
    "baskets-20m.dat": partial(BASKETS, baskets=20_000_000),
    "clicks-1m.dat": partial(CLICKS, baskets=1_000_000, seed=1),
    "clicks-10m.dat": partial(CLICKS, baskets=10_000_000, seed=2),
    "wide.dat": partial(quest, baskets=1_000_000, items=100_000, size=15, patterns=5000, skew=0.5, seed=3),
    "long.dat": partial(quest, baskets=100_000, items=3000, size=100, patterns=400, pattern_size=6, skew=0.5, seed=4),
    "skewed.dat": partial(quest, baskets=1_000_000, items=10_000, size=25, patterns=200, skew=1.6, seed=5),
    "named.csv": partial(quest, baskets=1_000_000, items=8000, size=9, patterns=800, pattern_size=5, seed=6),
    "table-500k.csv": categorical_table,
}
GENERATORS |= {f"services-{n:g}m.csv": partial(service_log, subscribers=int(n * 10**6)) for n in (0.6, 3, 6, 10, 60)}
GENERATORS |= {f"tpcds-{scale}/store_sales": partial(store_sales, scale=scale) for scale in (1, 10, 100)}


def afresh(rules: Any) -> Any:
    """The same rules, without the index that an earlier call has left in them."""
    return type(rules)(rules.to_arrow(), rules.parameters)
