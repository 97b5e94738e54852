#!/usr/bin/env python3
"""Launch the stage group_log as an mrjob job. docs/hadoop.md has its arguments."""

from kavosh.runners.mrjob.job import launch
from kavosh.stages.group_log import GROUP_LOG

if __name__ == "__main__":
    launch(GROUP_LOG)
