#!/usr/bin/env python3
"""Launch one pass of DPC as an mrjob job. docs/hadoop.md has its arguments."""

from apriori_mr.spc import COUNT_CANDIDATES
from kavosh.runners.mrjob.job import launch

if __name__ == "__main__":
    launch(COUNT_CANDIDATES)
