"""SPC, FPC, DPC, SHFIM, ASCF, BIRA and TKFIM: Kavosh's rows, each by its own paper's means."""

import random
from itertools import combinations

import numpy as np
import oracle
import pandas as pd
import pyarrow as pa
import pytest
from helpers import baskets_of, counts_in, in_order, itemsets_in, random_baskets, random_question, rules_in
from helpers import write_baskets as write_lines

import kavosh
from apriori_mr import bira, candidates, tidsets
from apriori_mr.filters import BloomFilter, CuckooFilter
from kavosh.baskets.rows import Rows
from kavosh.runners.mrjob import simulators

VARIANTS = [{"algorithm": name} for name in ("spc", "fpc", "dpc", "shfim", "ascf", "bira", "tkfim")]
VARIANTS += [{"algorithm": "shfim", "vertical": name} for name in ("eclat", "declat", "mixed")]
every_variant = pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: "-".join(variant.values()))
SHFIM_EXAMPLE = baskets_of("ABCDF ACDF BCDF ACD")


@pytest.fixture
def jobs(monkeypatch):
    """Each job that runs: its step, its counters, and its output."""
    seen, submit = [], simulators.Simulator.submit

    def watched(runner, step):
        counters = submit(runner, step)
        seen.append((step, counters, list(runner.read(step.writes))))
        return counters

    monkeypatch.setattr(simulators.Simulator, "submit", watched)
    return seen


def passes_of(result):
    return [line["pass"] for line in result.parameters["passes"]]


@every_variant
@pytest.mark.parametrize("seed", range(6000, 6008))
@pytest.mark.slow
def test_random_questions(variant, seed):
    seed += 100 * VARIANTS.index(variant)
    for command, read in (("itemsets", itemsets_in), ("rules", rules_in)):
        baskets, options = random_question(seed, command)
        options.pop("absent", None)
        if "min_support" not in options:
            options.setdefault("min_count", 2)
        found = getattr(kavosh, f"mine_{command}")(baskets, nodes=1 + seed % 3, **variant, **options)
        assert read(found) == getattr(oracle, command)(baskets, **options), options


@every_variant
def test_the_running_example_of_shfim(variant):
    expected = {"A": 3, "C": 4, "D": 4, "F": 3, "AC": 3, "AD": 3, "CD": 4, "CF": 3, "DF": 3, "ACD": 3, "CDF": 3}
    assert counts_in(kavosh.mine_itemsets(SHFIM_EXAMPLE, min_count=3, **variant)) == expected


@every_variant
def test_cases_and_layouts(variant):
    log = pd.DataFrame({"order": [1, 2, 1, 2, 3], "item": list("aabbc"), "n": [3 * 10**9, 1] * 2 + [10**9]})
    table = pd.DataFrame({"x": np.arange(60) % 23, "y": list("ab") * 30})
    for data, options in (
        (baskets_of("7*ab 93*c"), {"min_support": 0.07}),
        (baskets_of("a a b"), {"min_count": 5}),
        (baskets_of("ab ab"), {"min_count": 1, "kind": "maximal"}),
        (log, {"basket": "order", "item": "item", "weight": "n", "min_count": 2}),
        (table, {"layout": "table", "min_count": 2}),
        (pa.table({"a": [1, 1, 0], "b": [1, 0, 0]}), {"min_count": 1, "population": 9}),
    ):
        assert in_order(kavosh.mine_itemsets(data, **options, **variant)) == in_order(
            kavosh.mine_itemsets(data, **options)
        )


@every_variant
@pytest.mark.slow
def test_the_settings_of_the_shfim_and_ascf_papers(data, variant):
    """A support's itemsets hold those of any higher one, so only the lowest on each data set is mined."""
    for name, supports in {
        "T10I4D100K": {"0.25%": 7703, "0.6%": 772, "0.7%": 603},
        "retail": {"0.4%": 831, "0.5%": 580, "0.75%": 277},
        "mushroom": {"30%": 2735, "40%": 565},
        "chess": {"85%": 2669, "90%": 622},
    }.items():
        path, lowest = data / "fimi" / f"{name}.dat", next(iter(supports))
        found = kavosh.mine_itemsets(path, min_support=lowest, nodes=2, **variant)
        assert in_order(found) == in_order(kavosh.mine_itemsets(path, min_support=lowest))
        shares = np.array(found.to_arrow()["support"])
        assert {support: int((100 * shares >= float(support[:-1]) - 1e-9).sum()) for support in supports} == supports


