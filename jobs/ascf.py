#!/usr/bin/env python3
"""Launch one pass of ASCF as an mrjob job. docs/hadoop.md has its arguments."""

from apriori_mr.ascf import COUNT_COMBINATIONS
from kavosh.runners.mrjob.job import launch

if __name__ == "__main__":
    launch(COUNT_COMBINATIONS)
