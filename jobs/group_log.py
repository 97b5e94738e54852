#!/usr/bin/env python3
"""Launch the GroupLog job. docs/hadoop.md has its arguments."""

from kavosh.mapreduce.group_log import GroupLog

if __name__ == "__main__":
    GroupLog.run()
