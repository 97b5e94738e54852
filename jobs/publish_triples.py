#!/usr/bin/env python3
"""Launch the stage publish_triples as an mrjob job. docs/hadoop.md has its arguments."""

from kavosh.runners.mrjob.job import launch
from kavosh.stages.publish_triples import PUBLISH_TRIPLES

if __name__ == "__main__":
    launch(PUBLISH_TRIPLES)
