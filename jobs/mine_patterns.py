#!/usr/bin/env python3
"""Launch the stage mine_patterns as an mrjob job. docs/hadoop.md has its arguments."""

from kavosh.runners.mrjob.job import launch
from kavosh.stages.mine_patterns import MINE_PATTERNS

if __name__ == "__main__":
    launch(MINE_PATTERNS)
