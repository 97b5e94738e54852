#!/usr/bin/env python3
"""Launch the job of ASCF's passes, CountCombinations. docs/algorithms.md has its arguments."""

from apriori_mr.ascf import CountCombinations

if __name__ == "__main__":
    CountCombinations.run()
