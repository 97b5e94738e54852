#!/usr/bin/env python3
"""Launch the stage profile_columns as an mrjob job. docs/hadoop.md has its arguments."""

from kavosh.runners.mrjob.job import launch
from kavosh.stages.profile_columns import PROFILE_COLUMNS

if __name__ == "__main__":
    launch(PROFILE_COLUMNS)
