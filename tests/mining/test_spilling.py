"""Rows that outgrow the memory are searched in turns, down to as many items as it takes."""

import oracle
import pytest
from helpers import in_order, itemsets_in, random_question, rules_in

import kavosh
from kavosh.mining import node_rows, stand_ins, turns
from kavosh.synthetic.quest import Quest, write_baskets


@pytest.fixture
def few_rows_fit(monkeypatch, request):
    """Only the rows are short of room, since a budget this small would refuse the result."""
    seed, can_search, for_subsets = request.getfixturevalue("seed"), node_rows.can_search, stand_ins.for_subsets

    def with_room(*given):
        with monkeypatch.context() as patch:
            patch.setattr(node_rows, "can_search", can_search)
            return for_subsets(*given)

    monkeypatch.setattr(node_rows, "can_search", lambda rows, budget: rows.shape[0] <= (0, 2, 5)[seed % 3])
    monkeypatch.setattr(stand_ins, "for_subsets", with_room)


@pytest.mark.usefixtures("few_rows_fit")
@pytest.mark.parametrize("seed", range(9000, 9090))
def test_turns_equal_brute_force(seed):
    where = {"runner": "inline", "nodes": 3} if seed % 5 == 0 else {}
    baskets, options = random_question(seed, "rules")
    assert rules_in(kavosh.mine_rules(baskets, **options, **where)) == oracle.rules(baskets, **options), options
    baskets, options = random_question(seed, "itemsets")
    found = kavosh.mine_itemsets(baskets, **options, **where)
    assert itemsets_in(found) == oracle.itemsets(baskets, **options), options


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "most"), [("all", 8), ("closed", 300), ("maximal", 300), ("generators", 8)])
def test_one_node_spills_its_part_of_an_item_and_another_does_not(data, monkeypatch, kind, most):
    """Most of mushroom's items have perfect extensions, and its heavy ones are split among the nodes."""
    path, asked = data / "fimi/mushroom.dat", {"kind": kind, "min_count": 1800}
    expected, made, start = in_order(kavosh.mine_itemsets(path, **asked)), [], turns.Turns.start_below
    monkeypatch.setattr(node_rows, "can_search", lambda rows, budget: rows.shape[0] <= most)
    monkeypatch.setattr(turns.Turns, "start_below", lambda *given: made.append(start(*given)) or made[-1])
    assert in_order(kavosh.mine_itemsets(path, runner="inline", nodes=8, **asked)) == expected
    assert made


@pytest.mark.slow
@pytest.mark.parametrize("asked", [{"min_count": 4000}, {}, {"min_count": 4000, "absent": 1, "max_length": 2}])
def test_a_share_many_times_the_memory(tmp_path, asked):
    write_baskets(Quest(baskets=200_000, items=60, size=12, patterns=30), tmp_path / "a.dat")
    found = kavosh.mine_rules(tmp_path / "a.dat", runner="inline", memory="1MB", top=50, **asked)
    assert found.parameters["counters"]["bytes of rows on the fullest node"] > 10 * 2**20
    assert in_order(found) == in_order(kavosh.mine_rules(tmp_path / "a.dat", top=50, **asked))
