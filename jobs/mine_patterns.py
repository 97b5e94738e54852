#!/usr/bin/env python3
"""Launch the MinePatterns job. docs/hadoop.md has its arguments."""

from kavosh.mapreduce.mine_patterns import MinePatterns

if __name__ == "__main__":
    MinePatterns.run()
