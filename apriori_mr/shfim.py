"""SHFIM, which starts on horizontal baskets and carries on with diffsets.

Phase 1 puts the frequent items in a Bloom filter. Phase 2 prunes the baskets with it, and emits their pairs with
tidsets, without candidates. Phase 3 joins classes level by level, and never reads the input again.
"""

import numpy as np

from apriori_mr.filters import DEFAULT_BITS, BloomFilter
from apriori_mr.passes import Multipass, Passes
from apriori_mr.tidsets import Keep
from apriori_mr.vertical_job import VerticalPass

KEEPS = {"diffset": Keep.DIFFSETS, "declat": Keep.DIFFSETS, "eclat": Keep.TIDSETS, "mixed": Keep.SMALLER}


def shfim(passes: Passes) -> None:
    variant = passes.options.vertical or "diffset"
    if not passes.can_grow:
        return
    bloom = BloomFilter.of(np.arange(passes.last.size), passes.options.filter_bits or DEFAULT_BITS)

    # dEclat wants diffsets from the start, so it makes even the pairs by joining single items.
    length = 1 if variant == "declat" else 2
    bits = np.frombuffer(bloom.bits.tobytes(), np.uint8)
    passes.run(VerticalPass, [2] * (length == 2), None, [bits], length=length, hashes=bloom.hashes)

    while passes.can_grow:
        passes.run(VerticalPass, [passes.last.length + 1], passes.last_output, keep=KEEPS[variant])


ALGORITHM = Multipass(shfim, takes=("vertical", "filter_bits"))
