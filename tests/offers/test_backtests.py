"""Backtests of a model: at random, over time, and of scores."""

import random

import numpy as np
import pandas as pd
import pytest
from helpers import run_cli
from shops import changing_tastes, customers

import kavosh
from kavosh.offers.backtest import auc_and_top_lift
from kavosh.synthetic.quest import Quest, write_baskets

AS_LOG = {"basket": "order", "item": "item"}


def test_the_model_is_tested_unless_an_option_is_for_mining(tmp_path):
    write_baskets(Quest(baskets=10_000, items=200, patterns=30), path := tmp_path / "planted.dat")
    model, rules = kavosh.evaluate(path), kavosh.evaluate(path, top=100)
    assert (type(model.rules), type(rules.rules)) == (kavosh.Model, kavosh.Rules)
    assert (model.tested, model.popular_hit_rate, model.coverage) == (rules.tested, rules.popular_hit_rate, 1)
    assert model.hit_rate > max(rules.hit_rate, 2 * model.popular_hit_rate)
    assert "lose" not in repr(model)
    assert repr(kavosh.evaluate(path, runner="inline")) == repr(model)
    assert (
        "These offers lose to plain best-sellers. Drop the mining options"
        in run_cli("evaluate", path, "--top", "1").stdout
    )


def test_a_model_learns_nothing_from_held_out_baskets():
    evaluation = kavosh.evaluate([[f"a{n}", f"b{n}"] for n in range(500)])
    assert (evaluation.hit_rate, evaluation.rules.parameters["baskets"]) == (0, 500 - evaluation.tested)


@pytest.mark.parametrize("asked", [{"target": "churn"}, {"min_count": 5}, {}])
def test_bins_come_from_the_training_rows_alone_in_any_order(asked):
    """With all numbers different, quartiles of the right rows leave just a quarter of those in each range."""
    table = customers(1000)[0].assign(tenure=np.random.default_rng(0).permutation(1000) / 8 + 0.01)
    found = kavosh.evaluate(table, bins=4, **asked)
    counts = {
        rule.antecedent_count for rule in found.rules if len(rule.antecedent) == 1 and "tenure" in rule.antecedent[0]
    }
    assert counts
    assert all(abs(count - found.rules.parameters["baskets"] / 4) < 1 for count in counts)
    assert (
        repr(kavosh.evaluate(table[::-1], bins=4, **asked))
        == repr(found)
        != repr(kavosh.evaluate(table, bins=4, seed=1, **asked))
    )


def test_bins_come_from_the_past_alone():
    table = customers(2000)[0].assign(day=["2024-01-05", "2024-03-01"] * 1000)
    table.loc[1::2, "tenure"] += 1000
    found = kavosh.evaluate(table, target="churn", time="day", test_from="2024-02-01")
    assert found.tested == 1000
    assert 180 < max(edge for each in found.rules.parameters["recipe"]["attributes"] for edge in each["edges"]) < 200


def test_scores_are_tested_on_holders_and_others_alike():
    table, chances = customers(20_000)
    found, holds = kavosh.evaluate(table, target="churn"), (table["churn"] == "Yes").to_numpy()
    auc, lift = auc_and_top_lift(chances.to_numpy(), holds, np.ones(len(table), np.int64))
    assert (found.target, found.holders / found.tested) == ("churn=Yes", pytest.approx(holds.mean(), abs=0.02))
    assert (found.auc, found.top_tenth_lift) == pytest.approx((auc, lift), rel=0.06)
    shuffled = table.assign(churn=np.random.default_rng(0).permutation(table["churn"]))
    assert kavosh.evaluate(shuffled, target="churn").auc == pytest.approx(0.5, abs=0.03)


def test_auc_and_lift_by_hand():
    generator = np.random.default_rng(0)
    scores, holds, weights = (
        generator.integers(5, size=60) / 5,
        generator.random(60) < 0.4,
        generator.integers(1, 4, 60),
    )
    wins = np.sign(scores.repeat(weights * holds)[:, None] - scores.repeat(weights * ~holds))
    assert auc_and_top_lift(scores, holds, weights)[0] == pytest.approx((wins.mean() + 1) / 2)
    assert auc_and_top_lift(np.array([0.9, 0.5, 0.5]), np.array([True, True, False]), np.array([5, 19, 76]))[
        1
    ] == pytest.approx((5 + 1) / 10 / 0.24)


@pytest.mark.parametrize("asked", [{}, {"runner": "inline"}, {"min_count": 2}])
def test_over_time_customers_are_tested_on_what_they_took_next(asked):
    rng, rows = random.Random(0), []
    for customer in range(600):
        rows += [(customer, f"2024-{rng.randint(1, 5):02}-20", item) for item in rng.sample(range(30), 4)]
        rows += [(customer, "2024-06-01", item) for item in rng.sample(range(40), rng.randint(0, 2))]
    log = pd.DataFrame([*rows, (1000, "2024-07-01", 1), (1000, "2024-07-01", 2)], columns=["order", "day", "item"])
    found = kavosh.evaluate(log, **AS_LOG, time="day", test_from="2024-06-01", **asked)

    past, later = (
        log[rows].groupby("order")["item"].agg(set) for rows in (log["day"] < "2024-06", log["day"] > "2024-06")
    )
    wanted = {customer: new for customer in past.index if (new := later.get(customer, set()) - past[customer])}
    assert (found.tested, found.rules.parameters["baskets"]) == (len(wanted), 600)
    assert found.hit_rate == np.mean(
        [bool(new & set(found.rules.recommend(past[each]).items)) for each, new in wanted.items()]
    )
    assert max(rule.consequent[0] for rule in found.rules) < 30
    assert "returning customers" in repr(found)
    assert "last 30 days" in repr(found)


def test_over_time_later_orders_hide_an_item():
    over_time = {**AS_LOG, "time": "day", "test_from": "2023-12-01"}
    found = kavosh.evaluate(log := changing_tastes(), n=1, **over_time)
    assert found.tested == log.query("day >= '2023-12-01'")["order"].nunique()
    assert found.hit_rate > kavosh.evaluate(log, n=1, min_count=5, **over_time).hit_rate > found.recent_hit_rate
    assert kavosh.evaluate(log, target="lemon", **over_time).auc > 0.99
    for wrong, message in (
        ({"test_from": "2030-01-01"}, "nothing on or after"),
        ({"time": None}, "needs both"),
        ({"test_from": "1/2/2023"}, "year first"),
    ):
        with pytest.raises(kavosh.KavoshError, match=message):
            kavosh.evaluate(log, **over_time | wrong)
