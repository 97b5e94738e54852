#!/usr/bin/env python3
"""Launch the PublishTriples job. docs/hadoop.md has its arguments."""

from kavosh.mapreduce.publish_triples import PublishTriples

if __name__ == "__main__":
    PublishTriples.run()
