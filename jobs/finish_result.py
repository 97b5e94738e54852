#!/usr/bin/env python3
"""Launch the stage finish_result as an mrjob job. docs/hadoop.md has its arguments."""

from kavosh.runners.mrjob.job import launch
from kavosh.stages.finish_result import FINISH_RESULT

if __name__ == "__main__":
    launch(FINISH_RESULT)
