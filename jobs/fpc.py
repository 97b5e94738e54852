#!/usr/bin/env python3
"""Itemsets by FPC, as an mrjob job: python jobs/fpc.py -r hadoop --min-support 1% INPUT --output-dir OUT"""

from kavosh.cli.jobs import MiningJob


class Fpc(MiningJob):
    command = "itemsets"
    algorithm = "fpc"


if __name__ == "__main__":
    Fpc.run()
