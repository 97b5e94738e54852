#!/usr/bin/env python3
"""Launch the job of TKFIM's passes, JoinAboveFloor. docs/algorithms.md has its arguments."""

from apriori_mr.tkfim import JoinAboveFloor

if __name__ == "__main__":
    JoinAboveFloor.run()
