#!/usr/bin/env python3
"""Frequent itemsets, as an mrjob job: python jobs/itemsets.py -r hadoop --min-support 1% INPUT --output-dir OUT"""

from kavosh.cli.jobs import MiningJob


class MineItemsets(MiningJob):
    command = "itemsets"


if __name__ == "__main__":
    MineItemsets.run()
