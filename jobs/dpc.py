#!/usr/bin/env python3
"""Launch the job of DPC's passes, CountCandidates. docs/algorithms.md has its arguments."""

from apriori_mr.spc import CountCandidates

if __name__ == "__main__":
    CountCandidates.run()
