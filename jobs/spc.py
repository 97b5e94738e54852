#!/usr/bin/env python3
"""Itemsets by SPC, as an mrjob job: python jobs/spc.py -r hadoop --min-support 1% INPUT --output-dir OUT"""

from kavosh.cli.jobs import MiningJob


class Spc(MiningJob):
    command = "itemsets"
    algorithm = "spc"


if __name__ == "__main__":
    Spc.run()
