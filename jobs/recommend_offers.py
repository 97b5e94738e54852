#!/usr/bin/env python3
"""Launch the stage recommend_offers as an mrjob job. docs/hadoop.md has its arguments."""

from kavosh.runners.mrjob.job import launch
from kavosh.stages.recommend_offers import RECOMMEND_OFFERS

if __name__ == "__main__":
    launch(RECOMMEND_OFFERS)
