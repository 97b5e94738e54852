"""The drop-in, beside mlxtend itself."""

import inspect
import warnings

import numpy as np
import pandas as pd
import pytest
from mlxtend import frequent_patterns as theirs
from mlxtend.preprocessing import TransactionEncoder

from kavosh import mlxtend as ours


def by_key(frame, *sides):
    keys = [str([sorted(map(str, side)) for side in row]) for row in zip(*(frame[side] for side in sides), strict=True)]
    return frame.set_axis(keys).sort_index()


def random_frame(seed):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        generator.random((101, 7)) < generator.uniform(0.2, 1.05, 7), columns=[*"abcd", " e", "A", ("f", 1)]
    )
    return [frame, frame.astype(int), frame.set_axis(list("abcdefg"), axis=1).astype(pd.SparseDtype(bool, False))][
        seed % 3
    ]


@pytest.fixture(autouse=True)
def quiet_peer():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="mlxtend")
        yield


@pytest.mark.parametrize("name", ["apriori", "fpgrowth", "fpmax", "association_rules"])
def test_signatures(name):
    def defaults(module):
        return [(each.name, each.default) for each in inspect.signature(getattr(module, name)).parameters.values()]

    # An older mlxtend lacks the last few.
    assert defaults(ours)[: len(defaults(theirs))] == defaults(theirs)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", ["apriori", "fpgrowth", "fpmax"])
def test_itemsets(name, seed):
    asked = {"min_support": 0.1 + seed / 50, "use_colnames": seed % 2 == 0, "max_len": [None, 3][seed % 4 == 1]}
    found, expected = (getattr(module, name)(random_frame(seed), **asked) for module in (ours, theirs))
    if name != "apriori":
        found, expected = by_key(found, "itemsets"), by_key(expected, "itemsets")
    pd.testing.assert_frame_equal(found, expected, check_dtype=len(found) > 0, check_index_type=False)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "asked",
    [
        {"min_threshold": 0.6123},
        {"metric": "lift", "min_threshold": 1.0123},
        {"metric": "leverage", "min_threshold": 0.00123, "return_metrics": ["lift", "support"]},
        {"metric": "conviction", "min_threshold": 1.123},
        {"support_only": True, "min_threshold": 0.2123},
    ],
)
def test_rules(seed, asked):
    itemsets = theirs.apriori(random_frame(seed), 0.15, use_colnames=True)
    found, expected = (
        by_key(module.association_rules(itemsets, **asked), "antecedents", "consequents") for module in (ours, theirs)
    )
    assert len(found) == len(expected)
    if len(found):
        pd.testing.assert_frame_equal(found, expected, atol=1e-9)


def test_rules_from_maximal_sets_need_support_only():
    maximal = ours.fpmax(random_frame(0), 0.15)
    with pytest.raises(KeyError, match="support_only"):
        ours.association_rules(maximal)
    sizes = {len(module.association_rules(maximal, support_only=True, min_threshold=0.1)) for module in (ours, theirs)}
    assert len(sizes) == 1


def test_a_rule_exactly_on_the_threshold_is_kept():
    frame = pd.DataFrame({"a": [True] * 5 + [False], "b": [True] * 4 + [False] * 2})
    assert len(ours.association_rules(ours.apriori(frame, 0.1), min_threshold=0.8)) == 2


def test_groceries_from_lists_to_rules(data):
    baskets = [line.split(",") for line in (data / "real/groceries.csv").read_text().splitlines()]
    encoder, their_encoder = ours.TransactionEncoder().fit(baskets), TransactionEncoder().fit(baskets)
    matrix = encoder.transform(baskets)
    assert encoder.columns_ == their_encoder.columns_
    assert (matrix == their_encoder.transform(baskets)).all()
    assert (matrix == encoder.fit_transform(baskets, sparse=True).toarray()).all()
    assert encoder.inverse_transform(matrix[:9]) == their_encoder.inverse_transform(matrix[:9])
    frame = pd.DataFrame(matrix, columns=encoder.columns_)
    found, expected = (
        by_key(
            module.association_rules(module.fpgrowth(frame, 0.005, use_colnames=True), min_threshold=0.3123),
            "antecedents",
            "consequents",
        )
        for module in (ours, theirs)
    )
    assert len(found) > 100
    pd.testing.assert_frame_equal(found, expected)


def test_the_encoder_gives_a_frame_when_asked():
    from mlxtend.preprocessing import TransactionEncoder as Theirs

    from kavosh.mlxtend import TransactionEncoder as Ours

    baskets = [["tea", "milk"], ["jam"]]
    ours, theirs = (encoder().set_output(transform="pandas").fit_transform(baskets) for encoder in (Ours, Theirs))
    assert ours.equals(theirs)
    assert Ours().set_output(transform="polars").fit_transform(baskets).to_dicts() == theirs.to_dict("records")
