#!/usr/bin/env python3
"""Itemsets by TKFIM, as an mrjob job: python jobs/tkfim.py -r hadoop --min-support 1% INPUT --output-dir OUT"""

from kavosh.cli.jobs import MiningJob


class Tkfim(MiningJob):
    command = "itemsets"
    algorithm = "tkfim"


if __name__ == "__main__":
    Tkfim.run()
