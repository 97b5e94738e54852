"""Small inputs that other miners get wrong, on every runner that needs no cluster."""

import math

import pandas as pd
import pyarrow as pa
import pytest
from helpers import arrows_in, baskets_of, counts_in, in_order

import kavosh

FORTY = [f"i{number:02}" for number in range(40)]


@pytest.fixture(params=[{}, {"runner": "inline", "nodes": 2}], ids=["embedded", "job"])
def where(request):
    return request.param


@pytest.fixture
def itemsets(where):
    return lambda data, **options: kavosh.mine_itemsets(spelled(data), **options, **where)


@pytest.fixture
def rules(where):
    return lambda data, **options: kavosh.mine_rules(spelled(data), **options, **where)


@pytest.fixture
def file_of(tmp_path):
    def write(text, name="input.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def spelled(data):
    return baskets_of(data) if isinstance(data, str) else data


@pytest.mark.parametrize(
    ("baskets", "options", "expected"),
    [
        ("7*ab 93*c", {"min_support": 0.07}, {"a": 7, "b": 7, "ab": 7, "c": 93}),
        ("ab ab", {"min_count": 1}, {"a": 2, "b": 2, "ab": 2}),
        ("ab ab", {"min_count": 1, "kind": "maximal"}, {"ab": 2}),
        ("aab b bc c", {"min_count": 2}, {"b": 3, "c": 2}),
        ("abc abc d", {"min_count": 1, "kind": "closed"}, {"abc": 2, "d": 1}),
        ("pq pq pr r s", {"min_count": 1, "kind": "maximal"}, {"pq": 2, "pr": 1, "s": 1}),
        ("abc abcd ad ac", {"min_count": 1, "kind": "closed"}, {"a": 4, "ac": 3, "ad": 2, "abc": 2, "abcd": 1}),
        ("abc abcd ad ac", {"min_count": 1, "kind": "generators"}, {"b": 2, "c": 3, "d": 2, "bd": 1, "cd": 1}),
        ("3*ab a c", {"top": 3}, {"a": 4, "b": 3, "ab": 3}),
        ("3*AC 2*A 4*B", {"top_levels": 3}, {"A": 5, "B": 4, "C": 3, "AC": 3}),
    ],
)
def test_itemsets(itemsets, baskets, options, expected):
    assert counts_in(itemsets(baskets, **options)) == expected


@pytest.mark.parametrize(
    ("baskets", "options", "expected"),
    [
        ("4*ab a c", {"min_count": 1, "min_confidence": 0.8}, {"a>b", "b>a"}),
        ("ab ab ac ac", {"min_count": 1, "min_confidence": 0.5}, {"a>b", "a>c", "b>a", "c>a"}),
        ("abz ab az a c", {"min_count": 1, "target": "z", "prune": True}, {"a>z", "b>z"}),
        ("a bz abz bz", {"min_count": 1, "target": "z", "prune": True}, {"a>z", "b>z"}),
        ("3*abz az 2*dz 6*c", {"target": "z", "prune": True, "top": 3}, {"a>z", "b>z", "d>z"}),
        ("abz abz c", {"min_count": 1, "target": "z", "only": "a"}, {"a>z"}),
        ("abz abz c", {"min_count": 1, "target": "z", "include": "a"}, {"a>z", "ab>z"}),
    ],
)
def test_rules(rules, baskets, options, expected):
    assert sorted(arrows_in(rules(baskets, **options))) == sorted(expected)


def test_there_is_no_hidden_length_limit(itemsets):
    assert len(itemsets("2*abcdefghijkl", min_count=2)) == 4095


def test_consequents_of_one_item_and_of_two(rules):
    assert len(rules("abc abc d", min_count=2, min_confidence=1)) == 9
    assert len(rules("abc abc d", min_count=2, min_confidence=1, max_consequent=2)) == 12


def test_measures(rules):
    (rule,) = in_order(rules("3*ab a b 3*c", min_count=1, target="b", measures="all"))
    expected = {"lift": 1.5, "leverage": 0.125, "conviction": 2, "odds_ratio": 9, "kappa": 0.5, "prospects": 1}
    expected |= {"zhangs_metric": 2 / 3, "chi_square": 2, "fisher_p": 17 / 70}
    assert {name: rule[name] for name in expected} == pytest.approx(expected)


def test_a_generator_is_judged_against_the_subsets_of_other_nodes(itemsets):
    found = counts_in(itemsets("abr ar br 2*a 2*b", min_count=1, kind="generators"))
    assert set(found) == {"a", "b", "r", "ab", "ar", "br"}


def test_the_top_of_a_basket_in_which_every_count_ties(itemsets, rules):
    best = [row["items"] for row in in_order(itemsets([FORTY], top=50))]
    assert best == [[item] for item in FORTY] + [["i00", item] for item in FORTY[1:11]]
    assert len(rules([FORTY, ["other"]], top=50, prune=False, max_length=40)) == 50


def test_no_rules_still_have_all_their_columns_and_a_hint(rules):
    found = rules("a a b", min_count=1)
    assert len(found) == 0
    assert found.to_arrow().column_names == rules("ab", min_count=1).to_arrow().column_names
    assert "Nothing was found" in found.summary


def test_the_hint_names_the_best_support(itemsets):
    assert "a, has support 0.5" in itemsets("a a b c", min_support=0.9).summary


@pytest.mark.parametrize("support", [0, 10, -1, math.nan, 1, "many"])
def test_a_wrong_support(itemsets, support):
    with pytest.raises(kavosh.OptionError, match=r"10%.*--min-count 10" if support == 10 else "--min-support"):
        itemsets("ab", min_support=support)


def test_an_explosion_is_refused_with_what_to_try(itemsets):
    with pytest.raises(kavosh.TooLargeError, match=r"closed.*maximal.*--top.*--max-length"):
        itemsets([FORTY], min_count=1)
    with pytest.raises(kavosh.TooLargeError):
        itemsets([FORTY], top_levels=1)
    assert len(itemsets([FORTY], min_count=1, kind="closed")) == 1


def test_the_refusal_points_at_the_large_baskets(itemsets):
    with pytest.raises(kavosh.TooLargeError, match=r"2 large baskets share at least \d\d items \(i00, i01"):
        itemsets(baskets_of("100*ab") + [FORTY] * 2, min_count=2)


def test_max_results_is_inclusive(itemsets):
    assert len(itemsets("abc", min_count=1, max_results=7)) == 7
    with pytest.raises(kavosh.TooLargeError, match="more than 6 rows"):
        itemsets("abc", min_count=1, max_results=6)


def test_a_unique_id_in_every_basket(itemsets):
    assert counts_in(itemsets([["a", str(number)] for number in range(200_000)], min_count=2)) == {"a": 200_000}


def test_weights_beyond_32_bits(rules, file_of):
    for data, options in (
        (pa.table({"items": [["a", "b"], ["c"]], "n": [3 * 10**9, 10**9]}), {"weight": "n"}),
        (file_of("3e9,a,b\n1000000000,c\n"), {"weight": "1"}),
    ):
        found = in_order(rules(data, min_count=1, min_lift=1.3, **options))
        assert [(rule["count"], rule["lift"]) for rule in found] == [(3 * 10**9, 4 / 3)] * 2


def test_population(rules):
    assert [(r["support"], r["lift"]) for r in in_order(rules("ab ab", population=10, min_count=1))] == [(0.2, 5)] * 2
    with pytest.raises(kavosh.InputError, match="below the 2 baskets"):
        rules("ab ab", population=1)


def test_padding_is_no_item(itemsets, file_of):
    assert counts_in(itemsets(file_of("a,b,\na,,\n"), min_count=1)) == {"a": 2, "b": 1, "ab": 1}


def test_a_log_row_without_a_key_is_skipped_and_reported(itemsets, file_of):
    found = itemsets(file_of("order,item\n1,a\n,b\n2,a\n"), basket="order", item="item", min_count=1)
    assert in_order(found) == [{"items": ["a"], "count": 2, "support": 1}]
    assert "Skipped 1 row with no order" in found.summary


def test_onehot_quantities(itemsets, file_of):
    assert counts_in(itemsets(file_of("a,b\n3,1\n1,0\n"), layout="onehot", min_count=1)) == {"a": 2, "b": 1, "ab": 1}


def test_a_string_is_never_a_basket_of_letters(itemsets):
    for data in (["tea", "tea"], iter(["tea", "tea"]), [["tea"], "tea"]):
        with pytest.raises(kavosh.InputError, match="list of items"):
            itemsets(data, min_count=1)


def test_a_padded_data_frame(itemsets):
    frame = pd.DataFrame([["a", "b"], ["a", math.nan]])
    for data, layout in ((frame, None), (frame.set_axis(["first", "second"], axis=1), "baskets")):
        assert counts_in(itemsets(data, layout=layout, min_count=1)) == {"a": 2, "b": 1, "ab": 1}


def test_several_files_count_as_one(itemsets, file_of):
    files = [file_of("a b\nc\nc\n", "one.dat"), file_of("a b\nd\nd\n", "two.dat")]
    assert counts_in(itemsets(files, min_count=2)) == dict.fromkeys(["a", "b", "ab", "c", "d"], 2)
