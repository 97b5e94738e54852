"""The shop's questions beside plain `kavosh rules`, as whole processes, on one log of a million baskets."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks import report
from benchmarks.inputs import CACHE
from benchmarks.measuring import best_of, kavosh_command
from kavosh.synthetic.products import product_names
from kavosh.synthetic.quest import Quest

BASKETS, ITEMS, STORES, MOST_TIMES = 1_000_000, 5000, 50, 3
LOG, CATALOGUE = CACHE / "sales.parquet", CACHE / "catalogue.csv"
QUESTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "`--catalogue --label`": ("rules", {"catalogue": CATALOGUE, "label": "title"}),
    "`--label`, from the log": ("rules", {"label": "name"}),
    "`--levels`: 500 brands and 25 categories": ("rules", {"catalogue": CATALOGUE, "levels": "brand,category"}),
    "`--across`": ("rules", {"catalogue": CATALOGUE, "across": "category"}),
    "`--value --by extra_value`": ("rules", {"value": "quantity * price", "by": "extra_value"}),
    f"`--group-by`: {STORES} stores": ("rules", {"group_by": "store"}),
    "`compare`": ("compare", {"split": "store < 20"}),
    "`substitutes`": ("substitutes", {}),
    "`substitutes --within`": ("substitutes", {"catalogue": CATALOGUE, "within": "category"}),
}


def write_shop(log: Path, catalogue: Path) -> None:
    generator, names = np.random.default_rng(0), pa.array(product_names(ITEMS))
    rows = Quest(baskets=BASKETS, items=ITEMS, size=9, patterns=800, pattern_size=5, seed=8).block(0, BASKETS)
    orders, items = np.arange(BASKETS).repeat(rows.lengths), rows.items.astype(np.int64)
    columns: dict[str, Any] = {
        "order": orders,
        "store": generator.integers(STORES, size=BASKETS)[orders],
        "item": items,
    }
    columns |= {
        "quantity": generator.integers(1, 4, len(items)),
        "price": generator.lognormal(1, 1, ITEMS).round(2)[items],
    }
    pq.write_table(pa.table(columns | {"name": names.take(items)}), log)
    brands = generator.integers(500, size=ITEMS)
    csv.write_csv(
        pa.table({"item": np.arange(ITEMS), "title": names, "brand": brands, "category": brands % 25}), catalogue
    )


def seconds(command: str, options: dict[str, Any]) -> float:
    asked = kavosh_command(command, LOG, "-o", CACHE / "result.parquet", basket="order", item="item", **options)
    return best_of(asked, tries=3).seconds


def run() -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    if not CATALOGUE.exists():
        write_shop(LOG, CATALOGUE)
    plain = seconds("rules", {})
    rows = [report.at_most(title, seconds(*question) / plain, MOST_TIMES) for title, question in QUESTIONS.items()]
    report.publish("benchmarks.md", "questions", report.targets(rows), f"Plain `kavosh rules` took {plain:.1f} s.")
