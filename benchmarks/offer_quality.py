"""How good the model's offers and scores are, beside tuned baselines."""

import statistics
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import kavosh
from benchmarks import recommenders, report
from benchmarks.inputs import LOGS, generated, public
from benchmarks.recommenders import KNOWN_ITEMS, OFFERS, Trials, ease, hits, hits_among, item_knn, tuned
from benchmarks.report import Row, at_least
from kavosh.baskets.rows import concatenate

ONLINE_RETAIL, TEST_FROM = "real/online_retail.parquet", "2011-10-10"
BY_CUSTOMER: dict[str, Any] = {"basket": "CustomerID", "item": "StockCode"}
# Each public set once, but for those of under 100 baskets.
DATA_SETS: dict[str, tuple[str, dict[str, Any]]] = {
    "Groceries": ("real/groceries.csv", {}),
    "Groceries by member and day": ("real/Groceries_dataset.csv", LOGS["Groceries_dataset.csv"]),
    "The Bread Basket": ("real/BreadBasket_DMS.csv", LOGS["BreadBasket_DMS.csv"]),
    "Online Retail by invoice": (ONLINE_RETAIL, LOGS["online_retail.parquet"]),
    "Online Retail by customer": (ONLINE_RETAIL, BY_CUSTOMER),
    "supermarket": ("real/supermarket.arff", {}),
    "basket_analysis": ("real/basket_analysis.csv", {}),
    "retail": ("fimi/retail.dat", {}),
    "T10I4D100K": ("fimi/T10I4D100K.dat", {}),
    "Epub": ("more/epub.dat", {}),
    "Chipotle": ("more/chipotle.tsv", {"basket": "order_id", "item": "item_name"}),
    "Restaurant": ("more/restaurant_order_details.csv", {"basket": "order_id", "item": "item_id"}),
    "Bakery": ("more/bakery_1000-out1.csv", {}),
    "Foodmart": ("more/foodmart_utility.txt", {}),
    "Superstore": ("more/data_transaksi.csv", {"basket": "Order ID", "item": "Sub-Category"}),
    "VAS, generated": ("services-0.6m.csv", {}),
    "Adult": ("real/adult_baskets.csv.gz", {}),
    "Telco": ("real/Telco-Customer-Churn.csv", {}),
    "Bank": ("real/bank.csv", {}),
    "Titanic": ("real/titanic.csv", {}),
    "mushroom": ("fimi/mushroom.dat", {}),
    "chess": ("fimi/chess.dat", {}),
    "connect": ("fimi/connect.dat", {}),
}
TARGETS = {"Telco": ("real/Telco-Customer-Churn.csv", ",", "Churn", "Yes"), "Bank": ("real/bank.csv", ";", "y", "yes")}
ENOUGH_TRIALS, MOST_TESTED, SPLITS = 3000, 40_000, 20


def matrix_of(name: str) -> Any:
    path, options = DATA_SETS[name]
    baskets = kavosh.read(public(path) if "/" in path else generated(path), **options)
    rows, names = concatenate(baskets.parts, *baskets.parts.shape), baskets.dictionary.names
    matrix = sparse.csr_array((np.ones(len(rows.items), np.float32), rows.items, rows.offsets), (rows.size, len(names)))
    matrix = matrix[:, np.lexsort((np.array(names), -baskets.dictionary.counts))].sorted_indices()
    return matrix[np.argsort(matrix @ np.random.default_rng(0).random(len(names)))]  # Threads read in no set order.


def offered(model: kavosh.Model, carts: Any) -> np.ndarray:
    offers = kavosh.recommend(carts, model, OFFERS).to_arrow()
    found = np.zeros((carts.shape[0], OFFERS), np.int64)
    found[offers["basket"].to_numpy() - 1, offers["rank"].to_numpy() - 1] = offers["item"].to_numpy()
    return found


class Contest(NamedTuple):
    """Whether each of the trials was a hit, by recommender. And how many times longer EASE took to tune and fit."""

    hits: dict[str, np.ndarray]
    fitting: float


def contest(training: Any, trials: Trials, generator: np.random.Generator) -> Contest:
    counts, began = training.sum(axis=0)[:KNOWN_ITEMS], time.perf_counter()
    model = kavosh.fit(training)
    fitted = time.perf_counter()
    weights = tuned(ease, *(split := recommenders.validation_split(training, generator)), training)
    fitting = (time.perf_counter() - fitted) / (fitted - began)
    found = {
        "Best-sellers": hits(None, counts, trials),
        "Item kNN": hits(tuned(item_knn, *split, training), counts, trials),
        "EASE": hits(weights, counts, trials),
        "Kavosh": hits_among(offered(model, trials.carts), trials),
    }
    return Contest(found, fitting)


def contest_on(matrix: Any, seed: int = 0) -> Contest:
    """A small set is tested on more of its fifths in turn, each basket once."""
    generator, contests = np.random.default_rng(seed), list[Contest]()
    places, share = generator.random(matrix.shape[0]), min(0.2, MOST_TESTED / matrix.shape[0])
    while (
        len(contests) < 5
        and sum(len(each.hits["Kavosh"]) for each in contests) < ENOUGH_TRIALS * (matrix.shape[1] < 2000) + 1
    ):
        is_held_out = places // share == len(contests)
        contests.append(contest(matrix[~is_held_out], recommenders.hide_one(matrix[is_held_out], generator), generator))
    joined = {name: np.concatenate([each.hits[name] for each in contests]) for name in contests[0].hits}
    return Contest(joined, statistics.median(each.fitting for each in contests))


