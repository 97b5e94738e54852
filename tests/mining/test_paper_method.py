"""The method exactly as the paper gives it, with every Map-Key and no pruning, against the engine."""

import random
from collections import Counter

import pytest
from helpers import itemsets_in, random_baskets, rules_in

import kavosh


def paper_groups(baskets, fields, target, mappers=3):
    """For each Map-Key and each pattern of bits under it: the rows, and the rows with the target."""
    triples = []
    for mapper in range(mappers):
        rows, with_target = Counter(), Counter()
        for basket in baskets[mapper::mappers]:
            rule_key = sum(1 << bit for bit, field in enumerate(fields) if field in basket)
            rows[rule_key] += 1
            with_target[rule_key] += target in basket
        triples += [(rule_key, rows[rule_key], with_target[rule_key]) for rule_key in rows]

    rows, with_target = Counter(), Counter()
    for rule_key, count, hits in triples:
        rows[rule_key] += count
        with_target[rule_key] += hits

    for map_key in range(1, 2 ** len(fields)):
        counts, hits = Counter(), Counter()
        for rule_key in rows:
            mhb_key = (map_key, rule_key & map_key)
            counts[mhb_key] += rows[rule_key]
            hits[mhb_key] += with_target[rule_key]
        for _, bits in counts:
            ones = frozenset(field for bit, field in enumerate(fields) if bits >> bit & 1)
            zeros = frozenset(field for bit, field in enumerate(fields) if map_key >> bit & 1) - ones
            yield ones, zeros, counts[map_key, bits], hits[map_key, bits]


def narrow_data(seed):
    rng = random.Random(seed)
    baskets = random_baskets(rng, rng.randint(4, 9), 60)
    return baskets, sorted({item for basket in baskets for item in basket}), rng.randint(1, 8)


@pytest.mark.parametrize("seed", range(30))
def test_itemsets_are_the_groups_of_all_ones(seed):
    baskets, fields, least = narrow_data(seed)
    groups = paper_groups(baskets, fields, None)
    expected = {ones: rows for ones, zeros, rows, _ in groups if not zeros and rows >= least}
    assert dict(itemsets_in(kavosh.mine_itemsets(baskets, min_count=least))) == expected


@pytest.mark.parametrize("absent", [0, 1, 2, 8])
@pytest.mark.parametrize("seed", range(20))
def test_rules_for_a_target_and_against_it(seed, absent):
    baskets, (*fields, target), least = narrow_data(seed)
    common = {field for field in fields if sum(field in basket for basket in baskets) >= least}
    expected = set()
    for ones, zeros, rows, hits in paper_groups(baskets, fields, target):
        if ones and len(zeros) <= absent and zeros <= common:
            for lacking, count in [(False, hits), (True, rows - hits)][: 2 if absent else 1]:
                if count >= least and 10 * count >= 6 * rows:
                    expected.add((ones, zeros, lacking, count, rows))
    found = rules_in(kavosh.mine_rules(baskets, target=target, absent=absent, min_count=least, min_confidence=0.6))
    assert len(found) == len(expected)
    assert {(r.present, r.absent, r.lacking, r.count, r.antecedent_count) for r in found} == expected
