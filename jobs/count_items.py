#!/usr/bin/env python3
"""Launch the CountItems job. docs/hadoop.md has its arguments."""

from kavosh.mapreduce.count_items import CountItems

if __name__ == "__main__":
    CountItems.run()
