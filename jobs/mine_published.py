#!/usr/bin/env python3
"""Launch the MinePublished job. docs/hadoop.md has its arguments."""

from kavosh.mapreduce.mine_published import MinePublished

if __name__ == "__main__":
    MinePublished.run()
