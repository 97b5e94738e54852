#!/usr/bin/env python3
"""Association rules, as an mrjob job: python jobs/rules.py -r hadoop --min-support 1% INPUT --output-dir OUT"""

from kavosh.cli.jobs import MiningJob


class MineRules(MiningJob):
    command = "rules"


if __name__ == "__main__":
    MineRules.run()
