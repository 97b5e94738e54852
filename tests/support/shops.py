"""Small shops whose habits are known."""

import random

import numpy as np
import pandas as pd


def changing_tastes(spelling="%Y-%m-%d"):
    """Tea went with milk for most of a year, and has gone with lemon for its last three months."""
    rng, rows = random.Random(0), []
    for order in range(3000):
        day = pd.Timestamp("2023-01-01") + pd.Timedelta(days=order * 365 // 3000)
        pair = rng.choice([("tea", "lemon" if day.month > 9 else "milk"), ("beer", "crisps"), ("jam", "bread")])
        rows += [(order, day.strftime(spelling), item) for item in (*pair, f"other {rng.randrange(20)}")]
    return pd.DataFrame(rows, columns=["order", "day", "item"])


def customers(size, seed=0):
    """Each with the true chance that it churns, which falls with tenure, and jumps for one plan in one region."""
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(
        {name: generator.choice(list(values), size) for name, values in (("plan", "abc"), ("region", "nsew"))}
    )
    table = table.assign(id=[f"c{number}" for number in range(size)], tenure=generator.integers(1, 200, size))
    odds = np.exp(1 - table["tenure"] / 50 + 2.5 * (table["plan"] == "a") * (table["region"] == "n") - 0.7)
    return table.assign(churn=np.where(generator.random(size) < odds / (1 + odds), "Yes", "No")), odds / (1 + odds)
