#!/usr/bin/env python3
"""Itemsets by ASCF, as an mrjob job: python jobs/ascf.py -r hadoop --min-support 1% INPUT --output-dir OUT"""

from kavosh.cli.jobs import MiningJob


class Ascf(MiningJob):
    command = "itemsets"
    algorithm = "ascf"


if __name__ == "__main__":
    Ascf.run()
