#!/usr/bin/env python3
"""Launch the RecommendOffers job. docs/hadoop.md has its arguments."""

from kavosh.mapreduce.recommend_offers import RecommendOffers

if __name__ == "__main__":
    RecommendOffers.run()