@pytest.mark.slow
def test_under_the_local_runner():
    for algorithm in ("shfim", "bira"):
        found = kavosh.mine_itemsets(
            baskets_of("abc abc ad"), min_count=2, algorithm=algorithm, runner="local", nodes=1
        )
        assert len(found) == 7


def test_apriori_gen_on_agrawal_and_srikants_example():
    level = np.array([[1, 2, 3], [1, 2, 4], [1, 3, 4], [1, 3, 5], [2, 3, 4]], np.uint32)
    assert candidates.join_and_prune(level).tolist() == [[1, 2, 3, 4]]


def test_the_jobs_of_spc_fpc_and_dpc():
    """The levels hold 9, 36, 84, 126, 126, 84, 36, 9 and 1 itemsets."""

    def jobs(**options):
        found = kavosh.mine_itemsets(baskets_of("2*abcdefghi"), min_count=2, **options)
        assert len(found) == 511
        return [title.split(" ", 1)[1] for title in passes_of(found)]

    assert jobs(algorithm="spc") == list("123456789")
    assert jobs(algorithm="fpc") == ["1", "2", "3, 4, 5", "6, 7, 8", "9"]
    assert jobs(algorithm="fpc", levels_per_job=7) == ["1", "2", "3, 4, 5, 6, 7, 8, 9"]
    assert jobs(algorithm="dpc") == [*"12345", "6, 7, 8, 9"]
    assert jobs(algorithm="dpc", dpc_seconds=0) == [*"12345", "6, 7", "8, 9"]


def test_fpc_counts_candidates_that_spc_would_not():
    baskets = [list(pair) for pair in combinations("abcde", 2)] * 2
    spc, fpc = (
        kavosh.mine_itemsets(baskets, min_count=2, algorithm=name).parameters["passes"] for name in ("spc", "fpc")
    )
    assert (spc[-1]["candidates"], fpc[-1]["candidates"], fpc[-1]["frequent"]) == (10, 10 + 5 + 1, 0)


@pytest.mark.parametrize("vertical", ["diffset", "eclat", "declat", "mixed"])
def test_shfims_sets_have_the_sizes_of_their_definitions_and_phase_3_never_reads_the_input(jobs, vertical):
    baskets = random_baskets(random.Random(4), 7, 60) + [[f"i{item}" for item in range(7)]] * 3
    kavosh.mine_itemsets(baskets, min_count=3, algorithm="shfim", vertical=vertical, nodes=2)
    assert [step.reads for step, _, _ in jobs] == [None, "baskets", *(step.writes for step, _, _ in jobs[1:-1])]
    counts, kinds = oracle.frequent(baskets, 3), set()
    by_rank = list(kavosh.read(baskets).item_counts())
    for sets in (each.sets for _, _, output in jobs[1:] for each in output):
        for number, ranks in enumerate(sets.itemsets):
            itemset, prefix = (frozenset(by_rank[rank] for rank in part) for part in (ranks, ranks[:-1]))
            size = sets.weights[sets.offsets[number] : sets.offsets[number + 1]].sum()
            assert size == (counts[prefix] - counts[itemset] if sets.is_diffset[number] else counts[itemset])
            kinds.add((min(len(ranks), 3), bool(sets.is_diffset[number])))
    assert (
        kinds
        == {
            "diffset": {(2, False), (3, True)},
            "eclat": {(2, False), (3, False)},
            "declat": {(1, False), (2, True), (3, True)},
            "mixed": {(2, False), (3, False), (3, True)},
        }[vertical]
    )