def lead(found: Contest) -> tuple[float, float]:
    """Over the best baseline: as a ratio, and in paired standard errors."""
    *baselines, ours = found.hits.values()
    best = max(baselines, key=np.sum)
    differences = ours.astype(float) - best
    return ours.sum() / best.sum(), differences.mean() / max(differences.std() / len(best) ** 0.5, 1e-12)


def hit_rates() -> tuple[str, list[Row]]:
    kavosh.recommend([["a", "b"], ["a"]])  # Loads the kernels.
    rows, leads, fitting = [], [], []
    for name in DATA_SETS:
        found = contest_on(matrix := matrix_of(name))
        leads.append(lead(found))
        fitting += [found.fitting] if matrix.shape[1] >= 1000 else []
        rates = (f"{each.mean():.1%}" for each in found.hits.values())
        shape = f"{matrix.shape[1]:,}", f"{matrix.nnz / matrix.shape[0]:.1f}"
        rows.append([name, *shape, *rates, f"{leads[-1][0]:.2f}x", f"{leads[-1][1]:+.1f}", f"{found.fitting:.1f}x"])
        print(*rows[-1], flush=True)
    ratios, errors = zip(*leads, strict=True)
    header = ["Data", "Items", "Basket", *found.hits, "Ratio", "Errors", "Fitting"]
    return report.table(header, rows), [
        (
            "The least lead, in paired standard errors",
            "at least -2",
            f"{min(errors):+.1f}",
            report.verdict(min(errors) >= -2),
        ),
        (
            "Hit rate over the best baseline's, in the mean",
            "at least 1.03x",
            f"{statistics.mean(ratios):.3f}x",
            report.verdict(statistics.mean(ratios) >= 1.03),
        ),
        at_least("EASE's time to tune and fit over ours, at the least, from 1,000 items up", min(fitting), 2),
    ]


def over_time() -> Iterator[Row]:
    """A hit is an offer that the customer had never bought, and did buy from that date on."""
    log = pd.read_parquet(public(ONLINE_RETAIL)).query("Quantity > 0").dropna(subset="CustomerID")
    days = (pd.to_datetime(log["InvoiceDate"]) - pd.Timestamp(TEST_FROM)).dt.days.to_numpy()
    customers, items = (pd.factorize(log[name])[0] for name in BY_CUSTOMER.values())

    def bought(first: int, last: int) -> Any:
        rows = (days >= first) & (days < last)
        shape = customers.max() + 1, items.max() + 1
        return sparse.csr_array((np.ones(rows.sum(), np.float32), (customers[rows], items[rows])), shape).sign()

    def trials_from(first: int, last: int) -> Trials:
        past, later = bought(days.min(), first), bought(first, last)
        new = later - later * past
        tested = (past.sum(axis=1) > 0) & (new.sum(axis=1) > 0)
        return Trials(past[tested], new[tested])

    past, trials = bought(days.min(), 0), trials_from(0, days.max() + 1)
    ours = kavosh.evaluate(public(ONLINE_RETAIL), **BY_CUSTOMER, time="InvoiceDate", test_from=TEST_FROM)
    assert ours.tested == trials.carts.shape[0]
    weights = tuned(ease, bought(days.min(), -60), trials_from(-60, 0), past)
    rivals = {
        "the last 30 days' best-sellers": hits(None, bought(-30, 0).sum(axis=0), trials).mean(),
        "EASE": hits(weights, past.sum(axis=0), trials).mean(),
    }
    for name, rate in rivals.items():
        what = f"Online Retail by customer from {TEST_FROM}, beside {name}"
        yield what, f"over {rate:.1%}", f"{ours.hit_rate:.1%}", report.verdict(ours.hit_rate > rate)


def scores() -> Iterator[Row]:
    for name, (path, delimiter, column, value) in TARGETS.items():
        table = pd.read_csv(public(path), sep=delimiter, na_values=" ")
        inputs = pd.get_dummies(table.drop(columns=[column, "customerID"], errors="ignore"), dtype=float).fillna(0)
        holds, ours, theirs = table[column] == value, [], []
        for seed in range(SPLITS):
            is_tested = np.random.default_rng(seed).random(len(table)) < 0.2
            scaled = (inputs - inputs[~is_tested].mean()) / inputs[~is_tested].std()
            regression = LogisticRegression(max_iter=1000).fit(scaled[~is_tested], holds[~is_tested])
            theirs.append(roc_auc_score(holds[is_tested], regression.decision_function(scaled[is_tested])))
            model = kavosh.fit(table[~is_tested], target=f"{column}={value}")
            chances = kavosh.score(table[is_tested], model).to_arrow()["probability"].to_numpy()
            ours.append(roc_auc_score(holds[is_tested], chances))
        least = statistics.mean(theirs) - 0.005
        what = (
            f"AUC on {name} in the mean of {SPLITS} splits, where logistic regression has {statistics.mean(theirs):.3f}"
        )
        yield (
            what,
            f"at least {least:.3f}",
            f"{statistics.mean(ours):.3f}",
            report.verdict(statistics.mean(ours) >= least),
        )


def run() -> None:
    table, rows = hit_rates()
    report.publish("offers.md", "quality", table, report.targets([*rows, *over_time(), *scores()]))
