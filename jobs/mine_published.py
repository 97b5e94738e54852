#!/usr/bin/env python3
"""Launch the stage mine_published as an mrjob job. docs/hadoop.md has its arguments."""

from kavosh.runners.mrjob.job import launch
from kavosh.stages.mine_published import MINE_PUBLISHED

if __name__ == "__main__":
    launch(MINE_PUBLISHED)