def test_the_diffset_of_the_papers_example():
    """d(ACD) = t(AC) - t(AD) is empty, and d(CDF) = t(CD) - t(CF) is the fourth basket."""
    pairs = {"AC": [1, 2, 4], "AD": [1, 2, 4], "CD": [1, 2, 3, 4], "CF": [1, 2, 3]}
    occurrences = sorted((tid, ["FDCA".index(item) for item in pair]) for pair, tids in pairs.items() for tid in tids)
    tids, itemsets = zip(*occurrences, strict=True)
    sets = tidsets.from_occurrences(np.array(itemsets, np.uint32), np.array(tids), np.ones(len(tids), np.int64))
    triples = tidsets.joined(sets, tidsets.price_joins(sets, tidsets.Keep.DIFFSETS))
    assert ["".join("FDCA"[rank] for rank in itemset) for itemset in triples.itemsets] == ["ACD", "CDF"]
    assert (triples.counts.tolist(), triples.offsets.tolist(), triples.tids.tolist()) == ([3, 3], [0, 0, 1], [4])


def test_ascfs_baskets_and_filter_shrink(jobs, monkeypatch):
    deleted, delete = [], CuckooFilter.delete
    monkeypatch.setattr(CuckooFilter, "delete", lambda self, items: deleted.append(len(items)) or delete(self, items))
    kavosh.mine_itemsets(
        baskets_of("abcdx abcd aef ef g g"), min_count=2, algorithm="ascf", mrjob_args=["--num-cores=1"]
    )
    assert deleted == [1, 2, 0]  # g, then e and f.
    weighted_items = [sum(int(each.rows.lengths @ each.rows.weights) for each in output) for _, _, output in jobs[1:]]
    assert weighted_items == [4 + 4 + 3 + 2, 4 + 4 + 3, 4 + 4]
    assert [step.reads for step, _, _ in jobs[2:]] == ["pass-2", "pass-3"]


def test_ascf_refuses_a_pass_that_cannot_finish():
    with pytest.raises(kavosh.TooLargeError, match=r"ASCF cannot finish level 2.*combinations.*--algorithm kavosh"):
        kavosh.mine_itemsets([range(7000)] * 2, min_count=2, algorithm="ascf")
    with pytest.raises(kavosh.TooLargeError, match=r"SPC cannot finish level 2.*candidates"):
        kavosh.mine_itemsets([range(7000)] * 2, min_count=2, algorithm="spc", memory="1GB")


def test_colliding_filters_never_lose_an_item():
    items = np.arange(200)
    bloom, cuckoo = BloomFilter.of(items, 1), CuckooFilter.of(items, 2)
    assert bloom.holds(items).all()
    assert bloom.holds(items + 200).sum() > 50
    assert cuckoo.holds(items + 200).sum() > 50
    for gone in range(0, 200, 20):
        cuckoo.delete(items[gone : gone + 20])
        assert cuckoo.holds(items[gone + 20 :]).all()
    assert not cuckoo.buckets.any()
    assert not (BloomFilter.of(items, 32).holds(items + 200) | CuckooFilter.of(items, 32).holds(items + 200)).any()


@pytest.mark.parametrize("variant", [VARIANTS[3], VARIANTS[4], VARIANTS[8]])
def test_false_positives_cost_only_time(variant):
    baskets = random_baskets(random.Random(2), 40, 200)
    tight, roomy = (kavosh.mine_itemsets(baskets, min_count=25, filter_bits=bits, **variant) for bits in (1, 32))
    assert itemsets_in(tight) == itemsets_in(roomy) == oracle.itemsets(baskets, 25)
    assert tight.parameters["passes"][1]["shuffle bytes"] > roomy.parameters["passes"][1]["shuffle bytes"]


def test_biras_example_is_counted_in_each_half():
    vectors = ["1101111110", "1101111110", "1011111011", "0101111000"]  # R1, R3, R5 and R7.
    held = np.array([[bit == "1" for bit in vector] for vector in vectors]).T
    rows = Rows(np.cumsum([0, *held.sum(axis=1)]), np.nonzero(held)[1].astype(np.uint32), np.ones(10, np.int64))
    all_four = np.array([[0, 1, 2, 3]], np.uint32)
    assert [int(bira.BitVectors.of(half, 4).bisected_counts(all_four)[0]) for half in bira.bisected(rows, 1)] == [2, 2]


