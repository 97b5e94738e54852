"""SHFIM, which starts on horizontal baskets and carries on with diffsets.

Phase 1 puts the frequent items in a Bloom filter. Phase 2 prunes the baskets with it, and emits their pairs with
tidsets, without candidates. Phase 3 joins classes level by level, and never reads the input again.
"""

import numpy as np

from apriori_mr.filters import BloomFilter
from apriori_mr.passes import Multipass, Passes
from apriori_mr.tidsets import Keep
from apriori_mr.vertical_stage import VERTICAL_PASS, JoinOrders, TidsetOrders

KEEPS = {"diffset": Keep.DIFFSETS, "declat": Keep.DIFFSETS, "eclat": Keep.TIDSETS, "mixed": Keep.SMALLER}


def shfim(passes: Passes) -> None:
    variant = passes.options.vertical
    if not passes.can_grow:
        return
    bloom = BloomFilter.of(np.arange(passes.last.size), passes.options.filter_bits)

    # dEclat wants diffsets from the start, so it makes even the pairs by joining single items.
    length = 1 if variant == "declat" else 2
    bits = np.frombuffer(bloom.bits.tobytes(), np.uint8)
    orders = TidsetOrders(threshold=passes.threshold, length=length, bloom_bits=bits, bloom_hashes=bloom.hashes)
    passes.run(VERTICAL_PASS, orders, [2] if length == 2 else [], None)
    while passes.can_grow:
        joining = JoinOrders(threshold=passes.threshold, keep=KEEPS[variant].value)
        passes.run(VERTICAL_PASS, joining, [passes.last.length + 1], passes.last_output)


ALGORITHM = Multipass(shfim, takes=("vertical", "filter_bits"))
