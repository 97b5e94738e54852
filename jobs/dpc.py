#!/usr/bin/env python3
"""Itemsets by DPC, as an mrjob job: python jobs/dpc.py -r hadoop --min-support 1% INPUT --output-dir OUT"""

from kavosh.cli.jobs import MiningJob


class Dpc(MiningJob):
    command = "itemsets"
    algorithm = "dpc"


if __name__ == "__main__":
    Dpc.run()