def test_bira_prunes_only_by_the_combined_count(jobs):
    baskets = baskets_of("abc abd abe abf cdef cdef cdef")
    found = kavosh.mine_itemsets(baskets, min_count=4, algorithm="bira", bisections=2, mrjob_args=["--num-cores=1"])
    pair = np.array([[0, 1]], np.uint32)
    by_part = [int(slab.vectors.bisected_counts(pair)[0]) for slab in jobs[1][2]]
    assert sum(by_part) == counts_in(found)["ab"] == 4
    assert max(by_part) < 4


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("option", ["top", "top_levels"])
def test_tkfim_needs_no_support(seed, option):
    baskets = random_baskets(random.Random(seed), 7, 40)
    asked = {option: [1, 3, 8, 40][seed % 4], "max_length": [None, 3, None][seed % 3]}
    assert itemsets_in(kavosh.mine_itemsets(baskets, algorithm="tkfim", nodes=2, **asked)) == oracle.itemsets(
        baskets, **asked
    )


def test_tkfim_loses_no_itemset_and_is_not_drowned_by_ties():
    assert counts_in(kavosh.mine_itemsets(baskets_of("3*AC 2*A 4*B"), top_levels=3, algorithm="tkfim"))["AC"] == 3
    found = kavosh.mine_itemsets([[f"i{number:02}" for number in range(40)]], top=50, algorithm="tkfim")
    assert (len(found), passes_of(found)[-1]) == (50, "Level 2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "spc", "min_count": 1, "absent": 1}, "SPC cannot honour --absent"),
        ({"algorithm": "bira", "min_count": 1, "vertical": "eclat"}, "BIRA cannot honour --vertical"),
        ({"algorithm": "ascf", "min_count": 1, "rule_store": "redis://127.0.0.1"}, "ASCF cannot honour --rule-store"),
        ({"algorithm": "shfim"}, "SHFIM needs --min-support"),
        ({"algorithm": "tkfim"}, "TKFIM needs --min-support"),
        ({"algorithm": "spc", "min_count": 1, "runner": "embedded"}, "--algorithm is for jobs"),
        ({"algorithm": "eclat"}, "must be one of kavosh, ascf"),
        ({"vertical": "eclat"}, "Add --algorithm"),
    ],
)
def test_what_an_algorithm_cannot_honour_is_refused_by_name(options, message):
    with pytest.raises(kavosh.OptionError, match=message):
        kavosh.mine_rules(baskets_of("ab"), **options)


@every_variant
def test_resume_carries_on_from_the_last_finished_pass(tmp_path, monkeypatch, variant):
    baskets = baskets_of("abcdef abcdef abcx")
    path, submit, ran = write_lines(tmp_path / "a.dat", baskets), simulators.Simulator.submit, []

    def crash_in_pass_3(runner, step):
        counters = submit(runner, step)
        ran.append(step.writes)
        if ran == ["baskets", "pass-2", "pass-3"]:
            raise KeyboardInterrupt
        return counters

    def mine(**options):
        return kavosh.mine_itemsets(path, **{"min_count": 2, **options}, **variant)

    monkeypatch.setattr(simulators.Simulator, "submit", crash_in_pass_3)
    with pytest.raises(KeyboardInterrupt):
        mine()
    with pytest.raises(kavosh.OptionError, match="--min-count changed"):
        mine(resume=True, min_count=3)
    assert itemsets_in(mine(resume=True)) == oracle.itemsets(baskets, 2)
    assert ran[3] == "pass-3"

    ran.clear()
    with pytest.raises(KeyboardInterrupt):
        mine()
    write_lines(path, baskets[:2])
    with pytest.raises(kavosh.OptionError, match="the input changed"):
        mine(resume=True)
    assert itemsets_in(mine()) == oracle.itemsets(baskets[:2], 2)
