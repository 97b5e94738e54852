#!/usr/bin/env python3
"""Launch the stage count_patterns as an mrjob job. docs/hadoop.md has its arguments."""

from kavosh.runners.mrjob.job import launch
from kavosh.stages.count_patterns import COUNT_PATTERNS

if __name__ == "__main__":
    launch(COUNT_PATTERNS)
