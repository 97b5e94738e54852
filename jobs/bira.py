#!/usr/bin/env python3
"""Launch the job of BIRA's passes, CountByVectors. docs/algorithms.md has its arguments."""

from apriori_mr.bira import CountByVectors

if __name__ == "__main__":
    CountByVectors.run()
