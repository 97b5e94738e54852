#!/usr/bin/env python3
"""Launch one pass of BIRA as an mrjob job. docs/hadoop.md has its arguments."""

from apriori_mr.bira import COUNT_BY_VECTORS
from kavosh.runners.mrjob.job import launch

if __name__ == "__main__":
    launch(COUNT_BY_VECTORS)
