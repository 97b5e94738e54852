#!/usr/bin/env python3
"""Launch one pass of TKFIM as an mrjob job. docs/hadoop.md has its arguments."""

from apriori_mr.vertical_stage import VERTICAL_PASS
from kavosh.runners.mrjob.job import launch

if __name__ == "__main__":
    launch(VERTICAL_PASS)
