#!/usr/bin/env python3
"""Launch the FinishResult job. docs/hadoop.md has its arguments."""

from kavosh.mapreduce.finish_result import FinishResult

if __name__ == "__main__":
    FinishResult.run()
