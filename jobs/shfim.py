#!/usr/bin/env python3
"""Itemsets by SHFIM, as an mrjob job: python jobs/shfim.py -r hadoop --min-support 1% INPUT --output-dir OUT"""

from kavosh.cli.jobs import MiningJob


class Shfim(MiningJob):
    command = "itemsets"
    algorithm = "shfim"


if __name__ == "__main__":
    Shfim.run()
