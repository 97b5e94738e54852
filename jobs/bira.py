#!/usr/bin/env python3
"""Itemsets by BIRA, as an mrjob job: python jobs/bira.py -r hadoop --min-support 1% INPUT --output-dir OUT"""

from kavosh.cli.jobs import MiningJob


class Bira(MiningJob):
    command = "itemsets"
    algorithm = "bira"


if __name__ == "__main__":
    Bira.run()
