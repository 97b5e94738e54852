"""The VAS study at a small size, and the measures that both studies report."""

import pytest

import kavosh
from benchmarks.studies import nodes, projection, vas
from kavosh.synthetic.vas import Vas, write_log


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    write_log(Vas(100_000), path := tmp_path_factory.mktemp("vas") / "log.csv")
    return path


def test_the_planted_rules_are_found_but_the_one_with_an_absence_needs_the_option(tmp_path):
    write_log(Vas(2_000_000), log := tmp_path / "log.csv")  # In fewer, chance absences would outrank them.
    found = [vas.planted_among(kavosh.mine_rules(log, **asked), log) for asked in vas.questions(log).values()]
    assert found == [4, 4, 3]


def test_from_rules_to_offers(log):
    backtest = kavosh.evaluate(log, exclude="S2998,S2999", **vas.ASKED)
    assert backtest.hit_rate > 1.5 * backtest.popular_hit_rate
    offers = kavosh.recommend(log, kavosh.mine_rules(log, **vas.ASKED), n=1).to_pandas()
    assert offers["basket"].is_unique
    assert {"S2980", "S2984", "S2997"} <= set(offers["item"])


def test_more_nodes_shuffle_more_and_each_hold_less_for_the_same_work(log):
    one, many = nodes.spreads(kavosh.read(log), (1, 15), min_support="0.1%").values()
    assert one.shuffled < many.shuffled < 15 * one.shuffled
    assert many.fullest_share < one.fullest_share / 3
    assert many.steps < 1.2 * one.steps


def test_the_projection_scales_each_job_by_its_lines():
    """A job of 3,600 core-seconds on a 1,120th of the lines takes 70 nodes of 16 cores an hour."""
    jobs = [{"pass": title, "seconds": 1800, "shuffle bytes": 10**6} for title in ("convert", "mine")]
    spreads = {15: nodes.Spread(shuffled=100, fullest_share=10, steps=1, balance=1.5)}
    convert, mine = projection.stages(projection.Measured(jobs, projection.LINES / 1120, 2, spreads, 20))
    assert (convert.computing_hours, convert.shuffled) == pytest.approx((1, 1120 * 10**6))
    assert (mine.computing_hours, mine.shuffled) == pytest.approx((1.5 * 70 / 15, 3 * 10**12))
